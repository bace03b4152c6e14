"""The HTML report in a real browser."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from distil.contract.reports import page
from tests.reports import hostile

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


def opened(browser, path, **options):
    tab, loaded = browser.new_page(**options), []
    tab.on("request", lambda request: loaded.append(request.url))
    tab.goto(Path(path).resolve().as_uri())
    assert loaded == [tab.url]
    return tab


def test_a_finding_is_drawn_and_reached_from_the_grid(browser, project):
    project.validate("sliding", "--html", "r.html")
    tab = opened(browser, "r.html")
    assert tab.inner_text("h1") == "Violated targets.py:sliding"
    tab.click("summary")
    card = tab.locator("details").first
    assert not card.locator(".diff").is_visible()
    tab.click("td.violated a")
    assert "[old]" in card.locator("ins").first.inner_text()
    assert card.locator(".turn.focus .rewritten").bounding_box()["width"] > 10
    assert card.locator("polyline.target").bounding_box()["height"] > 50
    assert card.locator(".command").inner_text().startswith("distil replay --target targets.py:sliding")


def test_a_clean_run_fits_a_phone_in_light_and_dark(browser, project):
    project.validate("relay", "--html", "r.html", *["--api", "chat", "--api", "responses", "--api", "gemini"])
    inks = set()
    for scheme in ("light", "dark"):
        tab = opened(browser, "r.html", color_scheme=scheme, viewport={"width": 360, "height": 700})
        assert tab.locator("h2").all_inner_texts() == ["Clauses", "The bill", "A sample session"]
        assert tab.locator(".sample .bar .read").count() > 0
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        inks.add(tab.evaluate("getComputedStyle(document.body).color"))
    assert len(inks) == 2


def test_an_audit_shows_its_account_and_no_ratio(browser, project):
    said = [
        {"role": role, "content": f"Words {at}."} for at, role in enumerate(["user", "assistant", "user"])
    ]
    bodies = ({"model": "gpt-5.5", "messages": said[:count]} for count in (1, 3))
    rows = ({"t": 1, "method": "POST", "path": "/v1/chat/completions", "body": json.dumps(b)} for b in bodies)
    project.write("log.jsonl", "\n".join(map(json.dumps, rows)))
    project.run("audit", "log.jsonl", "--html", "r.html")
    text = opened(browser, "r.html").inner_text("main")
    assert "reported by the provider" in text
    assert "against direct" not in text


def test_a_targets_text_stays_text(browser, tmp_path):
    (tmp_path / "r.html").write_text(page.render(hostile.report()), encoding="utf-8")
    tab = opened(browser, tmp_path / "r.html", viewport={"width": 360, "height": 700})
    assert tab.locator("script, img, [onerror]").count() == 0
    assert tab.locator("details").count() == 2
    assert "<script>document.title='x'</script>" in tab.inner_text("h1")
    assert not set(tab.text_content("body")) & set(hostile.UNPRINTABLE)
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
