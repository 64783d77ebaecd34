"""Runs pytest in this process, and marks where each part of the session begins in the journal and the log.

| event | meaning |
|---|---|
| begin, kind | a `collector` or a `test` with that node id; what lies between them (`rest`); or the `exit` |
| at, offset, header | with `begin`: the time, the size of the journal, and its header so far |
| failed, skipped, xfailed | what pytest says of the part that began last |
| collected | the node ids of the tests to run |
"""

from __future__ import annotations

import json
import os
import sys
import time
from typing import Any

from .hooks import install_hooks
from .journal import MAIN, Journal, shortened
from .observer import Observer
from .request import Obstacle
from .test_runners import try_first

EVENTS = "events"
"""A file beside the session's journals, with one JSON object a line."""
MOST_TESTS = 20_000
AFTER_THE_TESTS = "(after the tests)"
# Captured output and a summary would be lost in a crash, so each failure is printed at once.
_OPTIONS = ("-q", "--capture=no", "--no-summary", "--tb=short", "--continue-on-collection-errors")


def run_session(observer: Observer) -> None:
    request, journal = observer.request, observer.journal
    install_hooks(observer)
    plugin = _Parts(journal, request.journals, set(request.repro["done"]), request.repro["collected"])
    plugin.begin("rest")
    sys.path.insert(0, os.getcwd())  # As `python -m pytest` does.
    sys.argv = ["pytest", *_OPTIONS, os.path.relpath(request.path(request.repro["path"]))]
    sys.argv += request.repro["args"]
    with journal.during("run"):
        import pytest

        status = pytest.main(sys.argv[1:], plugins=[plugin])
    if plugin.too_many:
        raise Obstacle(f"the suite has more than the limit of {MOST_TESTS:,} tests. Split it")
    raise SystemExit(int(status))


class _Parts:
    def __init__(self, journal: Journal, folder: str, done: set[str], collected: list[str] | None) -> None:
        self._journal, self._done = journal, done
        self._collected = collected
        """By the first session. A test whose id is new each time would otherwise be run again and again."""
        self._main = os.path.join(folder, MAIN)
        self._events = os.open(os.path.join(folder, EVENTS), os.O_WRONLY | os.O_APPEND)
        self._log = os.dup(1)
        self.too_many = False

    def begin(self, kind: str, name: str = "") -> None:
        # farm/records/suites.py finds the sections of the log by this line.
        self._print(f"\n--- pytest: {name}\n")
        header, offset = bytes(self._journal.header).hex(), os.path.getsize(self._main)
        self._tell(begin=name, kind=kind, at=time.perf_counter_ns(), offset=offset, header=header)
        self._journal.start_afresh()

    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> None:
        # The journal could not be divided among tests that run at the same time.
        if early_config.pluginmanager.hasplugin("xdist"):
            args.append("-n0")

    @try_first
    def pytest_make_collect_report(self, collector: Any) -> Any:
        if collector.nodeid in self._done:
            from _pytest.reports import CollectReport

            return CollectReport(collector.nodeid, "passed", None, [])
        self.begin(*(("rest",) if collector.nodeid in ("", ".") else ("collector", collector.nodeid)))
        return None

    def pytest_collectreport(self, report: Any) -> None:
        self.pytest_runtest_logreport(report)

    @try_first
    def pytest_collection_modifyitems(self) -> None:
        self.begin("rest")

    @try_first
    def pytest_collection_finish(self, session: Any) -> None:
        self.too_many = len(session.items) > MOST_TESTS
        names = [] if self.too_many else [item.nodeid for item in session.items]
        self._tell(collected=names)
        left = set(names if self._collected is None else self._collected) - self._done
        session.items[:] = [item for item in session.items if item.nodeid in left]

    @try_first
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.begin("test", nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._tell(failed=True)
            self._print(f"\n{report.longreprtext}\n")
        elif report.skipped and hasattr(report, "wasxfail"):
            self._tell(xfailed=shortened(str(report.wasxfail)))
        elif report.skipped and not hasattr(report, "context"):  # One subtest is not the whole test.
            reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else ""
            self._tell(skipped=shortened(reason.partition("Skipped: ")[2]))

    @try_first
    def pytest_sessionfinish(self) -> None:
        self.begin("exit", AFTER_THE_TESTS)

    def _tell(self, **event: object) -> None:
        os.write(self._events, f"{json.dumps(event)}\n".encode())

    def _print(self, text: str) -> None:
        with open(self._log, "w", encoding="utf-8", errors="replace", closefd=False) as log:
            log.write(text)
