"""From a run or a cell to a bisect or a search, and back."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from farm.job.freeze.matrix import freeze
from farm.job.read.job_file import load_job
from farm.records.hosts import Platform
from farm.records.runs import BisectGoal, RunState, Summary
from farm.records.triage import OriginCell, ReduceGoal, Reduction, TriageGoal, Workaround, WorkaroundsGoal
from farm.store import cells, runs, tables
from farm_web.pages import bisects
from tests.support import history
from tests.support.browsing import on_a_socket
from tests.support.forms import send
from tests.support.jobs import LAB, ListedCatalogue
from tests.support.pages import serious_findings, words

SLOWLY = {"timeout": 60_000}
F32 = Workaround(change="f32 precision", verdict="pass", attempts=3, version="2024.2.0", device="cpu")


@pytest.fixture(autouse=True)
def catalogue(farm):
    farm.catalogue = ListedCatalogue()
    farm.catalogue.warnings = []


@pytest.fixture
def site(farm, page):
    with on_a_socket(farm) as address:
        yield address
        page.goto("about:blank")


def variant(name, letters):
    return {"device": "cpu", "variant": name}, letters


def bisect_buttons(response):
    found = re.findall(r'action="([^"]*/bisect[^"]*)"><button[^>]*>([^<]*)', response.text)
    return {label: unescape(address) for address, label in found}


def summarise(farm, run, **found):
    farm.store.change(runs.save_summary, run, Summary(**found))


def set_state(farm, run, state):
    farm.store.change(runs.move_run, run, state, expected=list(RunState))


def test_bisect_takes_all_rows_of_its_sentence_and_on_a_cells_page_only_that_row(farm, client, store):
    store("relu", variant("a", "p x"), variant("other", "p y"), variant("b", "p x"))
    client.post(bisect_buttons(client.get("/runs/1"))["Bisect both rows"])
    client.post(bisect_buttons(client.get("/runs/1/cells/6"))["Bisect this change"])
    assert [[row.axes["variant"] for row in farm.store.run(run).matrix.rows] for run in (2, 3)] == [
        ["a", "b"],
        ["b"],
    ]


def test_of_two_changes_that_end_at_one_cell_each_button_bisects_its_own(farm, client, store):
    store("relu", variant("a", "p l x"))
    addresses = re.findall(r'action="([^"]*/cells/3/bisect\?before=\d+)"', client.get("/runs/1").text)
    for address in addresses:
        client.post(address)
    assert {farm.store.run(run).matrix.columns[0].label for run in (2, 3)} == {"2024.0.0", "2024.2.0"}


@pytest.mark.parametrize(
    ("row", "options", "offered"),
    [
        ("p x", {}, ["Bisect this change", "Bisect to nightlies"]),
        ("px", {}, ["Bisect to nightlies"]),
        ("pux", {}, ["Bisect to nightlies"]),
        ("px", {"versions": ["2025.0.0.dev20241201", "2025.0.0.dev20241209"]}, ["Bisect this change"]),
        ("px", {"goal": BisectGoal()}, ["Bisect to nightlies"]),
        ("px", {"goal": BisectGoal(nightly=True)}, []),
    ],
)
def test_a_bisect_is_offered_only_where_it_could_narrow(client, store, row, options, offered):
    store("relu", row, **options)
    for address in ("/runs/1", "/runs/1/cells/1"):
        assert list(bisect_buttons(client.get(address))) == offered


@pytest.mark.parametrize(
    ("axis", "down", "offered"),
    [
        ("packages: {nncf: [2.9.0, 2.11.0]}", (), False),
        ("packages: {nncf: [2.9.0, 2.12.0]}", (), True),
        ("packages: {nncf: [2.9.0, 2.11.0]}", ("nncf",), True),
        ("driver: ['20.44', middle]", (), False),
        ("driver: ['20.44', system]", (), True),
    ],
)
def test_a_bisect_of_packages_or_drivers_is_offered_unless_the_two_are_known_neighbours(
    farm, client, store, monkeypatch, tmp_path, axis, down, offered
):
    path = tmp_path / "job.yaml"
    path.write_text(f"command: 'true'\nopenvino: 2024.3\ndevice: virtual-iris-xe\n{axis}")
    job = load_job(path).job
    matrix = freeze(job, ListedCatalogue(), LAB)
    monkeypatch.setattr(history, "job_named", lambda *_: job)
    monkeypatch.setattr(history, "matrix_of", lambda *_: matrix)
    monkeypatch.setattr(farm.fleet, "hosts", lambda _: LAB)
    monkeypatch.setattr(bisects, "PATIENCE_SECONDS", 60)
    farm.catalogue.down = down
    store("relu", "px", versions=[column.label for column in matrix.columns])
    for address in ("/runs/1", "/runs/1/cells/1"):
        assert list(bisect_buttons(client.get(address))) == ["Bisect this change"] * offered


def test_a_bisect_that_starts_with_a_warning_shows_it_and_links_to_its_run(farm, client, store):
    store("relu", variant("a", "p x"))
    farm.catalogue.warnings = ["The index is down."]
    page = client.post("/runs/1/cells/2/bisect")
    assert "The index is down." in words(page) and 'href="/runs/2"' in page.text


def test_a_bisect_between_neighbours_is_refused(client, store):
    store("relu", "px", versions=["2024.2.0", "2024.3.0"])
    assert "nothing lies between 2024.2.0 and 2024.3.0" in words(client.post("/runs/1/cells/2/bisect"), 422)


@pytest.mark.parametrize("button", ["rerun", "cells/2/rerun", "cells/2/bisect", "cells/2/workarounds"])
def test_a_button_starts_no_second_run_while_its_first_goes_on(farm, client, store, button):
    store("relu", variant("a", "p x"))
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda _: client.post(f"/runs/1/{button}", follow_redirects=False), range(3))
    assert {one.headers["location"] for one in answers} == {"/runs/2"}
    client.post("/runs/2/cancel")
    assert client.post(f"/runs/1/{button}").url.path == "/runs/3"


def test_a_double_click_sends_one_order(store, page, site):
    store("relu", variant("a", "p x"))
    page.goto(f"{site}/runs/1")
    page.evaluate("sent = 0; addEventListener('submit', (event) => (sent++, event.preventDefault()))")
    page.get_by_role("button", name="Bisect this change").dblclick()
    assert page.evaluate("sent") == 1


def test_back_shows_the_filter_that_is_applied(store, page, site):
    store("relu", variant("a", "pp"), variant("b", "px"))
    page.goto(f"{site}/runs/1")
    page.get_by_label("Verdict").select_option("fail")
    page.wait_for_url("**verdict=fail*")
    page.get_by_label("Only rows that change").check()
    page.wait_for_url("**changing=1*")
    page.go_back()
    page.go_back()
    expect(page.locator(".matrix tbody tr")).to_have_count(2)
    expect(page.get_by_label("Verdict")).to_have_value("")
    page.go_forward()
    expect(page.get_by_label("Verdict")).to_have_value("fail")
    expect(page.get_by_label("Only rows that change")).not_to_be_checked()


@pytest.mark.parametrize(
    ("row", "cell", "changes"),
    [
        (
            "pxxxp",
            3,
            [
                "2024.0.0 to 2024.1.0 This cell's failure begins",
                "2024.3.0 to 2024.4.0 This cell's failure ends",
            ],
        ),
        ("pxuxx", 4, ["2024.0.0 to 2024.1.0 This cell's failure begins"]),
        ("pxyyy", 4, ["2024.1.0 to 2024.2.0 This cell's failure begins"]),
        ("xpppx", 3, []),
        ("xxx", 2, []),
    ],
)
def test_a_cell_inside_a_failing_stretch_shows_what_differs_at_its_ends(client, store, row, cell, changes):
    store("relu", row)
    page = words(client.get(f"/runs/1/cells/{cell}"))
    assert re.findall(r"Across the change from (.*?) there", page) == changes
    assert page.count("What differs") == len(changes)


def test_a_cell_follows_its_run_past_its_first_verdict_and_sets_its_remarks_apart(farm, store, page, site):
    set_state(farm, store("relu", "px"), RunState.RUNNING)
    page.goto(f"{site}/runs/1/cells/2")
    expect(page.locator(".chosen .name").first).to_have_text("✗ fail")
    farm.store.change(lambda connection: connection.execute(update(tables.attempts).values(ordinal=1)))
    expect(page.locator(".chosen .name").first).to_have_text("✗ fail poisoned heap", **SLOWLY)


def test_a_cell_leads_to_its_workarounds_and_its_reduction_as_they_come(farm, client, store, page, site):
    store("relu", "pxxy")
    [start] = farm.store.query(cells.load_cells, 1, [3])
    origin = OriginCell(run=1, cell=3, setup=start.setup_key, signature=start.finding.signature)
    reducing = store("relu", "x", goal=ReduceGoal(origin=origin))
    summarise(farm, reducing, reduction=Reduction(cell=5, original_operations=9, operations=2))
    set_state(
        farm, searching := store("relu", "x", goal=WorkaroundsGoal(origin=origin, column=0)), RunState.RUNNING
    )
    page.goto(f"{site}/runs/1/cells/3")
    expect(page.get_by_label("Reduction")).to_contain_text("Reduced from 9 operations to 2")
    expect(page.get_by_label("Workarounds")).to_contain_text("still going on")
    summarise(farm, searching, workarounds=(F32,))
    expect(page.get_by_label("Workarounds")).to_contain_text("Workaround: f32 precision", **SLOWLY)
    assert serious_findings(page) == []
    page.get_by_label("Workarounds").get_by_role("link", name="Run 3").click()
    page.wait_for_url("**/runs/3")

    assert "not tried on this one" not in words(client.get("/runs/1/cells/3"))
    assert "another cell with this failure, and not tried on this one" in words(client.get("/runs/1/cells/2"))
    for other in (1, 4):
        assert "f32 precision" not in words(client.get(f"/runs/1/cells/{other}"))


def test_a_triages_cell_shows_the_workarounds_of_its_own_failure(farm, client, store):
    summarise(farm, store("relu", "yxx", goal=TriageGoal()), workarounds=(F32,))
    assert "For 2024.2.0 on cpu" in words(client.get("/runs/1/cells/2"))
    assert "f32 precision" not in words(client.get("/runs/1/cells/1"))


def test_a_windows_triage_that_tested_nothing_goes_on_with_linux_builds(farm, client, store):
    for row in ("uu", "pp"):
        run = store("relu", row, goal=TriageGoal())
        job = farm.store.query(runs.load_job, run).replace(platforms=(Platform.WINDOWS,))
        farm.store.change(
            lambda connection, job=job: connection.execute(
                update(tables.runs).values(job=job.model_dump_json())
            )
        )
    assert "Triage it on Linux builds" in words(client.get("/runs/1"))
    assert "Triage it on" not in words(client.get("/runs/2"))
    assert client.post("/runs/2/elsewhere").status_code == 422
    assert "Triage run 3" in words(client.post("/runs/1/elsewhere"))
    assert farm.store.query(runs.load_job, 3).platforms == ()


def test_the_job_file_is_shown_with_what_the_form_overrode(client):
    job = "name: old\nopenvino: 2024.0..latest\ndevice: cpu\ncommand: 'true'"
    page = words(send(client, {}, text=job, openvino="2024.2, 2024.3", name="new"))
    assert "beat the file: name: new openvino: 2024.2, 2024.3 The file as written: name: old" in page
    assert "beat the file" not in words(send(client, {}, text=job))
