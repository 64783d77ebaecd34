"""One attempt, from its work to its observation."""

import re
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from threading import Event

import psutil

from farm.records.errors import LabError
from farm.records.hosts import Device, Host, Platform
from farm.records.job import MOST_SECONDS
from farm.records.observation import Ending, Observation
from farm.records.protocol import Link, Passes, Work
from farm.records.setup import Check, PrepareRepro
from farm.stopping import check
from farm_worker.attempt.device_locks import take_turn
from farm_worker.attempt.faults import full_disk, refusal, wrong_subject
from farm_worker.attempt.harness_request import has_begun, read_results
from farm_worker.attempt.reruns import Doubt, TriedAttempt, disturbance, last_word
from farm_worker.attempt.workspace import WorkerContext, prepare_workspace
from farm_worker.devices.access import Access
from farm_worker.devices.cards import is_present
from farm_worker.devices.kernel_log import gpu_resets_since, kernel_log_mark
from farm_worker.devices.providers import access_to
from farm_worker.environments import Installed
from farm_worker.process.launcher import Limits, ProcessOutcome, Workspace
from farm_worker.process.log import Log, end_of, middle_of, text_of

_REFUSED_WRITE = re.compile(r"Read-only file system|Permission denied|resource busy|Can't open \w+ file")
_USABLE_MEMORY = 0.9
"""Of what is free. Taking all of it would make the kernel kill something, perhaps farm."""


def find_device(host: Host, device_id: str) -> Device:
    for device in host.devices:
        if device.id == device_id:
            return device
    raise LabError(f"{host.name} has no device {device_id}. `farm devices` lists those that it has.")


@dataclass
class Attempt:
    context: WorkerContext
    link: Link
    passes: Passes
    work: Work
    stop: Event
    turn: tuple[int, ...] | None = None
    """Given by a caller that already holds the hardware."""

    def __post_init__(self) -> None:
        self._setup, self._host = self.work.setup, self.context.host
        self._device = find_device(self._host, self.work.device)
        self._fetch = partial(self.link.fetch, self.work.attempt)
        self._alone = self.turn is not None
        self._launcher = self.context.launcher_for(self._setup)

    def observe(self) -> Observation:
        context, setup = self.context, self._setup
        if obstacle := refusal(setup, context.host):
            return Observation(obstacle=obstacle)
        if fault := self._vanished():
            return Observation(fault=fault)
        access = access_to(context.settings, self._device.id, setup.target)
        if self.turn is None:
            context.environments.prefetch((setup.environment, *self.work.upcoming), self._fetch)
        met: Counter[Doubt] = Counter()
        while True:
            with context.environments.use(setup.environment, self._fetch, self.stop) as installed:
                # What a `prepare` script changes is its result, so it always gets files of its own.
                shortcuts = not met and not isinstance(setup.repro, PrepareRepro)
                while (tried := self._try(installed, access, shortcuts=shortcuts)) is None:
                    shortcuts = False
                doubt = Doubt.DAMAGE if self._mend(installed, tried) else disturbance(setup, tried)
            if doubt is None:
                return tried.seen
            met[doubt] += 1
            if final := last_word(doubt, met[doubt], setup, tried, context.host):
                return final
            if doubt is Doubt.MEMORY:
                self._alone = True
                context.launcher.release_memory()

    def _mend(self, installed: Installed, tried: TriedAttempt) -> bool:
        """True if it ran on damaged files. A pass is checked too if other cells will use its results."""
        if tried.passed and not tried.seen.artifacts and Check.STDOUT not in self._setup.checks:
            return False
        environments, other = self.context.environments, tried.outcome.imported_from
        mended = environments.mend(self._setup.environment, installed, self._fetch, self.stop)
        return mended or (other is not None and not environments.is_intact(other))

    def _limits(self) -> Limits:
        memory = self._host.memory // self._host.slots
        if self._alone:
            free = min(memory * self._host.slots, psutil.virtual_memory().available)
            memory = int(free * _USABLE_MEMORY)
        # A suite's timeout is for each test, so the harness keeps to it.
        seconds = MOST_SECONDS if self._setup.traits.has_tests else self._setup.timeout
        return Limits(seconds, self._setup.memory or memory)

    def _try(self, installed: Installed, access: Access, *, shortcuts: bool) -> TriedAttempt | None:
        """None if a shortcut may be to blame for how it went: preloading, a fork server or a lent file."""
        context, host, stop = self.context, self._host, self.stop
        with prepare_workspace(
            context, self.work, installed, access, self._fetch, stop, shortcuts=shortcuts
        ) as workspace:
            log = workspace.log
            turn = take_turn(
                context.settings.cache / "locks", self._device, host.slots, alone=self._alone, stop=stop
            )
            crlf = self._setup.environment.platform is Platform.WINDOWS
            with (
                turn if self.turn is None else nullcontext(self.turn) as inherited,
                Log(log, crlf=crlf) as output,
            ):
                mark = kernel_log_mark() if self._device.exclusive else None
                outcome = self._launcher.run(workspace, inherited, self._limits(), output, stop)
                resets = gpu_resets_since(mark, access.pci)
            if outcome is None or (workspace.preloaded and not has_begun(workspace.scratch)):
                return None
            if workspace.lent and outcome.exit_code != 0 and _REFUSED_WRITE.search(end_of(log, 2**16)):
                return None
            check(stop)
            seen = self._report(workspace, access, outcome, resets)
            seen = seen.replace(stdout_spans=output.stdout_spans)
            if self.passes(self.work, seen, text_of(log)):
                return TriedAttempt(seen, outcome, passed=True)
            if not seen.fault and (limit := self._launcher.inherited_limit(seen, end_of(log, 2**11))):
                fault = f"The attempt reached the `{limit}` of farm on {host.name}. Start farm without it."
                seen = seen.replace(fault=fault)
            return TriedAttempt(seen, outcome, passed=False)

    def _report(
        self, workspace: Workspace, access: Access, outcome: ProcessOutcome, resets: tuple[str, ...]
    ) -> Observation:
        log, installed = workspace.log, workspace.installed
        results = read_results(self._setup, workspace.scratch)
        seen = results.observation
        if seen.crash_name and outcome.ending is Ending.EXITED:
            # On Windows, a crash is only an exit code to those outside the process.
            outcome = replace(outcome, ending=Ending.SIGNALLED, exit_code=None, signal=seen.signal)
        openvino = installed.packages.get("openvino")
        fault = (
            self._vanished()
            or self._lost(outcome, workspace)
            or wrong_subject(self._setup, seen.witness, openvino, access.driver_libraries)
            or seen.fault
        )
        upload = partial(self.link.upload, self.work.attempt)
        complete = fault is None and outcome.ending in (Ending.EXITED, Ending.SIGNALLED)
        return seen.replace(
            fault=fault,
            ending=outcome.ending,
            exit_code=outcome.exit_code,
            signal=outcome.signal,
            seconds=outcome.seconds,
            peak_memory=outcome.peak_memory,
            refused=outcome.refused,
            gpu_resets=resets,
            log_middle=upload(middle_of(log)) if middle_of(log).exists() else None,
            log=upload(log),
            artifacts={name: upload(path) for name, path in results.artifacts.items() if complete},
            python=installed.python_version,
            packages=dict(installed.packages),
            sandboxed=self._host.sandboxed,
        )

    def _lost(self, outcome: ProcessOutcome, workspace: Workspace) -> str | None:
        if outcome.disk_filled:
            return full_disk(self.context.settings, self._host)
        if outcome.lost:
            last_words = "" if outcome.started else f": {end_of(workspace.log, 500)}"
            return f"The attempt on {self._host.name} {outcome.lost}{last_words}"
        return None

    def _vanished(self) -> str | None:
        if self._device.exclusive and not is_present(self._device.id):
            return f"{self._device.name} has vanished from {self._host.name}. Run `farm doctor` there."
        return None
