"""Random tables and random queries over them, in SQL that Spark and DuckDB both read."""

import datetime
import math
from decimal import Decimal

import pyarrow as pa

# Floats are small binary fractions, so that their sums are exact in any order.
POOLS = {
    "int": (pa.int32(), [0, 1, -1, 2, 3, 7, 100, -128, 30_000]),
    "long": (pa.int64(), [0, 1, 2, 3, -5, 7, 1 << 20, -(1 << 33)]),
    "double": (pa.float64(), [0.0, -0.0, 1.0, 0.5, -2.25, 3.0, math.nan, math.inf, -math.inf]),
    "money": (pa.decimal128(10, 2), [Decimal(text) for text in ("0.00", "1.00", "-0.05", "2.50", "99999.99")]),
    "wide": (pa.decimal128(26, 2), [Decimal(text) for text in ("0.00", "1.00", "-2.50", "123456789012345678901.25")]),
    "text": (pa.string(), ["", "a", "ab", "b", "né", "abcab", "a longer text, with more than 16 bytes in it"]),
    "flag": (pa.bool_(), [True, False]),
    "day": (pa.date32(), [datetime.date(1969, 12, 31), datetime.date(2000, 2, 29), datetime.date(2024, 12, 31)]),
    "list": (pa.list_(pa.int32()), [[], [1], [1, 2], [2], [1, None], [None]]),
    "pair": (pa.struct([("n", pa.int32()), ("s", pa.string())]), [(1, "a"), (1, ""), (None, "b")]),
}
NESTED = ("list", "pair")
NUMBERS = ("int", "long", "double", "money", "wide")
SQL_TYPES = {"int": "INT", "long": "BIGINT", "double": "DOUBLE", "money": "DECIMAL(10,2)", "wide": "DECIMAL(26,2)"}
PATTERNS = ("a%", "%b", "%a%b%", "_", "%16 bytes%")
TABLES = ("t0", "t1", "t2")


def random_table(random, rows):
    columns = {}
    for kind, (arrow_type, pool) in POOLS.items():
        choices = random.sample(pool, random.randint(1, len(pool))) + [None] * random.choice([0, 0, 1, 3])
        if kind == "long" and random.random() < 0.5:
            choices += range(rows)
        skipped = random.choice([0, 3, 11])
        array = pa.array(random.choices(choices, k=rows + skipped), arrow_type)
        if kind == "long" and random.random() < 0.3:
            array = pa.array(random.sample(range(2 * len(array)), len(array)), arrow_type)
        if kind == "text":
            array = random.choice([array, array.dictionary_encode(), array.cast(pa.large_string())])
        columns[f"c_{kind}"] = array.slice(skipped)
    return pa.table(columns)


class QueryMaker:
    """A relation is its SQL and its columns as (name, kind). `portable` goes false where DuckDB has other rules."""

    def __init__(self, random):
        self.random = random
        self.portable = True
        self._names = 0

    def name(self, prefix):
        self._names += 1
        return f"{prefix}{self._names}"

    def literal(self, kind):
        value = self.random.choice(POOLS[kind][1])
        if kind in NUMBERS:
            return f"CAST('{str(value).replace('nan', 'NaN')}' AS {SQL_TYPES[kind]})"
        return {"text": f"'{value}'", "flag": str(value), "day": f"DATE '{value}'"}[kind]

    def column(self, kind, columns):
        names = [name for name, found in columns if found == kind]
        return self.random.choice(names) if names else self.literal(kind)

    def kind(self, columns, nested=True):
        kinds = [kind for _, kind in columns if nested or kind not in NESTED]
        return self.random.choice(kinds or ["int"])

    def value(self, kind, columns, depth=2):
        random = self.random
        if kind == "flag" and depth and random.random() < 0.7:
            return self.condition(columns, depth)
        if not depth or random.random() < 0.5:
            return self.column(kind, columns) if kind in NESTED or random.random() < 0.85 else self.literal(kind)

        def part(of=kind):
            return self.value(of, columns, depth - 1)

        forms = [
            lambda: f"CASE WHEN {self.condition(columns, depth - 1)} THEN {part()} ELSE {part()} END",
            lambda: f"CASE WHEN {self.condition(columns, depth - 1)} THEN {part()} END",
            lambda: f"coalesce({part()}, {part()})",
        ]
        if kind in NUMBERS:
            forms += [lambda: f"CAST({part()} {random.choice('+-')} {part()} AS {SQL_TYPES[kind]})"]
            forms += [lambda: f"abs({part()})", lambda: f"-({part()})"]
        forms += {
            "int": [
                lambda: f"({part()} % 3)",
                lambda: f"CAST(length({part('text')}) AS INT)",
                lambda: f"CAST({random.choice(['year', 'month', 'day'])}({part('day')}) AS INT)",
            ],
            "long": [lambda: f"(CAST({part('int')} AS BIGINT) * {part('int')})"],
            "double": [lambda: f"CAST({part('int')} AS DOUBLE)", lambda: f"({part()} / 4)"],
            "wide": [lambda: f"CAST({part('money')} * {part('money')} AS DECIMAL(26,2))"],
            "text": [
                lambda: f"substring({part()}, {random.randint(1, 3)}, {random.randint(0, 3)})",
                lambda: f"upper({part()})",
                lambda: f"({part()} || {part()})",
            ],
        }.get(kind, [])
        return random.choice(forms)()

    def comparison(
        self, left, right, operators=("=", "=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM"), depth=1
    ):
        kinds = sorted({kind for _, kind in left} & {kind for _, kind in right}) or ["int"]
        kind = self.random.choice(kinds)
        self.portable &= kind not in NESTED
        return f"({self.value(kind, left, depth)} {self.random.choice(operators)} {self.value(kind, right, depth)})"

    def condition(self, columns, depth=2):
        random, kind = self.random, self.kind(columns, nested=False)
        candidates = [self.literal(kind), "NULL"]
        forms = [
            lambda: self.comparison(columns, columns, depth=max(depth - 1, 0)),
            lambda: f"({self.column(kind, columns)} {random.choice(['<', '>=', '=', '<>'])} {self.literal(kind)})",
            lambda: f"({self.column(self.kind(columns), columns)} IS {random.choice(['', 'NOT '])}NULL)",
            lambda: f"({self.column(kind, columns)} IN ({self.literal(kind)}, {random.choice(candidates)}))",
            lambda: f"({self.column('text', columns)} LIKE '{random.choice(PATTERNS)}')",
        ]

        def part():
            return self.condition(columns, depth - 1)

        if depth:
            forms += [lambda: f"(NOT {part()})", *[lambda: f"({part()} {random.choice(['AND', 'OR'])} {part()})"] * 3]
        return random.choice(forms)()

    def select(self, items, rest):
        named = [(self.name("c"), kind) for _, kind in items]
        listed = ", ".join(f"{text} AS {name}" for (text, _), (name, _) in zip(items, named))
        return f"SELECT {listed} FROM {rest}", named

    def source(self, depth):
        sql, columns = self.relation(depth)
        return f"({sql}) {self.name('r')}", columns

    def some(self, columns):
        return self.random.sample(columns, self.random.randint(1, min(len(columns), 6)))

    def relation(self, depth):
        if not depth:
            return self.select([(f"c_{kind}", kind) for kind in POOLS], self.random.choice(TABLES))
        makers = [self.project, self.filter, self.aggregate, self.aggregate, self.join, self.join]
        return self.random.choice([*makers, self.subquery, self.subquery, self.set_operation, self.top])(depth - 1)

    def project(self, depth):
        source, columns = self.source(depth)
        return self.select([(self.value(kind, columns), kind) for _, kind in self.some(columns)], source)

    def filter(self, depth):
        source, columns = self.source(depth)
        return self.select(self.some(columns), f"{source} WHERE {self.condition(columns)}")

    def aggregate_call(self, columns):
        random, kind = self.random, self.kind(columns)
        function = random.choice(["count", "min", "max", *(["sum", "sum"] if kind in NUMBERS else [])])
        self.portable &= kind not in NESTED or function == "count"
        call = f"{function}({random.choice(['', '', 'DISTINCT '])}{self.value(kind, columns, 1)})"
        call = "count(*)" if function == "count" and random.random() < 0.3 else call
        if random.random() < 0.2:
            call += f" FILTER (WHERE {self.condition(columns, 0)})"
        if function == "sum":
            kind = {"int": "long", "money": "wide"}.get(kind, kind)
            return f"CAST({call} AS {SQL_TYPES[kind]})", kind
        return call, "long" if function == "count" else kind

    def aggregate(self, depth):
        source, columns = self.source(depth)
        keys = self.random.sample(columns, self.random.randint(0, min(len(columns), 3)))
        calls = [self.aggregate_call(columns) for _ in range(self.random.randint(0 if keys else 1, 3))]
        return self.select(keys + calls, source + (f" GROUP BY {', '.join(name for name, _ in keys)}" if keys else ""))

    def join_condition(self, left, right):
        equalities = ("=", "=", "=", "IS NOT DISTINCT FROM")
        terms = [
            self.comparison(left, right, equalities, self.random.choice([0, 0, 1]))
            for _ in range(self.random.choice([0, 1, 1, 1, 2]))
        ]
        if not terms or self.random.random() < 0.4:
            terms.append(self.random.choice([self.comparison(left, right), self.condition(left + right, 1)]))
        return " AND ".join(terms)

    def join(self, depth):
        (left, left_columns), (right, right_columns) = self.source(depth), self.source(0)
        if self.random.random() < 0.5:
            left, left_columns, right, right_columns = right, right_columns, left, left_columns
        how = self.random.choice(["INNER", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        visible = left_columns if how in ("SEMI", "ANTI") else left_columns + right_columns
        return self.select(
            self.some(visible), f"{left} {how} JOIN {right} ON {self.join_condition(left_columns, right_columns)}"
        )

    def subquery(self, depth):
        random = self.random
        (source, columns), (inner, inner_columns) = self.source(depth), self.source(0)
        where = random.choice([self.join_condition(columns, inner_columns), self.condition(inner_columns, 1)])
        kind = self.kind(columns, nested=False)
        needle, candidate = self.column(kind, columns), self.column(kind, inner_columns)
        test = random.choice([
            f"{random.choice(['', 'NOT '])}EXISTS (SELECT 1 FROM {inner} WHERE {where})",
            f"{needle} {random.choice(['', 'NOT '])}IN (SELECT {candidate} FROM {inner} WHERE {where})",
            f"{needle} >= (SELECT max({candidate}) FROM {inner} WHERE {where})",
            f"(SELECT count(*) FROM {inner} WHERE {where}) < 2",
        ])  # fmt: skip
        if random.random() < 0.3:
            return self.select([*self.some(columns), (f"({test})", "flag")], source)
        other = random.choice(["", "", f" OR {self.condition(columns, 0)}"])
        return self.select(self.some(columns), f"{source} WHERE {test}{other}")

    def set_operation(self, depth):
        (left, columns), (other, other_columns) = self.relation(depth), self.source(0)
        right, _ = self.select([(self.value(kind, other_columns, 1), kind) for _, kind in columns], other)
        return f"({left}) {self.random.choice(['UNION ALL', 'UNION', 'INTERSECT', 'EXCEPT'])} ({right})", columns

    def order_by(self, columns):
        """By all columns, so that only equal rows tie."""
        self.portable &= not any(kind in NESTED for _, kind in columns)
        directions = ["ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"]
        return "ORDER BY " + ", ".join(f"{name} {self.random.choice(directions)}" for name, _ in columns)

    def top(self, depth):
        source, columns = self.source(depth)
        chosen = self.some(columns)
        limit = f"LIMIT {self.random.choice([0, 1, 5, 40])} OFFSET {self.random.choice([0, 0, 2])}"
        return self.select(chosen, f"{source} {self.order_by(chosen)} {limit}")

    def query(self):
        """The SQL, and whether its rows have an order."""
        sql, columns = self.relation(self.random.choice([1, 2, 2, 3]))
        if self.random.random() < 0.25:
            return f"SELECT * FROM ({sql}) result {self.order_by(columns)}", True
        return sql, False
