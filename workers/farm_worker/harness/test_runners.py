"""Records which tests pytest and unittest ran, and why each one failed."""

from __future__ import annotations

from functools import partial
from types import ModuleType
from typing import Any

from .exceptions import facts_of, note_what_is_left
from .journal import Journal, shortened
from .patching import Function, Patch, around


def record_tests(journal: Journal) -> dict[str, Patch]:
    return {
        "_pytest.config": partial(_hook_pytest, journal),
        "unittest.result": partial(_hook_unittest, journal),
    }


def try_first(hook: Function) -> Function:
    """As `pytest.hookimpl(tryfirst=True)`. pytest is imported only once the harness watches."""
    vars(hook)["pytest_impl"] = {"tryfirst": True}
    return hook


def _record_failure(journal: Journal, test: str, error: BaseException) -> None:
    with journal.own_work():
        note_what_is_left(journal, error)
        journal.failed(f"test {test}", place="test", test=shortened(test), raised=facts_of(journal, error))


class _PytestPlugin:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._errors: dict[str, BaseException] = {}

    @try_first
    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        # Other plugins have yet to say whether it is a failure: it may be a skip, an xfail or a retry.
        if call.excinfo:
            self._errors[item.nodeid] = call.excinfo.value

    def pytest_runtest_logreport(self, report: Any) -> None:
        error = self._errors.pop(report.nodeid, None)
        if report.when == "call" and (not report.skipped or hasattr(report, "wasxfail")):
            self._journal.note(test_ran=True)
        # With xdist, a report has a `node` in the process that only gathers the reports.
        if report.failed and not hasattr(report, "node"):
            _record_failure(self._journal, report.nodeid, error or AssertionError(str(report.longrepr)))

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.when == "collect":
            error = call.excinfo.value
            wrapped = type(error).__name__ == "CollectError" and (error.__cause__ or error.__context__)
            _record_failure(self._journal, report.nodeid, wrapped or error)

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.shouldfail or session.shouldstop:
            self._journal.note(compiles_left=True)


def _hook_pytest(journal: Journal, module: ModuleType) -> None:
    @around(module, "get_config")
    def _(original: Function, *args: Any, **kwargs: Any) -> Any:
        config = original(*args, **kwargs)
        journal.note(test_runner=True)
        config.pluginmanager.register(_PytestPlugin(journal), "farm")
        return config


def _hook_unittest(journal: Journal, module: ModuleType) -> None:
    def noting(fact: str, original: Function, *args: Any, **kwargs: Any) -> None:
        journal.note(**{fact: True})
        original(*args, **kwargs)

    def failed(original: Function, result: Any, test: Any, err: Any) -> None:
        _record_failure(journal, test.id(), err[1])
        original(result, test, err)

    @around(module.TestResult, "addSubTest")
    def _(original: Function, result: Any, test: Any, subtest: Any, err: Any) -> None:
        if err:
            _record_failure(journal, subtest.id(), err[1])
        original(result, test, subtest, err)

    around(module.TestResult, "startTestRun")(partial(noting, "test_runner"))
    for name in ("addSuccess", "addExpectedFailure", "addUnexpectedSuccess"):
        around(module.TestResult, name)(partial(noting, "test_ran"))
    for name in ("addError", "addFailure"):
        around(module.TestResult, name)(failed)
