"""Shows one test's share of the attempts that ran its whole suite."""

from functools import lru_cache

from farm.plan.suites import SuiteResults
from farm.records.files import File
from farm.records.report import AttemptDetail
from farm.records.suites import log_sections, with_parents
from farm.report.reasons import worded
from farm.store.files import Files


def of_one_test(attempt: AttemptDetail, test: str) -> AttemptDetail:
    """The log stays whole: `with_own_log` cuts it, once its secrets are hidden."""
    finding, seen = attempt.finding, attempt.observation
    if seen:
        parts = (part for name in with_parents(test) for part in seen.parts if name in part.names)
        part = next(parts, None) if test else None
        seen = part.seen.within(seen) if part and part.seen else seen.replace(parts=())
    return attempt.replace(finding=finding and worded(SuiteResults(finding).of(test)), observation=seen)


def with_own_log(files: Files, attempt: AttemptDetail, test: str) -> AttemptDetail:
    """It names a stored copy of the test's section. A test that never began keeps the whole log."""
    if not (attempt.observation and attempt.log and files.has(attempt.log.sha256)):
        return attempt
    sections = _sections(files, attempt.log)
    name = next((name for name in with_parents(test) if name and name in sections), None)
    if name is None or not (name == test or (attempt.finding and attempt.finding.conclusive)):
        return attempt
    log = files.add_text(sections[name])
    return attempt.replace(observation=attempt.observation.replace(log=log, log_middle=None))


@lru_cache(maxsize=8)
def _sections(files: Files, log: File) -> dict[str, str]:
    return log_sections(files.text(log) or "")
