"""A day's work in Chromium, on real OpenVINO releases."""

import re

from playwright.sync_api import expect

from tests.support.jobs import JOBS
from tests.support.lab import serving
from tests.support.pages import serious_findings

CASE = JOBS / "cpu-scatter-update-scalar-index"
SLOWLY = {"timeout": 400_000}


def test_a_job_is_submitted_watched_opened_and_bisected(settings, tmp_path, page):
    with serving(settings.home, FARM_NIGHTLY_INDEX=tmp_path.as_uri()) as server:
        page.goto(server.url)
        page.get_by_role("link", name="Submit a job").click()
        page.get_by_label("Files", exact=True).set_input_files([CASE / "job.yaml", CASE / "repro.py"])
        page.get_by_label("Devices").fill("cpuu")
        page.get_by_label("OpenVINO versions").fill("2024.1,2024.3")
        page.get_by_role("button", name="Submit job").click()
        expect(page.get_by_role("alert")).to_contain_text('Did you mean "cpu"', **SLOWLY)
        assert "422" in page.errors.pop()
        assert serious_findings(page) == []

        # The files are still chosen.
        page.get_by_label("Devices").fill("")
        page.get_by_role("button", name="Submit job").click()
        page.wait_for_url("**/runs/1")
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.evaluate("window.neverReloaded = true")
        page.locator("a.tile").first.focus()
        expect(page.get_by_role("button", name="Rerun")).to_be_visible(**SLOWLY)
        expect(page.get_by_label("Answer")).to_contain_text("Regressed")
        expect(page.get_by_role("link", name="2024.1.0: pass")).to_be_focused()
        assert page.evaluate("window.neverReloaded")
        assert serious_findings(page) == []

        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(page.locator(".log mark")).to_contain_text("do not support scalar input", **SLOWLY)
        expect(page.locator(".differences")).to_contain_text(re.compile(r"openvino\s*2024.1.0\s*2024.3.0"))
        assert serious_findings(page) == []

        page.get_by_role("button", name="Bisect this change").click()
        page.wait_for_url("**/runs/2")
        expect(page.get_by_role("button", name="Rerun")).to_be_visible(**SLOWLY)
        expect(page.get_by_label("Answer")).to_contain_text("Last good: 2024.2.0")
        expect(page.get_by_label("Answer")).to_contain_text("First bad: 2024.3.0")
        expect(page.locator(".probes tbody a")).to_have_text(["2024.1.0", "2024.3.0", "2024.2.0"])
        assert serious_findings(page) == []

        page.get_by_role("link", name="New", exact=True).click()
        expect(page.locator(".entries .lead").first).to_have_text("Regressed in 2024.3.0", **SLOWLY)
        page.goto("about:blank")
