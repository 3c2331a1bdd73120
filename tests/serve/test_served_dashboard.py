"""The page's dashboard, in a real browser."""

import pytest

READER = {"Authorization": "Bearer for-reading"}
WRITER = {"Authorization": "Bearer for-writing"}


@pytest.fixture
def texts(browser):
    script = "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)"
    return lambda selector: browser.execute_script(script, selector)


def test_a_fresh_page_plots_what_happened_before_it_opened(serve, model, browser, texts, until, markup):
    tokens = {"WALNUT_READ_TOKEN": "for-reading", "WALNUT_WRITE_TOKEN": "for-writing"}
    server = serve(model, "--candidate", model, "--candidate-share", 0.5, env=tokens)
    users = [*range(1, 601), *(f"stranger-{number}" for number in range(200))]
    lists = server.post("/v1/recommend/batch", {"users": users}, headers=READER, with_ids=True)["lists"]
    events = [{"user": one["user"], "item": "jazz-1", "answer_id": one["answer_id"]} for one in lists[::5]]
    server.post("/v1/events", {"events": events}, headers=WRITER)

    browser.get(f"{server.url}/#monitor")
    until(browser.find_element("id", "token").is_displayed)
    browser.find_element("id", "token").send_keys("for-reading\n")
    until(lambda: texts("#answers td"))
    fingerprint = server.get("/v1/model", headers=READER)["fingerprint"]
    assert texts("#answers td")[:7] == ["batch", "model", fingerprint, "600", "0%", "20%", "0%"]
    assert texts("#fallbacks .legend span") == ["fallbacks 25%", "empty 0%"]
    assert texts("#click-rates .legend span") == ["clicks 20%", "conversions 0%"]
    assert all(texts(f"#{plot} .series-0 circle") for plot in ("traffic", "latency", "fallbacks", "click-rates"))
    assert texts("#trial g text") == ["clicks: undecided", "conversions: too early"]
    assert len(texts("#trial .range")) == 1
    assert fingerprint in texts("#versions")[0] and texts("#problem") == [""]
    assert not browser.find_element("tag name", "main").is_displayed()

    versions = [
        {"version": n, "time": f"2024-01-0{n}T00:00:00Z", "verdict": markup, "users": 9, "items": n, "events": 1000 * n}
        for n in (1, 2)
    ]
    draw = (
        "drawVersions(arguments[0], {}); return [...$('versions').querySelectorAll('td')].map(one => one.textContent)"
    )
    cells = browser.execute_script(draw, {"current": 1, "versions": versions})
    assert (cells[0::4], cells[2::4], cells[3::4]) == (["v2", "v1 (serving)"], [markup] * 2, ["2,000", "1,000"])
    refusals = [{"time": "2024-01-03T00:00:00Z", "verdict": "refused", "reason": markup}]
    cells = browser.execute_script(draw, {"current": 1, "versions": versions, "refusals": refusals})
    assert (cells[0::4], cells[2]) == (["none", "v2", "v1 (serving)"], "refused")
    assert texts("#versions .note")[1] == f"The latest retraining made no version: {markup}"
    trial = {"running": True, "main": {"model": "a"}, "candidate": {"model": "b"}}
    kept = {"versions": [{"model": "a", "version": 7}]}
    names = browser.execute_script("return ['a', 'b', 'c'].map(modelNamer(...arguments))", kept, trial)
    assert names == ["a (v7)", "b (candidate)", "c"]
    assert (browser.title, texts("img")) == ("Walnut", [])

    def colour(scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        return browser.execute_script("return getComputedStyle(document.querySelector('#traffic .curve')).stroke")

    assert colour("light") != colour("dark")
    browser.find_element("link text", "Explore").click()
    until(browser.find_element("tag name", "main").is_displayed)
    assert not browser.find_element("id", "dashboard").is_displayed()


def test_an_idle_server_shows_nothing_amiss(serve, model, browser, texts, until):
    server = serve(model)
    browser.get(f"{server.url}/#monitor")
    until(lambda: texts("#answers th"))
    assert "--candidate" in texts("#trial")[0] and texts("#problem") == [""]
    drawn = browser.find_element("id", "dashboard").get_attribute("innerHTML")
    assert not any(word in drawn for word in ("NaN", "undefined", "Invalid", "Infinity"))
    assert browser.get_log("browser") == []
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert all(url.startswith(f"{server.url}/") for url in fetched)
