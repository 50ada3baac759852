"""The web UI in headless Chromium. `CHROMIUM` and `CHROMEDRIVER` name the programs if they are not on the path."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from sparksql.sql import SparkSession

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1280,900"""
FIND = "return [...document.querySelectorAll(arguments[0])].find(node => node.innerText.includes(arguments[1]))"
MARKUP = "<img src=x onerror=document.title=1><b id=injected>"
JOINS = """SELECT a.id % 3, count(*) FROM range(200000) a JOIN range(900) b ON a.id = b.id
    JOIN (SELECT id FROM range(70) UNION ALL SELECT id FROM range(80)) c ON a.id = c.id GROUP BY 1"""


def program(name):
    path = os.environ.get(name.upper()) or shutil.which(name)
    assert path, f"{name} is not installed"
    return path


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, browser, spark):
        self.browser, self.spark = browser, spark

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def wait_for(self, selector, text=""):
        waiting = WebDriverWait(self.browser, 60, 0.05)
        return waiting.until(lambda browser: browser.execute_script(FIND, selector, text), f"no {text} in {selector}")

    def visit(self, name):
        self.wait_for("nav a", name).click()
        self.wait_for("h1", name)


@pytest.fixture
def page(browser):
    settings = {"spark.ui.enabled": True, "spark.ui.port": 0, "my.password": "hunter2", "my.note": MARKUP}
    with SparkSession.builder.master("local[2]").appName(MARKUP).config(map=settings).getOrCreate() as spark:
        browser.get(spark.sparkContext.uiWebUrl)
        yield Page(browser, spark)
        # Script errors, failed requests and whatever the content security policy blocked are logged.
        assert [entry["message"] for entry in browser.get_log("browser") if "REFUSED" not in entry["message"]] == []
        browser.get("about:blank")


def overlap(one, other):
    return abs(one["x"] - other["x"]) < one["width"] and abs(one["y"] - other["y"]) < one["height"]


def test_from_a_query_to_its_plan_stages_and_tasks(page):
    page.wait_for(".empty", "No queries")
    page.spark.sql(JOINS).collect()
    page.wait_for("td a", "SELECT a.id").click()
    page.wait_for(".operator", "200,000 rows")
    boxes = [node.rect for node in page.all(".operator")]
    assert len(page.all(".graph path")) == len(boxes) - 1 > 6
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))

    page.wait_for("a[href^='#/jobs/']").click()
    page.wait_for("h1", "Job")
    tasks = int(page.wait_for("dd .progress").text.split("/")[1])
    assert len(page.all(".task")) == tasks and len(page.all(".lane")) <= 2
    assert len(page.all(".graph path")) == len(page.all(".stage")) - 1 > 0

    page.wait_for(".stage a").click()
    page.wait_for("h1", "Stage")
    page.wait_for("td", "driver")
    page.browser.get(page.wait_for("#json").get_attribute("href"))
    page.wait_for("pre", '"place": "driver"')
    page.browser.get_log("browser")  # the browser's own viewer asks for an icon, with no token


def test_a_running_query_is_live_and_the_button_cancels_it(page):
    running = ThreadPoolExecutor(1).submit(page.spark.sql("SELECT max(id % 7) FROM range(1000000000000000)").collect)
    page.wait_for("td a", "SELECT max").click()
    source = page.wait_for(".operator:last-child", "Range").find_element("css selector", ".figures span")
    before = source.text
    WebDriverWait(page.browser, 60, 0.05).until(lambda _: source.text != before)
    page.wait_for(".heading button", "Cancel").click()
    assert running.exception(60).getCondition() == "SPARK_JOB_CANCELLED"
    page.wait_for(".heading .badge", "cancelled")
    assert page.all("button") == []


def test_users_text_stays_text_on_every_page(page):
    page.spark.sql(f"CACHE TABLE `{MARKUP}` AS SELECT id, '{MARKUP}' AS `{MARKUP}` FROM range(3)")
    with pytest.raises(Exception, match="CAST_INVALID_INPUT"):
        page.spark.sql(f"SELECT int(`{MARKUP}`) FROM `{MARKUP}`").collect()
    page.wait_for("td a", MARKUP).click()
    page.wait_for(".error", MARKUP)
    page.wait_for(".operator", "<img")
    assert page.all("main img, #injected") == []
    for name in ("Jobs", "Stages", "Storage", "Settings"):
        page.visit(name)
        page.wait_for("td", MARKUP)
        assert page.all("main img, #injected") == []
    assert page.browser.title == f"Settings · {MARKUP}"
    assert "hunter2" not in page.browser.page_source and page.wait_for("td", "(redacted)")
    page.visit("Workers")
    page.wait_for("td", "driver")


def test_the_page_says_when_the_application_has_stopped(page):
    page.wait_for("h1", "Queries")
    page.spark.stop()
    page.wait_for("#notice", "does not answer")
    page.browser.get_log("browser")


def test_a_stream_shows_its_batches(page):
    rows = page.spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 1234).load()
    writer = rows.withWatermark("timestamp", "1 hour").distinct().writeStream.format("noop").queryName(MARKUP)
    writer.trigger(once=True).start().awaitTermination()
    page.visit("Streams")
    page.wait_for("td a", MARKUP).click()
    page.wait_for("dd", "rate-micro-batch")
    page.wait_for("td", "1,234")
    assert page.all("#injected") == []
