"""Takes a job's secrets out of a cell's details and logs.

Findings are stored without secrets. Setups, observations and logs are stored whole, because they are run
and judged again, so whatever shows one must get it from here.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from farm.coordinator.reports import read_details
from farm.coordinator.suites import with_own_log
from farm.records.files import File
from farm.records.report import AttemptDetail, CellDetail
from farm.records.secrets import HIDDEN, Secrets, is_readable_variable
from farm.store.files import Files
from farm.store.store import Store


def shown_details(store: Store, run: int, cells: Sequence[int]) -> Iterator[CellDetail]:
    frozen = store.run(run)
    with store.read() as connection:
        details = list(read_details(connection, frozen, cells))
    # Variants share files and commands, so one's secret can turn up in another's cell.
    secrets = _secrets_of(store, run)
    for detail in details:
        attempts = tuple(_with_clean_log(store.files, one, secrets) for one in detail.attempts)
        if test := detail.setup and detail.setup.test:
            attempts = tuple(with_own_log(store.files, one, test) for one in attempts)
        if setup := detail.setup:
            env = {
                name: one if is_readable_variable(name, one) else HIDDEN for name, one in setup.env.items()
            }
            setup = setup.replace(env=env)
        yield secrets.record(detail.replace(setup=setup, attempts=attempts))


@lru_cache(maxsize=32)
def _secrets_of(store: Store, run: int) -> Secrets:
    return Secrets.joined(Secrets.of(row.setup) for row in store.run(run).matrix.rows)


def _with_clean_log(files: Files, attempt: AttemptDetail, secrets: Secrets) -> AttemptDetail:
    """It names a stored copy of the log. So no reader of logs needs to know that there are secrets."""
    if not (secrets and attempt.observation and attempt.log):
        return attempt
    try:
        copy = _clean_copy(files, attempt.log, secrets)
        if not files.has(copy.sha256):  # No run needs the copy, so it may have been pruned.
            _clean_copy.cache_clear()
            copy = _clean_copy(files, attempt.log, secrets)
    except FileNotFoundError:
        # The log's own hash would let a reader test guesses, or fetch the log if it came back.
        copy = File(sha256="0" * 64, size=attempt.log.size)
    shown = attempt.observation.replace(log=copy, log_middle=None)
    return attempt.replace(observation=shown)


@lru_cache(maxsize=4096)
def _clean_copy(files: Files, log: File, secrets: Secrets) -> File:
    text = files.text(log)
    if text is None:
        raise FileNotFoundError
    clean = secrets.text(text)
    return log if clean == text else files.add_text(clean)
