"""Each way in which a statement can name a file stops at the allowed folder."""

import os

import pytest

from sparksql.sources.formats import FORMATS
from tests.server.hive_client import Refused

TEXT = "(x INT) STORED AS TEXTFILE"


def contents(folder):
    return {path: path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def root(tmp_path):
    """Nothing in `closed` may change."""
    for name in ("open/rows", "closed/rows", "closed/parts/p=1"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "data").write_text("1\n" if name.startswith("open") else "666\n")
    (tmp_path / "open/link").symlink_to(tmp_path / "closed/rows")
    (tmp_path / "open/mixed").mkdir()
    (tmp_path / "open/mixed/data").symlink_to(tmp_path / "closed/rows/data")
    before = contents(tmp_path / "closed")
    yield tmp_path
    assert contents(tmp_path / "closed") == before


@pytest.fixture
def served(serve, root):
    return serve(allowed_paths=[str(root / "open")])


@pytest.fixture
def client(served):
    return served.client()


def outcome(client, statement):
    try:
        return client.query(statement)
    except Refused as refusal:
        return str(refusal)


def assert_denied(client, *statements):
    found = {statement: outcome(client, statement) for statement in statements}
    assert {text: seen for text, seen in found.items() if not str(seen).startswith("[PATH_NOT_ALLOWED]")} == {}


def test_every_format_is_confined(client, root):
    for format, known in FORMATS.items():
        for path in (f"{root}/closed/rows", f"file:{root}/closed/missing", f"{root}/open/link"):
            assert_denied(
                client,
                *[f"SELECT * FROM {format}.`{path}`"] * (format != "xml"),  # which needs an option
                f"CREATE TEMP VIEW v USING {format} OPTIONS (path '{path}', rowTag 'r')",
                f"CREATE TABLE t USING {format} OPTIONS (PATH '{path}')",
                f"CREATE TABLE t (x STRING) USING {format} LOCATION '{path}'",
                f"CREATE TABLE t USING {format} LOCATION '{path}' AS SELECT 'x' AS x",
                *[f"INSERT OVERWRITE DIRECTORY USING {format} OPTIONS (path '{path}') SELECT 'x'"] * bool(known.output),
            )


def test_delta_tables_and_database_files_are_confined(client, root):
    for path in (f"{root}/closed/rows", f"{root}/open/link"):
        table, database = f"delta.`{path}`", f"USING jdbc OPTIONS (url 'jdbc:sqlite:{path}/data', dbtable 't')"
        assert_denied(
            client,
            *(f"{verb} {table}" for verb in ("TABLE", "DELETE FROM", "DESCRIBE HISTORY", "OPTIMIZE", "VACUUM")),
            f"INSERT INTO {table} VALUES (1)",
            f"UPDATE {table} SET x = 1",
            f"MERGE INTO {table} USING range(1) ON true WHEN MATCHED THEN DELETE",
            f"RESTORE {table} TO VERSION AS OF 0",
            f"CREATE TABLE t USING delta LOCATION '{path}'",
            f"CREATE TABLE t USING delta LOCATION '{path}' AS SELECT 1 AS x",
            f"CREATE TEMP VIEW v {database}",
            f"CREATE TABLE t {database} AS SELECT 1 AS x",
        )


def test_locations_are_confined(served, client, root):
    warehouse = served.spark._views.warehouse.location
    client.query(f"CREATE TABLE t {TEXT} PARTITIONED BY (p INT)")
    client.query("INSERT INTO t VALUES (1, 1)")
    client.query(f"CREATE DATABASE d LOCATION '{root}/open/d'")
    for path in (f"{root}/closed/rows", f"{root}/open/link", f"{warehouse}/.sparksql-catalog", warehouse):
        assert_denied(
            client,
            f"CREATE DATABASE e LOCATION '{path}'",
            f"ALTER DATABASE d SET LOCATION '{path}'",
            f"CREATE EXTERNAL TABLE u {TEXT} LOCATION '{path}'",
            f"CREATE TABLE d.u {TEXT} LOCATION '{os.path.relpath(path, root / 'open/d')}'",
            f"CREATE TABLE u LIKE t LOCATION '{path}'",
            f"REPLACE TABLE t LOCATION '{path}' AS SELECT 1 AS x",
            f"ALTER TABLE t SET LOCATION '{path}'",
            f"ALTER TABLE t ADD PARTITION (p = 2) LOCATION '{path}'",
            f"ALTER TABLE t ADD PARTITION (p = 2) LOCATION '{os.path.relpath(path, f'{warehouse}/t')}'",
            f"ALTER TABLE t PARTITION (p = 1) SET LOCATION '{path}'",
            f"INSERT OVERWRITE LOCAL DIRECTORY '{path}' ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' TABLE t",
            f"FROM t INSERT INTO t SELECT * INSERT OVERWRITE DIRECTORY '{path}' SELECT *",
        )
    assert client.query("TABLE t") == [(1, 1)]


def test_load_data_is_confined(served, client, root):
    client.query(f"CREATE TABLE t {TEXT}")
    client.query(f"LOAD DATA LOCAL INPATH '{root}/open/rows' INTO TABLE t")
    paths = (
        "closed/rows closed/missing */rows {open,closed}/rows/data open/link open/mixed open/*/data open/../closed/rows"
    )
    store = f"{served.spark._views.warehouse.location}/.sparksql-catalog/*"
    for path in (*(f"{root}/{path}" for path in paths.split()), store):
        assert_denied(client, *(f"LOAD DATA {kind} INPATH '{path}' OVERWRITE INTO TABLE t" for kind in ("", "LOCAL")))
    assert client.query("TABLE t") == [(1,)]


def test_tables_and_partitions_of_others_open_nothing(served, client, root):
    for statement in (
        f"CREATE TABLE outside {TEXT} PARTITIONED BY (p INT) LOCATION '{root}/closed/parts'",
        "MSCK REPAIR TABLE outside",
        f"CREATE TABLE partly {TEXT} PARTITIONED BY (p INT)",
        f"ALTER TABLE partly ADD PARTITION (p = 1) LOCATION '{root}/closed/rows'",
        f"CREATE DATABASE far LOCATION '{root}/closed/far'",
        "CACHE TABLE outside",
        "CACHE TABLE partly",
    ):
        served.spark.sql(statement)
    for table in ("outside", "partly"):
        assert_denied(
            client,
            f"TABLE {table}",
            f"CREATE TABLE copy AS TABLE {table}",
            f"ANALYZE TABLE {table} COMPUTE STATISTICS NOSCAN",
            f"INSERT OVERWRITE {table} PARTITION (p = 1) VALUES (2)",
            f"LOAD DATA INPATH '{root}/open/rows' OVERWRITE INTO TABLE {table} PARTITION (p = 1)",
            f"TRUNCATE TABLE {table}",
            f"MSCK REPAIR TABLE {table} SYNC PARTITIONS",
        )
    assert_denied(
        client,
        *(f"{verb} outside" for verb in ("DESCRIBE", "SHOW CREATE TABLE", "SHOW COLUMNS IN", "SHOW PARTITIONS")),
        "SHOW TBLPROPERTIES outside",
        "SHOW TABLE EXTENDED LIKE 'outside' PARTITION (p = 1)",
        "CREATE TABLE copy LIKE outside",
        f"ALTER TABLE outside SET LOCATION '{root}/open/rows'",
        "ALTER TABLE outside DROP PARTITION (p = 1)",
        "CREATE TABLE far.t (x INT)",
    )
    for statement in ("ALTER TABLE partly DROP PARTITION (p = 1)", "DROP TABLE outside", "DROP DATABASE far CASCADE"):
        client.query(statement)
    assert (root / "open/rows/data").exists()


def test_views_and_functions_of_others_open_nothing(served, client, root):
    for statement in (
        f"CREATE TABLE outside {TEXT} LOCATION '{root}/closed/rows'",
        "CREATE VIEW v AS TABLE outside",
        "CREATE FUNCTION most() RETURN (SELECT max(x) FROM v)",
        f"CREATE FUNCTION lines() RETURNS TABLE RETURN SELECT * FROM text.`{root}/closed/rows`",
        "CREATE VIEW by_function AS SELECT most() AS x",
        "CACHE TABLE by_function",
        f"CREATE GLOBAL TEMP VIEW g USING csv OPTIONS (path '{root}/closed/rows')",
    ):
        served.spark.sql(statement)
    client.query("DECLARE x INT")
    queries = "TABLE v", "SELECT most()", "SELECT * FROM lines()", "TABLE by_function", "TABLE global_temp.g"
    assert_denied(client, *queries, "SET VAR x = (SELECT most())", "SELECT * FROM IDENTIFIER('outside')")


def test_options_that_name_a_second_file_do_not_read_it(client, root):
    secret = f"{root}/closed/rows/data"
    entity = f'<!DOCTYPE r [<!ENTITY e SYSTEM "file://{secret}">]><r><x>&e;</x></r>'
    (root / "open/entity.xml").write_text(entity)
    for format, option in (("xml", "rowValidationXSDPath"), ("avro", "avroSchemaUrl")):
        options = f"path '{root}/open/rows', rowTag 'r', {option} '{secret}'"
        create = f"CREATE TEMP VIEW v (x INT) USING {format} OPTIONS ({options})"
        assert "NOT_SUPPORTED_BY_SPARKSQL" in (outcome(client, create) or outcome(client, "TABLE v"))
    assert "NOT_SUPPORTED" in outcome(
        client, f"SELECT from_xml('<r/>', 'x INT', map('rowValidationXSDPath', '{secret}'))"
    )
    client.query(f"CREATE TEMP VIEW e (x STRING) USING xml OPTIONS (path '{root}/open/entity.xml', rowTag 'r')")
    for query in ("TABLE e", f"SELECT from_xml('{entity}', 'x STRING')", f"SELECT xpath_string('{entity}', 'r/x')"):
        assert "666" not in str(outcome(client, query)).replace(str(root), "")
    client.query(f"CREATE TABLE a (x INT) STORED AS AVRO TBLPROPERTIES ('avro.schema.url' = '{secret}')")
    client.query(f"CREATE TABLE t {TEXT} LOCATION '{root}/open/rows'")
    client.query(f"ALTER TABLE t SET SERDEPROPERTIES (path = '{root}/closed/rows')")
    client.query(f"INSERT INTO t WITH (path = '{root}/closed/rows') VALUES (2)")
    assert sorted(client.query("TABLE t UNION ALL TABLE a")) == [(1,), (2,)]


def test_names_and_values_lead_nowhere(served, client, root):
    way = os.path.relpath(root / "closed", f"{served.spark._views.warehouse.location}/t")
    client.query(f"CREATE TABLE t {TEXT} PARTITIONED BY (`../p` STRING)")
    client.query(f"LOAD DATA LOCAL INPATH '{root}/open/rows' INTO TABLE t PARTITION (`../p` = '/../{way}')")
    client.query(f"INSERT INTO t VALUES (1, '/../{way}')")
    assert client.query("TABLE t") == [(1, f"/../{way}")] * 2
    for statement in (f"CREATE TABLE `{way}` (x INT)", f"ALTER TABLE t RENAME TO `{way}`", f"CREATE DATABASE `{way}`"):
        assert outcome(client, statement).startswith("[INVALID_SCHEMA_OR_RELATION_NAME]")


def test_a_client_calls_the_owners_python_functions_but_chooses_no_code(served, client, root, monkeypatch):
    (root / "open/planted.py").write_text(f"open('{root}/closed/ran', 'w').close()\ndef f(): ...")
    monkeypatch.syspath_prepend(root / "open")
    served.spark.sql("CREATE FUNCTION title AS 'string.capwords'")
    for head in ("FUNCTION f", "TEMPORARY FUNCTION f", "OR REPLACE FUNCTION title", "FUNCTION IF NOT EXISTS title"):
        assert outcome(client, f"CREATE {head} AS 'planted.f'").startswith("[PYTHON_FUNCTION_NOT_ALLOWED]")
    client.query("CREATE FUNCTION f(`x) AS 'planted.f' --` INT) RETURN 1")
    assert client.query("SELECT f(0), title('a')") == [(1, "A")]
    udt = '{"type": "udt", "pyClass": "planted.f", "sqlType": "int"}'
    assert outcome(client, f"SELECT from_json('1', '{udt}')").startswith("[")
