"""The order in which a matrix runs, with the test in the place of a worker."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from farm.cli import following
from farm.cli.session import LocalFarm
from farm.coordinator.coordinator import Coordinator
from farm.coordinator.operations import results, runs
from farm.plan.order import halving
from farm.records.job import Job, Variant
from farm.records.observation import Ending, Stage
from farm.records.runs import MatrixGoal
from farm.records.setup import CommandRepro
from farm.report.answer.early import EarlyAnswer
from farm.store import queue
from tests.support.fleets import SETUP, HandFleet
from tests.support.records import a_matrix, raising, seen
from tests.support.services import wait_until
from tests.support.simulation import column_of


@pytest.fixture
def alone(settings):
    """`bench` on one database only."""
    settings.home.mkdir()
    with Coordinator(settings, HandFleet) as coordinator:
        yield coordinator.fleet


def broken_in(columns):
    def world(work):
        broken = work.setup.repro.kind == "script" and column_of(work.setup) in columns
        return raising("bad stride") if broken else seen()

    return world


def submit_rows(bench, columns, rows):
    job = Job(name="rows", variants=(Variant(repro=CommandRepro(command="true")),))
    matrix = a_matrix(columns, *(SETUP.replace(env={"N": str(row)}) for row in range(rows)))
    bench.coordinator.drive(run := bench.coordinator.start_run(job, matrix, MatrixGoal()))
    return run


def said_while_running(bench, run, world):
    """Each line, with the attempts that had ended by then."""
    early, works, said = EarlyAnswer(), [], []
    while attempt := bench.next():
        progress = runs.progress(bench.coordinator, run)
        said += [(line, list(works)) for line in early.news(progress)]
        on_the_page = results.report(bench.coordinator, run).rows
        assert bool(progress.changes) == any(one.confirmed for row in on_the_page for one in row.changes)
        works.append(work := bench.link.claim(attempt))
        bench.link.finish(attempt, world(work))
    return said


def named(works):
    return [column_of(w.setup) if w.setup.repro.kind == "script" else f"c{column_of(w.setup)}" for w in works]


def first_attempts(works):
    return [column_of(w.setup) for w in works if w.setup.repro.kind == "script" and not w.ordinal]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 8, 29])
def test_halving_gives_each_column_one_place(count):
    assert sorted(halving(count)) == sorted(halving(count).values()) == list(range(count))


def test_a_row_that_passes_runs_from_its_ends_by_halving(alone):
    run = alone.submit(9)
    assert named(alone.drain()) == [0, 8, 4, 2, 6, 1, 3, 5, 7]
    assert [cell.id for cell in alone.cells(run)] == list(range(1, 10))


def test_a_change_is_narrowed_and_confirmed_before_the_rest_of_its_row_runs(bench):
    bench.submit(17)
    order = named(bench.drain(broken_in(range(11, 17))))
    assert order[:11] == [0, 16, 8, 12, 10, 11, "c11", 10, 10, 11, 11]
    assert [one for one in order[11:] if isinstance(one, int)] == [4, 2, 6, 14, 1, 3, 5, 7, 9, 13, 15]


def test_a_failure_between_two_passing_ends_opens_two_searches(alone):
    run = alone.submit(17)
    assert first_attempts(alone.drain(broken_in(range(7, 10))))[:9] == [0, 16, 8, 4, 12, 6, 10, 7, 9]
    changes = results.report(alone.coordinator, run).rows[0].changes
    assert [(one.after, one.confirmed) for one in changes] == [("7.0", True), ("10.0", True)]


def test_rows_that_share_an_environment_still_run_together(alone):
    submit_rows(alone, 5, 2)
    assert named(alone.drain()) == [0, 0, 4, 4, 2, 2, 1, 1, 3, 3]


def test_a_search_takes_no_turn_from_another_run(alone):
    searching = alone.submit(17, fresh=True)
    alone.coordinator.planner.advance(searching)
    other = alone.submit(4, setup=SETUP.replace(env={"N": "1"}), fresh=True)
    world = broken_in(range(11, 17))
    works = alone.drain(lambda work: world(work) if work.run == searching else seen())
    assert [work.run for work in works[:10]].count(other) == 4


def test_a_queue_too_long_to_reorder_whole_still_starts_with_the_search(alone, monkeypatch):
    monkeypatch.setattr(queue, "_MOST_REORDERED", 2)
    alone.submit(17)
    order = first_attempts(alone.drain(broken_in(range(11, 17))))
    assert (order[:6], sorted(order)) == ([0, 16, 8, 12, 10, 11], list(range(17)))


def test_the_planner_rests_until_something_fails_and_then_follows_each_result(alone):
    coordinator = alone.coordinator
    alone.submit(17)
    world, works = broken_in(range(11, 17)), []
    for _ in range(6):
        coordinator.planner.step()
        coordinator.dispatcher.step()
        works.append(work := alone.link.claim(alone.sent.pop()))
        alone.link.finish(work.attempt, world(work))
    assert named(works) == [0, 16, 8, 12, 10, 11]


def test_a_change_is_told_once_as_soon_as_chance_is_ruled_out(bench):
    [(line, before)] = said_while_running(bench, bench.submit(17), broken_in(range(11, 17)))
    assert line == "Confirmed: Regressed in 11.0 on cpu: bad stride"
    assert first_attempts(before) == [0, 16, 8, 12, 10, 11]


def test_three_attempts_on_each_side_are_not_told_while_more_are_needed(alone):
    def world(work):
        crashes = work.setup.repro.kind == "script" and column_of(work.setup)
        return seen(ending=Ending.SIGNALLED, exit_code=None, signal="SIGSEGV") if crashes else seen()

    run = alone.submit(2)
    assert said_while_running(alone, run, world) == []
    assert [cell.attempts for cell in alone.cells(run)] == [5, 5]
    assert results.report(alone.coordinator, run).rows[0].changes[0].confirmed


def test_a_change_that_numpy_caused_is_never_told(alone):
    def world(work):
        new = column_of(work.setup) >= 3 and "numpy" not in work.setup.environment.packages
        result = raising("np.Inf was removed") if new and work.setup.repro.kind == "script" else seen()
        return result.replace(packages={"numpy": "2.0" if new else "1.0"})

    run = alone.submit(9)
    assert said_while_running(alone, run, world) == []
    assert {cell.verdict for cell in alone.cells(run)} == {"pass"}


def test_a_change_that_rows_share_is_told_for_the_first(alone):
    said = said_while_running(alone, submit_rows(alone, 5, 2), broken_in({3, 4}))
    assert [line for line, _ in said] == ["Confirmed: Regressed in 3.0 on cpu: bad stride"]


def test_a_change_that_later_cells_put_in_doubt_is_taken_back(alone):
    def world(work):
        flaky = work.setup.repro.kind == "script" and column_of(work.setup) == 1 and not work.ordinal
        return raising("a race") if flaky else broken_in({8})(work)

    said = said_while_running(alone, alone.submit(9), world)
    assert [line.partition(" on cpu")[0] for line, _ in said][:3] == [
        "Confirmed: Regressed in 8.0",
        "No longer confirmed: Regressed in 8.0",
        "Confirmed: Regressed in 8.0",
    ]


def test_a_run_with_many_changes_tells_only_the_first_ten(alone):
    def world(work):
        broken = work.setup.repro.kind == "script" and column_of(work.setup) % 2
        return raising("bad stride", stage=Stage.COMPILE) if broken else seen()

    run = alone.submit(13)
    alone.drain(world)
    changes = tuple(results.report(alone.coordinator, run).rows[0].changes_with_axes())
    progress, early = runs.progress(alone.coordinator, run).replace(changes=changes), EarlyAnswer()
    assert [line.split()[0] for line in early.news(progress)] == ["Confirmed:"] * 10 + ["More"]
    assert list(early.news(progress)) == []


def test_the_command_prints_the_change_while_it_follows_the_run(alone, capsys, monkeypatch):
    def one_attempt(run):
        if attempt := alone.next():
            alone.link.finish(attempt, broken_in(range(6, 9))(alone.link.claim(attempt)))

    farm = LocalFarm(alone.coordinator)
    farm.drive = one_attempt
    monkeypatch.setattr(following, "_POLL_SECONDS", 0)
    following.follow(farm, alone.submit(9))
    assert capsys.readouterr().err.count("Confirmed: Regressed in 6.0 on cpu: bad stride\n") == 1


def test_a_confirmed_change_ends_the_wait_of_whoever_follows_the_run(alone):
    active, run = alone.coordinator.active, alone.submit()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(active.wait_for_news, run, 600)
        changes = itertools.count(1)
        wait_until(lambda: active.confirm(run, next(changes)) or waiting.done(), "the wait to end")


def test_a_row_builds_ahead_only_once_its_ends_agree(alone):
    submit_rows(alone, 9, 1)
    assert [len(work.upcoming) for work in alone.drain()[:4]] == [0, 0, 3, 3]


def test_several_rows_build_ahead_from_the_start(alone):
    submit_rows(alone, 9, 2)
    assert len(alone.drain()[0].upcoming) == 3


def test_a_worker_learns_of_the_other_environments_of_its_own_run_only(alone):
    submit_rows(alone, 3, 1)
    submit_rows(alone, 9, 2)
    first, *later = alone.drain()
    own = {work.setup.environment.digest() for work in later if work.run == first.run}
    assert set(first.others) == own
    assert len(own) == 2
