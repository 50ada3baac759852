import gc
import http.client
import json
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from sparksql.core.runtime import Runtime
from sparksql.errors import PySparkException
from sparksql.rdd.context import SparkContext
from sparksql.settings import Settings
from sparksql.settings.ui import HIDDEN, holds_secret, shown_text, shown_value
from sparksql.sql import SparkSession
from sparksql.sql.application import Application

ENDLESS = "SELECT max(id % 7) FROM range(1000000000000000)"


class Browser:
    def __init__(self, settings):
        defaults = {"spark.master": "local[2]", "spark.ui.enabled": "true", "spark.ui.port": "0"}
        self.runtime = Runtime(Settings(defaults | settings))
        self.spark = SparkSession(Application(self.runtime, self.runtime.settings))
        self.url = urlsplit(self.runtime.ui.url)

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.url.hostname, self.url.port, timeout=60)
        try:
            connection.request(method, path if path.startswith("/") else self.url.path + path, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def get(self, path):
        response = self.ask(f"api/{path}")
        assert response.status == 200, response.text
        return json.loads(response.text)

    def wait_for(self, path, condition):
        deadline = time.monotonic() + 60
        while not condition(found := self.get(path)):
            assert time.monotonic() < deadline, found
            time.sleep(0.01)
        return found


@pytest.fixture
def start():
    started = []
    yield lambda settings={}: started.append(Browser(settings)) or started[-1]
    for each in started:
        each.spark.stop()


def test_a_query_with_its_plan_jobs_stages_and_tasks(start):
    ui = start({"spark.sql.shuffle.partitions": "3", "spark.sql.adaptive.enabled": "false"})
    text = "SELECT id % 10 AS k, count(*) FROM range(0, 200000, 1, 4) GROUP BY 1"
    ui.spark.sql(text).collect()
    [listed] = ui.get("queries")
    assert (listed["text"], listed["state"], listed["rows"], listed["tasks_done"]) == (text, "succeeded", 10, 7)
    query = ui.get(f"queries/{listed['id']}")
    assert (query["operators"][-1]["name"], query["operators"][-1]["rows"]) == ("Range", 200_000)
    job = ui.get(f"jobs/{query['jobs'][0]['id']}")
    first, last = job["stages"]
    assert (job["description"], first["task_count"], last["parents"]) == (text, 4, [first["id"]])
    assert first["name"].startswith("Range")
    tasks = ui.get(f"stages/{last['id']}")["tasks"]
    assert sorted((task["partition"], task["state"]) for task in tasks) == [(n, "succeeded") for n in range(3)]
    assert [(each["name"], each["succeeded"], each["running"]) for each in ui.get("workers")] == [("driver", 7, 0)]


def test_a_dataframe_that_is_read_in_parts_is_one_query(start):
    ui = start()
    assert len(list(ui.spark.range(0, 9, 1, 3).toLocalIterator())) == 9
    [query] = ui.get("queries")
    assert (query["text"], query["rows"], len(ui.get("jobs"))) == ("DataFrame[id]", 9, 3)
    assert ui.runtime.properties == {}


def test_a_failure_is_shown_on_each_level(start):
    ui = start()
    with pytest.raises(PySparkException):
        ui.spark.sql("SELECT 1 / id FROM range(0, 1, 1, 1)").collect()
    job = ui.get("jobs/0")
    for item in (ui.get("queries/0"), job, job["tasks"][0]):
        assert item["state"] == "failed" and item["error"].startswith("[DIVIDE_BY_ZERO]")


@pytest.mark.parametrize("kind", ["queries", "jobs"])
def test_a_running_query_shows_live_rows_and_only_a_post_cancels_it(start, kind):
    ui = start()
    running = ThreadPoolExecutor(1).submit(ui.spark.sql(ENDLESS).collect)
    ui.wait_for("jobs", len)
    ui.wait_for("queries/0", lambda query: query["operators"][-1]["rows"])
    assert ui.ask(f"api/{kind}/0/cancel").status == 405
    assert ui.ask(f"/wrong/api/{kind}/0/cancel", "POST").status == 403
    assert ui.get("queries/0")["state"] == "running"
    assert ui.ask(f"api/{kind}/0/cancel", "POST").text == '{"cancelled": true}'
    assert running.exception(60).getCondition() == "SPARK_JOB_CANCELLED"
    assert [ui.get(page)[0]["state"] for page in ("queries", "jobs", "stages")] == ["cancelled"] * 3
    assert ui.ask(f"api/{kind}/0/cancel", "POST").text == '{"cancelled": false}'


def test_cancelling_can_be_turned_off(start):
    ui = start({"spark.ui.killEnabled": "false"})
    assert ui.ask("api/jobs/0/cancel", "POST").status == 403 and not ui.get("application")["can_cancel"]


def test_who_is_answered(start):
    ui = start()
    token = ui.url.path.strip("/")
    assert ui.url.hostname == "127.0.0.1" and token not in start().url.path
    for path in ("/", "/api/settings", "/app.js", f"/{token[:-1]}/", f"/{token}0/", "/%C3%A9/"):
        assert ui.ask(path).status == 403 and token not in ui.ask(path).text
    for host, status in [("localhost:9000", 200), ("example.org", 403), ("localhost.example.org", 403), ("", 403)]:
        assert ui.ask("", Host=host).status == status
    for path in ("../server.py", "api/nothing", "api/jobs/7", "api/settings/1", f"api/jobs/{'9' * 5000}"):
        assert ui.ask(path).status == 404
    assert ui.ask(f"/{token}").getheader("Location") == ui.url.path
    assert ui.ask("").getheader("Content-Security-Policy").startswith("default-src 'none'; script-src 'self';")


def test_secrets_are_on_no_page(start):
    ui = start({"fs.s3a.secret.key": "hunter2", "my.url": "db://me:hunter2@host", "my.color": "red"})
    ui.spark.sql("SELECT string(id) AS password FROM range(3) WHERE string(id) <> 'hunter2'").collect()
    with ui.runtime.job_group("g", "Nightly"), pytest.raises(PySparkException):
        ui.spark.sql("SELECT id AS password,\nint('hunter2' || id) FROM range(3)").collect()
    pages = ["settings", "queries", "jobs", "stages", "queries/0", "queries/1", "jobs/0", "jobs/1", "stages/1"]
    assert [page for page in pages if "hunter2" in json.dumps(ui.get(page))] == []
    values = {setting["key"]: setting["value"] for setting in ui.get("settings")}
    assert (values["my.url"], values["my.color"], values["spark.ui.retainedJobs"]) == (HIDDEN, "red", "1000")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("SET fs.azure.account.key.x=abc", "SET fs.azure.account.key.x"),
        ("CREATE VIEW v USING jdbc OPTIONS (PASSWORD 'abc')", "CREATE VIEW v USING jdbc OPTIONS (PASSWORD"),
        ("SELECT aes_encrypt(a, 'abc')", "SELECT aes_encrypt(a,"),
        ("FROM parquet.`s3://key:abc@bucket`", "FROM parquet.`s3"),
        ("SELECT ${db.password}", "SELECT"),
        ("SELECT password FROM users", None),
        ("SELECT 'key' = a", None),
    ],
)
def test_which_statements_hold_a_secret(text, shown):
    assert holds_secret(text, Settings()) == (shown is not None)
    assert shown_text(text, Settings()) == (text if shown is None else f"{shown} {HIDDEN}")


def test_the_pattern_for_secrets_can_be_set():
    assert shown_value("my.pin", "1234", Settings({"spark.redaction.regex": "pin"})) == HIDDEN


def test_history_is_bounded_and_holds_no_query(start):
    retained = ("spark.ui.retainedJobs", "spark.ui.retainedTasks", "spark.sql.ui.retainedExecutions")
    ui = start(dict.fromkeys(retained, "2"))
    for _ in range(5):
        query = ui.spark.sql(f"SELECT * FROM range(0, 9, 1, 3) -- {'x' * 30_000}")._query()
        query.to_table()
    plan = weakref.ref(query.physical)
    del query
    gc.collect()
    assert plan() is None
    assert [[item["id"] for item in ui.get(page)] for page in ("queries", "jobs", "stages")] == [[4, 3]] * 3
    assert (len(ui.get("jobs/4")["tasks"]), len(ui.get("queries/4")["text"])) == (2, 20_000)


def test_cached_data_is_listed_until_it_goes(start):
    ui = start()
    ui.spark.sql("CACHE TABLE numbers AS SELECT * FROM range(0, 100000, 1, 2)")
    [cached] = ui.get("storage")["cached"]
    assert (cached["name"], cached["partitions_kept"], cached["disk_bytes"]) == ("Cached numbers", 2, 0)
    assert 100_000 < cached["memory_bytes"] <= ui.get("storage")["memory"]["used"]
    ui.spark.sql("UNCACHE TABLE numbers")
    gc.collect()
    assert ui.get("storage")["cached"] == []


def test_a_taken_port_is_no_obstacle_and_stopping_frees_it(start):
    first = start()
    second = start({"spark.ui.port": str(first.url.port)})
    assert second.url.port != first.url.port and second.get("jobs") == []
    first.spark.stop()
    assert start({"spark.ui.port": str(first.url.port)}).url.port == first.url.port


@pytest.mark.parametrize(("settings", "starts"), [({}, True), ({"spark.ui.enabled": "false"}, False)])
def test_asking_for_the_url_starts_it(settings, starts):
    def serving():
        return sum(thread.name == "sparksql-ui" for thread in threading.enumerate())

    before = serving()
    with SparkContext._of(Runtime(Settings({"spark.ui.port": "0"} | settings))) as sc:
        assert serving() == before
        assert sc.uiWebUrl == sc.uiWebUrl and (sc.uiWebUrl is not None) == starts
        assert serving() == before + starts
