"""The pages that span runs, on both databases."""

from xml.etree import ElementTree

import pytest

from farm.coordinator.operations.runs import resume
from farm.records.runs import RunState
from farm.store import runs
from farm_web.pages import signatures
from tests.support.pages import tiles, words
from tests.support.records import CPU, EMULATED, VIRTUAL

ATOM = {"": "http://www.w3.org/2005/Atom"}
COMPARE = "/compare?old=2024.0.0&new=2024.1.0"


@pytest.fixture
def database_url(either_database):
    return either_database


def titles(response):
    return [one.text for one in ElementTree.fromstring(response.content).iterfind("entry/title", ATOM)]


def test_each_page_with_an_emulated_result_says_once_what_that_means(client, store):
    plain = store("relu", "px")
    run = store("matmul", ({"device": EMULATED.device}, "px"), target=EMULATED)
    for address in ("/", "/jobs", COMPARE, f"/runs/{run}", f"/runs/{run}/cells/4"):
        assert words(client.get(address)).count("kernels run on the CPU") == 1, address
    assert "emulated" not in words(client.get(f"/runs/{plain}"))


def test_a_change_is_news_once_however_often_it_is_found(client, store):
    store("relu", "px")
    store("relu", "pxp")
    store("int8", ({"device": "virtual-arc-a770"}, "xc"), target=VIRTUAL)
    assert titles(client.get("/feed.atom")) == [
        "int8: Fixed in 2024.1.0 (virtual GPU)",
        "relu: Fixed in 2024.2.0",
        "relu: Regressed in 2024.1.0",
    ]
    assert len(titles(client.get("/feed.atom?job=relu"))) == 2
    home = words(client.get("/"))
    assert home.count("relu Regressed in 2024.1.0 on cpu") == 1
    assert 'farm_changes{type="fixed"} 2.0' in client.get("/metrics").text


def test_a_jobs_history_keeps_the_latest_result_that_says_something(client, store):
    store("relu", "xpppf ")
    store("relu", "p eupx")
    assert tiles(client.get("/history?job=relu")) == [
        "2024.0.0: pass",
        "2024.1.0: pass",
        "2024.2.0: pass",
        "2024.3.0: pass",
        "2024.4.0: flaky",
        "2024.5.0: fail",
    ]


def test_results_of_an_earlier_repro_never_read_as_a_change(client, store):
    store("relu", "p ")
    store("relu", " x", shape="1,3")
    page = client.get("/history?job=relu")
    assert tiles(page) == ["2024.1.0: fail", "2024.0.0: pass"]
    assert "Earlier revision, up to run 1" in words(page)
    assert "0 rows Breaks 0 rows Fixed 1 row Untested on one or both" in words(client.get(COMPARE))


def test_an_earlier_revision_stands_in_and_is_marked_until_the_latest_has_results(client, store):
    store("relu", "px")
    store("relu", " x", shape="1,3")
    assert "Breaks 1 row ✓→✗ relu on cpu earlier revision" in words(client.get(COMPARE))
    assert tiles(client.get("/jobs")) == ["2024.0.0: 1 pass (earlier revision)", "2024.1.0: 1 fail"]
    store("relu", "x ", shape="1,3")
    assert "0 rows Breaks 0 rows Fixed 1 row Fails on both" in words(client.get(COMPARE))
    assert tiles(client.get("/jobs")) == ["2024.0.0: 1 fail", "2024.1.0: 1 fail"]


def test_undoing_an_edit_brings_back_the_results_from_before_it(client, store):
    store("relu", "px ")
    store("relu", "xx ", shape="1,3")
    store("relu", "  p")
    assert tiles(client.get("/jobs")) == ["2024.0.0: 1 pass", "2024.1.0: 1 fail", "2024.2.0: 1 pass"]


def test_a_renamed_job_keeps_its_history_and_its_changes_are_not_news_again(client, store):
    store("relu", "px")
    assert client.post("/api/v1/jobs/rename?old=relu&new=a/b").json() == {"job": "a/b", "runs": 1}
    assert tiles(client.get("/history?job=a/b")) == ["2024.0.0: pass", "2024.1.0: fail"]
    assert "in run 1 of a/b" in words(client.get("/signatures/9f2c41d0"))
    store("a/b", "px")
    store("relu", "px")
    assert titles(client.get("/feed.atom")) == ["relu: Regressed in 2024.1.0", "a/b: Regressed in 2024.1.0"]
    for query, status in {"old=relu&new=a/b": 409, "old=none&new=c": 404, "old=relu&new=%00": 422}.items():
        assert client.post(f"/api/v1/jobs/rename?{query}").status_code == status


def test_an_old_run_that_ends_again_does_not_hide_a_newer_one(farm, client, store):
    old = store("relu", "xx")
    store("relu", " p")
    client.get("/")
    resume(farm, old)
    with farm.store.write() as connection:
        runs.move_run(connection, old, RunState.DONE, expected=runs.UNFINISHED)
    assert tiles(client.get("/history?job=relu")) == ["2024.0.0: fail", "2024.1.0: pass"]


def test_the_grid_shows_each_jobs_worst_row_and_leads_to_its_cell(client, store):
    store("b", ({"device": "cpu", "variant": "1"}, "ppu"), ({"device": "cpu", "variant": "2"}, "pxe"))
    store("a", "pp", versions=["2024.10.0", "2026.6.0.dev20261201"])
    grid = client.get("/jobs")
    assert tiles(grid) == [
        "2024.10.0: 1 pass",
        "2024.0.0: 2 pass",
        "2024.1.0: 1 fail, 1 pass",
        "2024.2.0: 1 untestable",
    ]
    assert "2024 2.0 2024 10.0" in words(grid)
    assert tiles(client.get("/jobs?nightlies=1&name=A")) == ["2026.6.0.dev20261201: 1 pass"]
    assert "2024.1.0 on cpu (variant 2)" in words(client.get("/cells/5"))


def test_a_comparison_tells_what_a_build_gains_and_loses(client, store):
    for name, row in {
        "app": "pm",
        "old": "ph",
        "new": "lp",
        "bug": "xl",
        "never": "ll",
        "aided": "hh",
    }.items():
        store(name, row)
    sections = words(client.get(COMPARE))
    for expected in (
        "Breaks 2 rows ✓→· app on cpu this build lacks a name",
        "✓→✓ old on cpu the repro imports `openvino.runtime`",
        "Gains what the repro needs 1 row ·→✓ new on cpu this build cannot load the model",
        "now lacks what the repro needs 1 row ✗→· bug",
        "Untested on one or both 1 row ·→· never",
        "compiles on both 1 row ✓→✓ aided",
    ):
        assert expected in sections


def test_a_comparison_reads_versions_as_a_job_does_and_counts_nothing_for_an_unknown_one(client, store):
    store("relu", "px")
    for query in (
        "old=2024.0&new=2024.1",
        "old=v2024.0&new=latest",
        "old=2024.0.0-14509-34caeefd078-releases/2024/0",
    ):
        assert "1 row Breaks" in words(client.get(f"/compare?{query}"))
    unknown = words(client.get("/compare?old=2024.0&new=2031.2"))
    assert "No job has a result on 2031.2" in unknown and "Breaks" not in unknown
    assert '"newest" is not a version' in words(client.get("/compare?old=newest"), 422)
    assert "does not name one version" in words(client.get("/compare?old=2024.0..2024.1"), 422)


def test_a_comparison_calls_only_like_with_like_a_break(client, store):
    for name, row in {
        "breaks": "px",
        "mends": "xp",
        "shifts": "xy",
        "unsure": "pd",
        "stays": "xx",
        "gap": "pu",
        "ok": "pp",
    }.items():
        store(name, row)
    store("moved", "p ")
    store("moved", " x", target=CPU.model_copy(update={"host_kind": "another"}))
    store("elsewhere", "  p")
    sections = words(client.get(COMPARE))
    for expected in (
        "Breaks 1 row ✓→✗ breaks on cpu Kernel does not compile",
        "Fixed 1 row ✗→✓ mends",
        "Fails differently 1 row ✗→✗ shifts on cpu Shapes are inconsistent before: Kernel does not compile",
        "no reference says which side is right 1 row ✓→✗ unsure",
        "different hosts or drivers 1 row ✓→✗ moved",
        "Untested on one or both 1 row ✓→· gap",
        "Fails on both 1 row ✗→✗ stays",
        "1 job with no result on either version: elsewhere",
    ):
        assert expected in sections


def test_a_signature_shows_where_it_was_seen_first_and_last(client, store):
    store("relu", "pxp")
    store("other", "yyy")
    store("conv", "ppx")
    store("relu", "pxp")
    page = words(client.get("/signatures/9f2c41d0"))
    assert "First seen just now, in run 1 of relu Last seen just now, in run 4 of relu" in page
    assert "2, the first 2024.1.0 and the last 2024.2.0" in page
    assert "conv fails in 2024.2.0 on cpu" in page
    assert "other" not in page
    assert "search for its text" in words(client.get("/signatures/%00"), 404)


def test_search_finds_plain_text_and_the_same_failure_in_a_traceback(client, store):
    store("relu", "px", failure={"message": "Node with name 'Add_5' has 100% unsupported scalar inputs"})
    store("conv", "py")

    def found(text):
        return words(client.get("/search", params={"q": text}))

    assert "relu fails in 2024.1.0" in found("0% UNSUPPORTED")
    assert "conv fails" in found("77aa01bc")
    assert "No finished run has failed like this" in found("h_s")
    pasted = found("Traceback:\nRuntimeError: Node with name 'x' has 7% unsupported scalar inputs")
    assert "Jobs that fail the same way ✗ relu" in pasted
    assert "Regressed in 2024.1.0" in pasted


@pytest.mark.parametrize("address", ["/signatures/9f2c41d0", "/search?q=9f2c41d0"])
def test_a_failure_is_placed_by_all_the_runs_of_its_job(client, store, address):
    store("relu", "xxxxx ", ({"device": "gpu"}, "px    "))
    store("relu", "p    p")
    store("relu", "  x   ")
    store("edited", "x ")
    store("edited", " p", shape="1,3")
    store("replaced", "x")
    store("replaced", "p")
    page = client.get(address)
    assert "relu fails in 4 versions from 2024.1.0 to 2024.4.0 on cpu and gpu" in words(page)
    assert '<a href="/runs/1/cells/5">fails</a>' in page.text
    assert "edited fails in 2024.0.0 on cpu earlier revision" in words(page)
    assert "replaced fails in 2024.0.0 on cpu" in words(page)


def test_a_signature_tells_the_changes_that_earlier_runs_found_unless_the_job_is_large(
    client, store, monkeypatch
):
    store("relu", "pxxp")
    store("relu", " x  ")
    page = words(client.get("/signatures/9f2c41d0"))
    assert "Regressed in 2024.1.0 on cpu" in page and "Fixed in 2024.3.0 on cpu" in page
    monkeypatch.setattr(signatures, "_MOST_RESULTS", 3)
    page = words(client.get("/signatures/9f2c41d0"))
    assert "Fixed" not in page and "its history has them" in page
