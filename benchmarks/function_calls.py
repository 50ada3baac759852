"""The table and the calls of `benchmarks.functions`. In a call, `@` stands for the function's name."""

from __future__ import annotations

# Nearly all values of a column differ, so no engine gains from computing a function once for each distinct one.
ROWS = """
SELECT *,
    string(d) AS date_text, string(ts) AS time_text, string(i) AS digits, binary(s) AS bytes, hex(s) AS hexed,
    base64(w) AS based, to_base32(w) AS based32, date_add(d, n * 37) AS d2, format_string('%d,%s,%d', i, w, n) AS csv,
    format_string('{"a": %d, "b": "%s", "c": [%d, 2]}', i, w, n) AS json, to_json(array(i, n)) AS json_list,
    format_string('<r><a>%d</a><b>%s</b></r>', n, w) AS xml, 'https://example.com/' || w || '?q=' || i AS url,
    array(i, n, k, 7) AS a, array(k, 7, i + 1) AS a2, split(s, ' ') AS words, array(array(i), array(n, k)) AS nested,
    array(float(x), float(u), 1F) AS vector, map('a', i, 'b', n) AS m, named_struct('a', i, 'b', w) AS st,
    array(named_struct('a', 1, 'b', w), named_struct('a', 2, 'b', s)) AS structs
FROM (
    SELECT *, concat_ws(' ', 'The', w, elt(n % 3 + 1, 'ships', 'waits', 'returns'), 'at', 'dock', i) AS s
    FROM (
        SELECT id, pmod(hash(id, 1), 1000000) AS i, pmod(hash(id, 2), 12) + 1 AS n, pmod(hash(id, 3), 1000) AS k,
            if(id % 10 = 3, NULL, hash(id, 4)) AS maybe, rand(5) * 1000 AS x, rand(6) AS u, id % 3 = 0 AS b,
            CAST(rand(7) * 100000 AS DECIMAL(12, 2)) AS price, lower(conv(abs(hash(id, 8) % 2000000000), 10, 36)) AS w,
            date_add(DATE '1950-01-01', pmod(hash(id, 9), 36500)) AS d,
            timestamp_seconds(pmod(hash(id, 10), 2000000000)) AS ts
        FROM range(:rows)
    )
)
"""
# Columns that only the engines with Spark's API have.
MORE_COLUMNS = """
    parse_json(json) AS v, time_from_seconds(i % 86400) AS tm, aes_encrypt(w, '0123456789abcdef') AS secret
"""

# Chosen by a language model, from its knowledge of PySpark code. It is not a measurement.
_MOST_USED = """
    abs add_months approx_count_distinct array array_contains array_distinct array_join avg base64 ceil coalesce
    collect_list collect_set concat concat_ws contains count current_date current_timestamp date_add date_format
    date_sub date_trunc datediff day dayofweek dense_rank element_at endswith exp explode filter first floor
    format_number format_string from_json from_unixtime from_utc_timestamp get_json_object greatest hash hour if initcap
    instr int isnull lag last last_day lead least length like ln lower lpad ltrim map max md5 min minute
    monotonically_increasing_id month months_between named_struct nullif nvl percentile_approx pow rand rank
    regexp_extract regexp_replace replace rlike round row_number rtrim sha2 size sort_array split sqrt startswith
    stddev_samp string substring sum to_date to_json to_timestamp transform trim unix_timestamp upper when year
"""
MOST_USED = _MOST_USED.split()

# These take about a microsecond a row or more. They read one row in so many, which keeps the whole run short.
SHARE_OF_ROWS = {
    name: share
    for share, names in {
        4: """approx_top_k array_except array_intersect arrays_overlap bitmap_construct_agg bitmap_count collect_union
            counter_diff cume_dist from_csv histogram_numeric json_object_keys json_tuple listagg map_zip_with median
            mode nth_value ntile parse_json parse_url percent_rank percentile percentile_cont percentile_disc
            schema_of_variant str_to_map string_agg to_csv try_parse_json try_parse_url variant_explode
            variant_explode_outer vector_avg vector_sum""",
        10: """aes_decrypt aes_encrypt conv from_base32 from_xml hmac is_valid_variant jaro_winkler_similarity
            schema_of_variant_agg soundex to_variant_object to_xml try_aes_decrypt""",
        50: """bitmap_and_agg bitmap_or_agg sentences try_variant_array_append try_variant_insert try_variant_set
            variant_array_append variant_delete variant_insert variant_set variant_strip_nulls xpath xpath_boolean
            xpath_double xpath_float xpath_int xpath_long xpath_short xpath_string""",
    }.items()
    for name in names.split()
}

_KEY = "'0123456789abcdef'"
_SCALARS = {
    "@()": """current_catalog current_database current_date current_path current_time current_timestamp current_timezone
        current_user e input_file_block_length input_file_block_start input_file_name localtimestamp
        monotonically_increasing_id pi rand randn spark_partition_id uuid version""",
    "@(i)": """abs bin bit_count bitmap_bit_position bitmap_bucket_number chr date_from_unix_date decimal float hex
        negative nullifzero positive sign signum string time_from_micros time_from_millis timestamp_micros
        timestamp_millis timestamp_seconds typeof""",
    "@(n)": "boolean factorial smallint space time_from_seconds tinyint",
    "@(x)": """acosh asinh atan cbrt ceil ceiling cos cot csc degrees floor isnan ln log10 log1p log2 radians rint sec
        sin sqrt tan""",
    "@(u)": "acos asin atanh cosh exp expm1 sinh tanh",
    "@(x, u)": "atan2 hypot log nanvl pow power",
    "@(x, 2)": "bround format_number round",
    "@(maybe)": "isnotnull isnull zeroifnull",
    "@(maybe, i)": "coalesce equal_null greatest least nullif nvl",
    "@(i, n)": """bit_get make_dt_interval make_ym_interval mod pmod shiftleft shiftright
        shiftrightunsigned try_add try_divide try_mod try_multiply try_subtract""",
    "hash(@(i, n))": "make_interval try_make_interval",  # Spark cannot write their type
    "i @ n": "+ - * / % div = <=> < <= > >= != & | ^ >> >>>",
    "k @ n": "<<",
    "b @ i > 5": "and or",
    "@ b": "not",
    "@ i": "~",
    "i @ 5 AND 500000": "between",
    "i @ (1, 20, 300)": "in",
    "CASE WHEN n < 4 THEN 'low' WHEN n < 9 THEN w END": "when",
    "@(b, i, n)": "if nvl2",
    "@(i >= 0)": "assert_true",
    "if(i < 0, @(w), 1)": "raise_error",
    "@(digits)": "bigint double int luhn_check",
    "@(digits, 10, 16)": "conv",
    "@(digits, '999999')": "to_number try_to_number",
    "@(price, '999,999.99')": "to_char",
    "@(x, 0, 1000, 10)": "width_bucket",
    "@(0, 100)": "uniform",
    "@(10)": "randstr",
    "@(s)": """ascii base64 binary bit_length btrim crc32 initcap is_valid_utf8 length lower ltrim make_valid_utf8 mask
        md5 octet_length quote reverse rtrim sentences sha1 soundex to_base32 trim try_url_decode try_validate_utf8
        upper url_decode url_encode validate_utf8""",
    "@(s, w)": "concat hash hmac xxhash64",
    "@(w, digits)": "jaro_winkler_similarity levenshtein",
    "@(s, 'ships')": "contains endswith instr startswith",
    "@('ships', s)": "locate",
    "@('7', csv)": "find_in_set",
    "@(s, '%ships%7')": "ilike like",
    "@(s, '[a-z]+s at')": "regexp regexp_count regexp_instr regexp_like regexp_substr rlike",
    "@(s, 'dock ([0-9]+)', 1)": "regexp_extract regexp_extract_all",
    "@(s, '[0-9]+', '#')": "regexp_replace",
    "@(s, 'dock', 'pier')": "replace translate",
    "@(s, ' ')": "split",
    "@(s, ' ', 2)": "split_part substring_index",
    "@(s, 5)": "left right",
    "@(s, 5, 8)": "substring",
    "@(s, 'xy', 5)": "overlay",
    "@(w, 12, '0')": "lpad rpad",
    "@(w, 3)": "array_repeat repeat",
    "@(s, 256)": "sha2",
    "@('-', s, w)": "concat_ws",
    "@(n % 2 + 1, s, w)": "elt",
    "@('%s: %05d, %.2f', w, i, x)": "format_string",
    "@(s, 'UTF-8')": "encode",
    "@(bytes, 'UTF-8')": "decode",
    "@(bytes)": "bitmap_count",
    "@(hexed)": "to_binary try_to_binary unhex",
    "@(based)": "unbase64",
    "@(based32)": "from_base32",
    "@('a:' || w || ',b:2')": "str_to_map",
    f"@(s, {_KEY})": "aes_encrypt",
    f"@(secret, {_KEY})": "aes_decrypt try_aes_decrypt",
    "@(url, 'QUERY', 'q')": "parse_url try_parse_url",
    "@(d)": "day dayname dayofweek dayofyear last_day month monthname quarter unix_date weekday weekofyear year",
    "@(ts)": "hour minute second unix_micros unix_millis unix_seconds",
    "@(d, n)": "add_months date_add date_sub",
    "@(d2, d)": "datediff months_between",
    "@(d, 'Mon')": "next_day trunc",
    "@(YEAR FROM d)": "extract",
    "@('year', ts)": "date_part date_trunc datepart",
    "@(HOUR, n, ts)": "timestampadd",
    "@(DAY, ts, d)": "timestampdiff",
    "@(INTERVAL 15 MINUTES, ts)": "time_bucket",
    "@(ts, '1 hour')": "session_window window",
    "@(window(ts, '2 hours'))": "window_time",
    "@(ts, 'Europe/Paris')": "from_utc_timestamp to_utc_timestamp",
    "@('UTC', 'Europe/Paris', ts)": "convert_timezone",
    "@(ts, 'dd/MM/yyyy HH:mm')": "date_format",
    "@(id * 1000)": "from_unixtime",
    "@(date_text)": "date",
    "@(date_text, 'yyyy-MM-dd')": "to_date try_to_date",
    "@(time_text)": "timestamp to_unix_timestamp unix_timestamp",
    "@(time_text, 'yyyy-MM-dd HH:mm:ss')": "to_timestamp to_timestamp_ltz to_timestamp_ntz try_to_timestamp",
    "@(1500 + k, n, n)": "make_date",
    "@(1500 + k, n, n, n, n, n)": """make_timestamp make_timestamp_ltz make_timestamp_ntz try_make_timestamp
        try_make_timestamp_ltz try_make_timestamp_ntz""",
    "@(n, n, n)": "make_time",
    "@(right(time_text, 8))": "time to_time try_to_time",
    "@(tm)": "time_to_micros time_to_millis time_to_seconds",
    "@('hour', tm)": "time_trunc",
    "@('hour', tm, TIME '12:00')": "time_diff",
    "@(i, k)": "array struct",
    "@('a', i, 'b', n)": "map named_struct",
    "@(1, n)": "sequence",
    "@(2, i, n)": "stack",
    "@(a)": """array_compact array_distinct array_max array_min array_size array_sort explode explode_outer posexplode
        posexplode_outer shuffle size sort_array""",
    "@(a, 2)": "array_append array_contains array_position array_prepend array_remove element_at get try_element_at",
    "@(a, 2, 2)": "array_insert slice",
    "@(a, a2)": "array_except array_intersect array_union arrays_overlap arrays_zip",
    "@(words, '-')": "array_join",
    "@(nested)": "flatten",
    "@(a, e -> e > 9)": "exists filter forall transform",
    "@(a, 0, (total, e) -> total + e)": "aggregate reduce",
    "@(a, a2, (p, q) -> p + q)": "zip_with",
    "@(structs)": "inline inline_outer map_from_entries",
    "@(array(1, 2, 3), a2)": "map_from_arrays",
    "@(m)": "map_entries map_keys map_values",
    "@(m, 'a')": "map_contains_key",
    "@(m, map('c', k))": "map_concat",
    "@(m, (p, q) -> q > 9)": "map_filter transform_values",
    "@(m, (p, q) -> upper(p))": "transform_keys",
    "@(m, m, (p, q, r) -> q + r)": "map_zip_with",
    "@(vector)": "vector_norm vector_normalize",
    "@(vector, vector)": "vector_cosine_similarity vector_inner_product vector_l2_distance",
    "@(st)": "to_csv to_json to_variant_object to_xml",
    "@(json)": "json_object_keys parse_json try_parse_json",
    "@(json_list)": "json_array_length",
    "@(json, '$.b')": "get_json_object",
    "@(json, 'a', 'b')": "json_tuple",
    "@(json, 'a INT, b STRING, c ARRAY<INT>')": "from_json",
    "@(csv, 'a INT, b STRING, c INT')": "from_csv",
    "@(xml, 'a INT, b STRING')": "from_xml",
    "@(xml, 'r/a/text()')": """xpath xpath_boolean xpath_double xpath_float xpath_int xpath_long xpath_short
        xpath_string""",
    "@('[1]')": "schema_of_csv schema_of_json",
    "@('<r><a>1</a></r>')": "schema_of_xml",
    "@(v)": "is_valid_variant is_variant_null schema_of_variant variant_strip_nulls",
    "v@b": ":",
    "@(v, '$.a', 'int')": "try_variant_get variant_get",
    "@(v, '$.a')": "variant_delete",
    "@(v, '$.d', n)": "try_variant_insert try_variant_set variant_insert variant_set",
    "@(v, '$.c', n)": "try_variant_array_append variant_array_append",
}
_OVER_WINDOWS = {
    "@()": "cume_dist dense_rank percent_rank rank row_number",
    "@(i)": "counter_diff lag lead",
    "@(4)": "ntile",
    "@(i, 2)": "nth_value",
}
_AGGREGATES = {
    "@(i)": """any_value approx_count_distinct bit_and bit_or bit_xor collect_list collect_set count first first_value
        last last_value max min mode try_sum""",
    "@(x)": "avg kurtosis median skewness stddev_pop stddev_samp sum try_avg var_pop var_samp",
    "@(b)": "bool_and bool_or count_if",
    "@(x, u)": """corr covar_pop covar_samp max_by min_by regr_avgx regr_avgy regr_count regr_intercept regr_r2
        regr_slope regr_sxx regr_sxy regr_syy""",
    "@(x, 0.5)": "percentile percentile_approx",
    "@(0.5) WITHIN GROUP (ORDER BY x)": "percentile_cont percentile_disc",
    "@(n)": "approx_top_k bitmap_construct_agg",
    "@(x, 10)": "histogram_numeric",
    "@(w, ',')": "listagg string_agg",
    "@(a)": "collect_union",
    "@(bytes)": "bitmap_and_agg bitmap_or_agg",
    "@(vector)": "vector_avg vector_sum",
    "@(v)": "schema_of_variant_agg",
}
_SHAPES = [
    ("SELECT {} FROM {{table}}", _SCALARS),
    ("SELECT {} OVER (PARTITION BY k ORDER BY ts) FROM {{table}}", _OVER_WINDOWS),
    ("SELECT k, {} FROM {{table}} GROUP BY k", _AGGREGATES),
    ("SELECT value FROM {{table}}, LATERAL {}", {"@(v)": "variant_explode variant_explode_outer"}),
]

_SAME_IN_DUCKDB = """
    != % & * + - / < << <= = > >= >> abs acos acosh and any_value approx_count_distinct array_append array_contains
    array_distinct array_intersect array_position array_sort ascii asin asinh atan atan2 atanh avg between bin bit_and
    bit_count bit_length bit_or bit_xor bool_and bool_or cbrt ceil ceiling coalesce concat concat_ws contains corr cos
    cosh cot count count_if covar_pop covar_samp cume_dist current_date date_part date_trunc day dayname dayofweek
    dayofyear degrees dense_rank exp extract factorial first flatten floor greatest hash hex hour if in instr isnan
    jaro_winkler_similarity kurtosis lag last last_day lead least left length levenshtein listagg ln log10 log2 lower
    lpad ltrim make_date make_timestamp map_entries map_keys map_values max max_by md5 median min min_by minute mod mode
    month monthname not nth_value ntile nullif or percent_rank percentile_cont percentile_disc pow power quarter radians
    rank regexp_extract regexp_extract_all regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx
    regr_sxy regr_syy repeat replace reverse right round row_number rpad rtrim second sha1 sign sin sinh skewness split
    split_part sqrt stddev_pop stddev_samp string_agg substring sum tan tanh to_json translate trim unhex upper
    url_decode url_encode uuid var_pop var_samp weekday weekofyear when year | ~
"""
_IN_DUCKDB = {
    "add_months": "d + to_months(n)",
    "array": "[i, k]",
    "array_join": "array_to_string(words, '-')",
    "array_max": "list_max(a)",
    "array_min": "list_min(a)",
    "base64": "base64(bytes)",
    "bigint": "digits::BIGINT",
    "collect_list": "list(i)",
    "collect_set": "list(DISTINCT i)",
    "current_timestamp": "now()",
    "date": "date_text::DATE",
    "date_add": "d + n",
    "date_format": "strftime(ts, '%d/%m/%Y %H:%M')",
    "date_sub": "d - n",
    "datediff": "d2 - d",
    "div": "i // n",
    "double": "digits::DOUBLE",
    "element_at": "a[2]",
    "endswith": "ends_with(s, 'ships')",
    "explode": "unnest(a)",
    "filter": "list_filter(a, lambda e: e > 9)",
    "format_number": "format('{:,.2f}', x)",
    "format_string": "printf('%s: %05d, %.2f', w, i, x)",
    "from_json": """from_json(json, '{"a": "INT", "b": "VARCHAR", "c": ["INT"]}')""",
    "from_unixtime": "strftime(make_timestamp(id * 1000000000), '%Y-%m-%d %H:%M:%S')",
    "from_utc_timestamp": "timezone('Europe/Paris', ts)",
    "get_json_object": "json_extract_string(json, '$.b')",
    "ilike": "s ILIKE '%ships%7'",
    "int": "digits::INT",
    "isnull": "maybe IS NULL",
    "like": "s LIKE '%ships%7'",
    "map": "MAP {'a': i, 'b': n}",
    "named_struct": "{'a': i, 'b': n}",
    "nvl": "ifnull(maybe, i)",
    "percentile": "quantile_cont(x, 0.5)",
    "percentile_approx": "approx_quantile(x, 0.5)",
    "rand": "random()",
    "regexp_replace": "regexp_replace(s, '[0-9]+', '#', 'g')",
    "rlike": "regexp_matches(s, '[a-z]+s at')",
    "sha2": "sha256(s)",
    "size": "len(a)",
    "sort_array": "list_sort(a)",
    "startswith": "starts_with(s, 'ships')",
    "string": "i::VARCHAR",
    "timestamp": "time_text::TIMESTAMP",
    "to_date": "strptime(date_text, '%Y-%m-%d')::DATE",
    "to_timestamp": "strptime(time_text, '%Y-%m-%d %H:%M:%S')",
    "transform": "list_transform(a, lambda e: e > 9)",
    "unbase64": "from_base64(based)",
    "unix_timestamp": "epoch(time_text::TIMESTAMP)",
}


def queries(engine: str) -> dict[str, str]:
    """By function. `{table}` stands for the table."""
    found = {}
    for shape, calls in _SHAPES:
        for call, names in calls.items():
            for name in names.split():
                if engine != "duckdb" or name in _SAME_IN_DUCKDB.split():
                    found[name] = shape.format(call.replace("@", name))
                elif name in _IN_DUCKDB:
                    found[name] = shape.format(_IN_DUCKDB[name])
    return dict(sorted(found.items()))
