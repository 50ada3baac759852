"""The queries of the wide suite.

Each result is small and has one right order. A large one is reduced by sums of squares or of remainders, which cannot
be worked out without making its rows.
"""

from benchmarks.queries import query

_WEB_LOG = [
    query("SELECT count(*) AS n, sum(bytes) AS bytes, avg(duration) AS duration FROM visits WHERE campaign <> 0"),
    query("SELECT count(DISTINCT user_id) AS users, count(DISTINCT phrase) AS phrases FROM visits"),
    query("""
        SELECT region_id, count(DISTINCT user_id) AS users, count(*) AS n, avg(duration) AS duration
        FROM visits GROUP BY region_id ORDER BY users DESC, region_id LIMIT 10"""),
    query("""
        SELECT phrase, count(DISTINCT user_id) AS users FROM visits WHERE phrase <> ''
        GROUP BY phrase ORDER BY users DESC, phrase LIMIT 10"""),
    query("SELECT user_id, count(*) AS n FROM visits GROUP BY user_id ORDER BY n DESC, user_id LIMIT 10"),
    query("SELECT url, count(*) AS n, sum(bytes) AS sent FROM visits GROUP BY url ORDER BY n DESC, url LIMIT 10"),
    query("""
        SELECT device, count(*) AS n, min(url) AS first_url FROM visits
        WHERE url LIKE '%/video/%' AND url NOT LIKE '%.org/%' GROUP BY device ORDER BY device"""),
    query("""
        SELECT user_id, phrase, count(*) AS n FROM visits
        GROUP BY user_id, phrase ORDER BY n DESC, user_id, phrase LIMIT 10"""),
    query("""
        SELECT host, count(*) AS n, avg(length(referrer)) AS characters
        FROM (SELECT regexp_extract(referrer, '://(?:www[.])?([^/]+)/', 1) AS host, referrer
              FROM visits WHERE referrer IS NOT NULL) AS hosts
        GROUP BY host ORDER BY n DESC, host LIMIT 20""",
        ),
    query("""
        SELECT day_number, hour_number, count(*) AS n, sum(CASE WHEN is_reload THEN 1 ELSE 0 END) AS reloads
        FROM (SELECT extract(DAY FROM visited) AS day_number, extract(HOUR FROM visited) AS hour_number, is_reload
              FROM visits) AS times
        GROUP BY day_number, hour_number ORDER BY n DESC, day_number, hour_number LIMIT 24"""),
    query("SELECT visit_id, url, phrase, bytes FROM visits WHERE NOT is_reload ORDER BY bytes DESC, visit_id LIMIT 10"),
    query("""
        SELECT count(*) AS n, sum(length(url)) AS characters FROM visits
        WHERE url RLIKE '/(shop|forum)/[a-z]+ing-[a-z]+[?]item=[0-9]*7$'""",
        duckdb={"url RLIKE": "regexp_matches(url,", "7$'": "7$')"}),
    query("""
        SELECT origin, stay, count(*) AS n, avg(bytes) AS bytes
        FROM (SELECT CASE WHEN campaign <> 0 THEN 'paid' WHEN phrase <> '' THEN 'search'
                          WHEN referrer IS NULL THEN 'direct' ELSE 'link' END AS origin,
                     CASE WHEN duration IS NULL THEN 'unknown' WHEN duration < 1000 THEN 'short'
                          ELSE 'long' END AS stay,
                     bytes
              FROM visits) AS kinds
        GROUP BY origin, stay ORDER BY origin, stay"""),
    query("""
        SELECT url, count(*) AS n FROM visits
        WHERE site_id = 0 AND NOT is_reload
          AND visited >= TIMESTAMP '2024-03-10 00:00:00' AND visited < TIMESTAMP '2024-03-17 00:00:00'
        GROUP BY url ORDER BY n DESC, url LIMIT 10"""),
    query("SELECT visit_id, site_id, url FROM visits WHERE bytes = 123456 ORDER BY visit_id LIMIT 10"),
    query("""
        SELECT prefix, count(*) AS n, max(coalesce(duration, -1)) AS longest
        FROM (SELECT upper(substring(phrase, 1, 4)) || '/' || device AS prefix, duration
              FROM visits WHERE phrase <> '') AS prefixes
        GROUP BY prefix ORDER BY n DESC, prefix LIMIT 10"""),
]  # fmt: skip

_GROUPING = [
    query("SELECT team, sum(grade) AS grades, avg(y) AS y FROM measures GROUP BY team ORDER BY team"),
    query("""
        SELECT count(*) AS n, sum(grades * grades) AS squares, max(mean) AS highest
        FROM (SELECT sensor, sum(grade) AS grades, avg(x) AS mean FROM measures GROUP BY sensor) AS sensors"""),
    query("""
        SELECT count(*) AS n, sum(middle) AS middles, sum(spread) AS spreads
        FROM (SELECT line, slot, median(x) AS middle, stddev(x) AS spread
              FROM measures GROUP BY line, slot) AS cells"""),
    query("""
        SELECT count(*) AS n, sum(total * total) AS squares, sum(width * width) AS widths
        FROM (SELECT batch, sum(units) AS total, max(x) - min(y) AS width FROM measures GROUP BY batch) AS batches"""),
    query("""
        SELECT count(*) AS n, sum(rows_in * total) AS weighted, max(total) AS highest
        FROM (SELECT team, shift, sensor, line, slot, batch, count(*) AS rows_in, sum(x) AS total
              FROM measures GROUP BY team, shift, sensor, line, slot, batch) AS cells"""),
    query("""
        SELECT count(*) AS n, sum(x) AS total
        FROM (SELECT x, row_number() OVER (PARTITION BY batch ORDER BY x DESC) AS place FROM measures) AS ranked
        WHERE place <= 2"""),
    query("SELECT shift, 1000 * corr(x, y) AS per_mille FROM measures GROUP BY shift ORDER BY shift"),
    query("""
        SELECT count(*) AS n, sum(total * total) AS squares
        FROM (SELECT team, shift, sum(units) AS total FROM measures GROUP BY team, shift) AS cells"""),
]  # fmt: skip


def _joined(join: str) -> str:
    return f"SELECT count(*) AS n, sum(f.amount * d.weight) AS total, max(d.kind) AS kind FROM facts f {join}"


_JOINS = [
    query(_joined("JOIN small d ON f.small_id = d.id")),
    query(_joined("LEFT JOIN medium d ON f.medium_id = d.id")),
    query(_joined("JOIN medium d ON f.medium_code = d.code")),
    query(_joined("JOIN big d ON f.big_code = d.code")),
    query(_joined("JOIN big d ON f.big_id = d.id")),
    query("""
        SELECT u.country, count(*) AS n, sum(v.bytes * u.age) AS weighted
        FROM visits v JOIN users u ON v.user_id = u.user_id GROUP BY u.country ORDER BY country"""),
]  # fmt: skip

_ORDER = [
    query("""
        SELECT sum(CAST(place AS BIGINT) * units) AS weighted, max(place) AS lowest
        FROM (SELECT units, rank() OVER (PARTITION BY team ORDER BY batch) AS place
              FROM measures WHERE grade <= 2) AS ranked"""),
    query("""
        SELECT count(gap) AS n, sum(gap % 1000) AS remainders
        FROM (SELECT visit_id - lag(visit_id) OVER (PARTITION BY user_id ORDER BY visited, visit_id) AS gap
              FROM visits WHERE device <> 'phone') AS gaps""",
        ),
    query("""
        SELECT sum(running % 1000) AS remainders, max(running) AS highest
        FROM (SELECT sum(units) OVER (PARTITION BY batch ORDER BY row_id
                                      ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS running
              FROM measures WHERE grade <= 2) AS sums"""),
    query("""
        SELECT sum(moving * moving) AS squares, max(moving) AS highest
        FROM (SELECT avg(x) OVER (PARTITION BY line ORDER BY row_id ROWS BETWEEN 9 PRECEDING AND CURRENT ROW) AS moving
              FROM measures WHERE grade <= 2) AS means"""),
    # With an offset, the sort cannot be left out.
    query("""
        SELECT last(row_id) AS row_id, last(sensor) AS sensor, last(x) AS x
        FROM (SELECT row_id, sensor, x FROM measures ORDER BY x, row_id OFFSET 1) AS sorted"""),
]  # fmt: skip

_NESTED = [
    query("""
        SELECT city, count(*) AS n
        FROM (SELECT buyer.city AS city FROM baskets WHERE array_contains(items, 7) AND buyer.age < 50) AS buyers
        GROUP BY city ORDER BY n DESC, city LIMIT 10"""),
    query("""
        SELECT city, count(*) AS n, avg(age) AS age
        FROM (SELECT buyer.city AS city, buyer.age AS age FROM baskets WHERE buyer.is_member) AS members
        GROUP BY city ORDER BY n DESC, city LIMIT 10"""),
    query("""
        SELECT item, count(*) AS n FROM (SELECT explode(items) AS item FROM baskets) AS sold
        GROUP BY item ORDER BY n DESC, item LIMIT 10""",
        duckdb={"explode": "unnest"}, polars={"explode": "unnest"}),
    query("""
        SELECT colour, count(*) AS n, sum(item_count) AS item_count
        FROM (SELECT extras['colour'] AS colour, size(items) AS item_count FROM baskets) AS chosen
        WHERE colour IS NOT NULL GROUP BY colour ORDER BY colour""",
        duckdb={"size(": "len("}, polars={"size(": "array_length("}),
    query("""
        SELECT item_count, count(*) AS n, sum(first_item) AS first_items
        FROM (SELECT size(items) AS item_count, element_at(items, 1) AS first_item
              FROM baskets WHERE size(items) > 0) AS filled
        GROUP BY item_count ORDER BY item_count""",
        duckdb={"size(": "len(", "element_at": "list_extract"},
        polars={"size(": "array_length(", "element_at": "array_get"}),
]  # fmt: skip

QUERIES = [*_WEB_LOG, *_GROUPING, *_JOINS, *_ORDER, *_NESTED]
