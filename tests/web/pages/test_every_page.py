"""Every page in Chromium, in a lab where all text that users choose holds markup."""

from contextlib import closing
from urllib.parse import urlencode
from xml.etree import ElementTree

import httpx
import pytest
from playwright.sync_api import expect
from sqlalchemy import insert

from farm.coordinator.coordinator import Coordinator
from farm.judge.attempt_verdict import RULES_VERSION
from farm.records.hosts import Device, DeviceKind, Driver
from farm.records.lab import Hold, State
from farm.records.nightly import NightBaseline, NightReport, NightStatus, RowResult
from farm.records.runs import BisectGoal
from farm.records.settings import Settings
from farm.records.verdicts import Verdict
from farm.store import nightly, runs, tables, tokens, workers
from tests.support.history import GOAL, HOST, job_named, matrix_of, store_run
from tests.support.lab import serving
from tests.support.pages import serious_findings
from tests.support.services import Redis

NASTY = "\"'></title></textarea></pre><img src=x>&amp;"
SCRIPT_URL = "javascript://a/%0aalert(1)"
PAGES = [
    "/",
    "/changes",
    "/runs",
    "/runs/1",
    "/runs/2",
    "/runs/4",
    "/runs/1/cells/2",
    "/jobs",
    f"/history?{urlencode({'job': NASTY})}",
    f"/compare?old=2024.0.0&new=2024.1.0&{urlencode({'x': NASTY})}",
    "/signatures/9f2c41d0",
    f"/search?{urlencode({'q': NASTY})}",
    "/nights",
    "/lab",
    f"/lab/worker?{urlencode({'name': NASTY})}",
]
FORMS = ["/submit", "/submit/report", f"/login?{urlencode({'next': NASTY})}"]


def fill(farm):
    card = Device(
        id="0000:03:00.0",
        name="arc-a770",
        kind=DeviceKind.DGPU,
        title=NASTY,
        drivers=[Driver(name=NASTY, version="1")],
    )
    host = HOST.model_copy(update={"name": NASTY, "devices": (card,)})
    with farm.store.files.receive() as log, farm.store.files.receive() as large:
        log.write(f"{NASTY}\nerror: {NASTY} went wrong\n".encode())
        large.write(b"noise\n" * 500_000 + b"Kernel does not compile\n" + b"noise\n" * 500_000)
    axes = {"device": "cpu", "variant": NASTY}
    nasty = {
        "failure": {"message": f"{NASTY} went wrong"},
        "issue": SCRIPT_URL,
        "host": host,
        "log": log.file,
    }
    with farm.store.write() as connection:
        store_run(connection, NASTY, (axes, "pxfodpue"), ({"device": "npu"}, "cccccccc"), **nasty)
        store_run(connection, NASTY, (axes, "p px   x"), goal=BisectGoal(), **nasty)
        store_run(connection, "chatty", "x", log=large.file)
        matrix = matrix_of([axes], ["2024.0.0"])
        runs.add_run(connection, job_named(NASTY), matrix, GOAL, fresh=True, rules=RULES_VERSION)
        watch = nightly.StoredWatch(job_named(NASTY, SCRIPT_URL), "0 3 * * *", NightBaseline())
        nightly.save_watch(connection, watch, tables.now().replace(year=2999, month=1))
        failure = RowResult(axes=axes, verdict=Verdict.FAIL, cell=2, message=NASTY)
        night = {"job": NASTY, "started": tables.now(), "run": 1, "new_failures": [failure], "notes": [NASTY]}
        nightly.add_night(connection, NightReport(night=0, status=NightStatus.REGRESSED, **night))
        # Past the check of names, which the pages must not rely on.
        token = {"hash": tokens.hash_of("secret"), "name": NASTY, "role": "worker", "created": tables.now()}
        connection.execute(insert(tables.tokens).values(token))
        workers.save_worker(connection, host, "session")
        sick = Hold(worker=NASTY, device=card.id, state=State.QUARANTINED, reason=NASTY, since=tables.now())
        workers.add_hold(connection, sick)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with Coordinator(Settings(home=folder / "home", cache=folder / "cache")) as farm:
        fill(farm)
    with closing(Redis(folder)) as redis:
        variables = {"FARM_BROKER_URL": redis.start().url, "FARM_NIGHTLY_INDEX": folder.as_uri()}
        with serving(folder / "home", FARM_CACHE=folder / "cache", **variables) as server:
            yield server


def test_markup_is_text_a_script_url_is_no_link_and_a_phone_needs_no_sideways_scrolling(server, page):
    page.set_viewport_size({"width": 360, "height": 700})
    for address in PAGES + FORMS:
        page.goto(server.url + address)
        assert page.locator("img, a[href^=javascript]").count() == 0, address
        assert (NASTY in page.locator("main").inner_text()) == (address in PAGES), address
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address


def test_markup_is_text_in_the_feed_and_on_an_error_page(server):
    with httpx.Client(base_url=server.url, trust_env=False, headers={"Accept": "text/html"}) as client:
        feed = ElementTree.fromstring(client.get("/feed.atom").content)
        error = client.get("/history", params={"job": f"not {NASTY}"})
    entry = feed.find("{*}entry")
    assert entry.find("{*}title").text.startswith(NASTY)
    assert f"{NASTY} went wrong" in entry.find("{*}summary").text
    assert [one for one in feed.iter() if "type" in one.attrib or one.tag.endswith("img")] == []
    assert (error.status_code, "<img" in error.text, "&lt;img" in error.text) == (404, False, True)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(server, page, scheme):
    page.emulate_media(color_scheme=scheme)
    found = []
    for address in PAGES + FORMS:
        page.goto(server.url + address)
        found += serious_findings(page)
    assert found == []


def test_filters_go_into_the_address(server, page):
    page.goto(f"{server.url}/runs/1")
    page.get_by_label("Only rows that change").check()
    page.wait_for_url("**changing=1")
    expect(page.locator(".matrix tbody tr")).to_have_count(1)


def test_a_large_log_arrives_after_the_page_with_its_cause_in_view(server, page):
    page.goto(f"{server.url}/cells/21")
    expect(page.locator(".log mark")).to_be_in_viewport(timeout=60_000)


def test_a_device_is_put_in_service_and_taken_offline_after_a_login(server, page):
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.1"})  # The server's own user needs no login.
    page.goto(f"{server.url}/lab")
    page.get_by_label("Token").fill(server.token("ada", "user"))
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("link", name="Lab", exact=True).click()
    page.get_by_role("button", name="Put in service").click()
    page.get_by_text("Take offline").click()
    page.get_by_role("textbox", name="Reason").fill("its fan rattles")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".devices")).to_contain_text("offline its fan rattles", timeout=60_000)
