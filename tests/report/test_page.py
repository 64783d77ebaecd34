import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from jinja2 import DictLoader
from playwright.sync_api import expect, sync_playwright

from farm.records.timing import Ratio, Speed
from farm.report.html import environment, render_page
from tests.support.reports import RELEASES, details_of, from_truth, sketch

FLAGS = ["--no-sandbox", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report's page, and afterwards checks that it logged no error and fetched nothing."""
    path, trouble, pages = tmp_path / "report.html", [], []

    def visit(report, log="", width=1400, **options):
        details = details_of(report)
        path.write_text(render_page(report, details, dict.fromkeys(details, log)), encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        pages.append(page)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert trouble == []


def test_a_click_shows_a_cells_cause_in_its_log_and_its_environment(visit):
    page = visit(sketch("xp"), "noise\n" * 200 + "error: Kernel does  not compile\n" + "noise\n" * 200)
    page.get_by_role("link", name="2024.0.0: fail").click()
    drawer = page.locator(".drawer:visible")
    expect(drawer.locator("mark")).to_have_text("error: Kernel does not compile")
    expect(drawer.locator("mark")).to_be_in_viewport()
    expect(drawer).to_contain_text("numpy 1.26.4")


def test_the_keyboard_walks_the_grid_and_comes_back_from_a_cell(visit):
    page = visit(sketch("xpp", "p p"))
    page.locator("a.tile").first.focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#cell-3")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#cell-2")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".drawer:visible")).to_have_count(0)
    expect(page.get_by_role("link", name="2024.1.0: pass, fixed")).to_be_focused()


def test_keys_that_come_before_the_page_has_followed_its_address_count(visit):
    page = visit(sketch("xpp"))
    page.locator("a.tile").last.click()
    expect(page.locator("a.tile").last).to_have_attribute("aria-current", "true")
    # In one task, so that no `hashchange` comes between them.
    page.evaluate("""() => {
        for (const key of ["ArrowLeft", "ArrowLeft", "Escape"])
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    }""")
    expect(page.locator(".drawer:visible")).to_have_count(0)
    expect(page.locator("a.tile").first).to_be_focused()


def test_a_phone_folds_unchanged_columns_but_never_a_change(visit):
    page = visit(from_truth("cpu-rms-norm-crash"), width=390)
    shown = page.locator("a.tile:visible").evaluate_all("tiles => tiles.map(t => t.ariaLabel.split(':')[0])")
    assert shown == ["2023.0.0", "2024.3.0", "2024.4.0", "2026.2.1", "2026.3.0", "2026.5.1"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator("td.fold").first.click()
    expect(page.locator("a.tile:visible")).to_have_count(len(RELEASES))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_with_every_verdict_on_the_page(visit, scheme):
    page = visit(
        sketch(({"device": "virtual-iris-xe"}, "pcxfodpuewk")), "Kernel does not compile", color_scheme=scheme
    )
    page.get_by_role("link", name="2024.2.0: fail, virtual, regressed").click()
    assert Axe().run(page).response["violations"] == []


def test_markup_stays_text_and_a_script_url_is_no_link(visit):
    nasty = '"></pre></title><img src=x>\x1b[31m'
    cell = {"message": nasty, "host": nasty, "notes": [nasty], "signature": nasty}
    row = ({"device": nasty, nasty: nasty}, "xp")
    report = sketch(
        row, job=nasty, across=nasty, columns=[nasty, "2"], cell=cell, issue="javascript://a/%0a1"
    )
    page = visit(report, nasty)
    expect(page.locator("h1")).to_have_text('"></pre></title><img src=x>')
    expect(page.locator("img, a[href^=javascript]")).to_have_count(0)
    assert "\x1b" not in page.content()


def test_a_page_needs_no_details_logs_or_cells():
    assert "Fixed in 2024.1.0" in render_page(sketch("xp"), {}, {})
    assert "has not finished" in render_page(sketch("", state="queued"), {}, {})


def test_cached_templates_give_the_same_page(tmp_path):
    pages = {render_page(sketch("xp"), {}, {}, cache=tmp_path / "templates") for _ in range(2)}
    assert len(pages) == 1
    assert list((tmp_path / "templates").iterdir())


def test_other_pages_can_draw_the_matrix_with_their_own_links():
    source = """{% extends "base.html" %}{% import "macros.html" as show %}
    {% block content %}{{ show.matrix(lay_out(report), link) }}{% endblock %}"""
    template = environment(DictLoader({"run.html": source})).get_template("run.html")
    assert 'href="/cells/2"' in template.render(report=sketch("xp"), link="/cells/{}".format)


def test_a_timed_cell_shows_its_ratio_to_the_baseline():
    ratio = Ratio(ratio=1.2, low=1.1, high=1.3, seconds=0.012, baseline_seconds=0.01, differs=True)
    speed = Speed(against="2023.3.0", pairs=30, latency=ratio, compile=ratio)
    page = render_page(sketch("x", cell={"speed": speed}), {}, {})
    assert "12.00 ms, 1.20 times that of 2023.3.0 (1.10 to 1.30, 30 pairs)" in page
