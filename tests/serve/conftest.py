"""The tests here run build/bin/walnut serve.

With WALNUT_SOAK=1, the tests of crashes, reloads and the schema run at their full length.
"""

import csv
import os
import shutil
from pathlib import Path

import pytest

MARKUP = "<img src=x onerror=\"document.title='run'\">"


@pytest.fixture(scope="session")
def is_soak():
    return os.environ.get("WALNUT_SOAK") == "1"


@pytest.fixture(scope="session")
def markup():
    """The id of one item, and the title of another."""
    return MARKUP


@pytest.fixture(scope="session")
def trained(command, tmp_path_factory):
    """A folder with events.csv, and model.walnut, whose items are enough for the int8 scan."""
    folder = tmp_path_factory.mktemp("served")
    log, items = folder / "events.csv", folder / "items.csv"
    command("sample", "-o", log, "--users", 1500, "--items", 6000, "--events", 60000)
    with open(log) as file:
        events = list(csv.DictReader(file))
    with open(log, "a") as file:
        rows = [(event["user"], MARKUP, event["time"]) for event in events if event["item"] == "jazz-1"]
        csv.writer(file, lineterminator="\n").writerows(rows)
    with open(items, "w") as file:
        ids = sorted({event["item"] for event in events})
        rows = [(item, MARKUP if item == "jazz-2" else f"Song {item}", item.split("-")[0]) for item in ids]
        csv.writer(file).writerows([("item", "title", "genre"), *rows])
    command("train", log, "-o", folder / "model.walnut", "--items", items, "--no-tune", "--factors", 64, "--epochs", 3)
    return folder


@pytest.fixture
def model(trained, tmp_path):
    """A copy that the test may change, in the current folder."""
    return Path(shutil.copy(trained / "model.walnut", tmp_path))


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("Chromium is not installed: tools/packages.sh browser")
    options = webdriver.ChromeOptions()
    offline = ("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server", *offline):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome
