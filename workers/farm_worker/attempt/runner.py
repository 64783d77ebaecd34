"""One attempt, from its work to its observation."""

import re
from collections import Counter
from contextlib import nullcontext
from functools import partial
from threading import Event

import psutil

from farm.records.errors import LabError
from farm.records.hosts import Device, Host
from farm.records.observation import Ending, Observation
from farm.records.protocol import Link, Passes, Work
from farm.records.setup import PrepareRepro
from farm.stopping import check
from farm_worker.attempt.doubts import Doubt, TriedAttempt, disturbance, last_word
from farm_worker.attempt.faults import full_disk, inherited_limit, refusal, wrong_subject
from farm_worker.attempt.harness_request import debrief, has_begun
from farm_worker.attempt.log import Log, end_of
from farm_worker.attempt.scratch import harvest
from farm_worker.attempt.workspace import WorkerContext, Workspace, stage
from farm_worker.devices.access import Access
from farm_worker.devices.cards import is_present
from farm_worker.devices.kernel_log import gpu_resets_since, kernel_log_mark
from farm_worker.devices.providers import access_to
from farm_worker.environments import Installed
from farm_worker.linux.forkserver import ForkServers
from farm_worker.linux.locks import take_turn
from farm_worker.linux.supervision import Limits, ProcessOutcome, SupervisedProcess, supervise

_REFUSED_WRITE = re.compile(r"Read-only file system|Permission denied|resource busy|Can't open \w+ file")
_USABLE_MEMORY = 0.9
"""Of what is free. Taking all of it would make the kernel kill something, perhaps farm."""


def find_device(host: Host, device_id: str) -> Device:
    for device in host.devices:
        if device.id == device_id:
            return device
    raise LabError(f"{host.name} has no device {device_id}. `farm devices` lists those that it has.")


class Attempt:
    def __init__(
        self,
        site: WorkerContext,
        servers: ForkServers,
        link: Link,
        passes: Passes,
        work: Work,
        stop: Event,
        turn: tuple[int, ...] | None = None,
    ) -> None:
        """`turn` is given by a caller that already holds the hardware."""
        self._site, self._servers, self._link, self._work, self._stop = site, servers, link, work, stop
        self._setup = work.setup
        self._device = find_device(site.host, work.device)
        self._fetch = partial(link.fetch, work.attempt)
        self._passes, self._turn = passes, turn
        self._alone = turn is not None

    def observe(self) -> Observation:
        site, setup = self._site, self._setup
        if obstacle := refusal(setup, site.host):
            return Observation(obstacle=obstacle)
        if fault := self._vanished():
            return Observation(fault=fault)
        access = access_to(site.settings, self._device.id, setup.target)
        if self._turn is None:
            site.environments.prefetch((setup.environment, *self._work.upcoming), self._fetch)
        met: Counter[Doubt] = Counter()
        while True:
            with site.environments.use(setup.environment, self._fetch, self._stop) as installed:
                # What a `prepare` script changes is its result, so it always gets files of its own.
                shortcuts = not met and not isinstance(setup.repro, PrepareRepro)
                while (tried := self._try(installed, access, shortcuts=shortcuts)) is None:
                    shortcuts = False
                doubt = Doubt.DAMAGE if self._mend(installed, tried) else disturbance(setup, tried)
            if doubt is None:
                return tried.seen
            met[doubt] += 1
            if final := last_word(doubt, met[doubt], setup, tried, site.host):
                return final
            if doubt is Doubt.MEMORY:
                self._alone = True
                self._servers.retire_idle()

    def _mend(self, installed: Installed, tried: TriedAttempt) -> bool:
        """True if it ran on damaged files. What other cells will build on is checked even if it passed."""
        if tried.passed and not tried.seen.artifacts:
            return False
        return self._site.environments.mend(self._setup.environment, installed, self._fetch, self._stop)

    def _limits(self) -> Limits:
        memory = self._site.memory_share
        if self._alone:
            free = min(memory * self._site.host.slots, psutil.virtual_memory().available)
            memory = int(free * _USABLE_MEMORY)
        return Limits(self._setup.timeout, self._setup.memory or memory)

    def _try(self, installed: Installed, access: Access, *, shortcuts: bool) -> TriedAttempt | None:
        """None if a shortcut may be to blame for how it went: preloading, a fork server or a lent file."""
        site, stop = self._site, self._stop
        with stage(site, self._work, installed, access, self._fetch, stop, shortcuts=shortcuts) as staged:
            log = staged.scratch.with_name("log")
            turn = take_turn(
                site.settings.cache / "locks", self._device, site.host.slots, alone=self._alone, stop=stop
            )
            with turn if self._turn is None else nullcontext(self._turn) as inherited, Log(log) as output:
                mark = kernel_log_mark() if self._device.exclusive else None
                outcome = self._run(staged, inherited, output)
                resets = () if mark is None else tuple(gpu_resets_since(mark, access.pci))
            if outcome is None:
                return None
            if staged.lent and outcome.exit_code != 0 and _REFUSED_WRITE.search(end_of(log, 2**16)):
                return None
            check(stop)
            seen = self._report(staged, access, outcome, resets)
            if self._passes(self._work, seen, log.read_bytes().decode(errors="replace")):
                return TriedAttempt(seen, outcome, passed=True)
            fault = seen.fault or inherited_limit(site.host, seen, end_of(log, 2**11))
            return TriedAttempt(seen.model_copy(update={"fault": fault}), outcome, passed=False)

    def _run(self, staged: Workspace, inherited: tuple[int, ...], log: Log) -> ProcessOutcome | None:
        with self._servers.server_for(self._work, staged, self._fetch, self._stop) as server:
            if server:
                return server.run(staged, inherited, self._limits(), log, self._stop)
        with SupervisedProcess(staged.scratch) as kept:
            kept.spawn(self._site.sandbox(staged.view()), staged.installed.python, inherited)
            kept.order({"args": staged.command, "env": staged.variables, "cwd": str(staged.launch.cwd)})
            outcome = supervise(kept, self._limits(), log, self._stop)
        harvest(staged.scratch)
        return None if staged.preloaded and not has_begun(staged.scratch) else outcome

    def _report(
        self, staged: Workspace, access: Access, outcome: ProcessOutcome, resets: tuple[str, ...]
    ) -> Observation:
        log, installed = staged.scratch.with_name("log"), staged.installed
        debriefing = debrief(self._setup, staged.scratch)
        seen = debriefing.observation
        driver = str(access.driver_library) if access.driver_library else None
        fault = (
            self._vanished()
            or self._lost(outcome, staged)
            or wrong_subject(self._setup, seen.witness, installed.packages.get("openvino"), driver)
            or seen.fault
        )
        upload = partial(self._link.upload, self._work.attempt)
        complete = fault is None and outcome.ending in (Ending.EXITED, Ending.SIGNALLED)
        return seen.model_copy(
            update={
                "fault": fault,
                "ending": outcome.ending,
                "exit_code": outcome.exit_code,
                "signal": outcome.signal,
                "seconds": outcome.seconds,
                "peak_memory": outcome.peak_memory,
                "refused": staged.refused,
                "gpu_resets": resets,
                "log": upload(log),
                "artifacts": {name: upload(path) for name, path in debriefing.artifacts.items() if complete},
                "python": installed.python_version,
                "packages": dict(installed.packages),
                "sandboxed": self._site.host.sandboxed,
            }
        )

    def _lost(self, outcome: ProcessOutcome, staged: Workspace) -> str | None:
        host = self._site.host.name
        if outcome.disk_filled:
            return full_disk(self._site.settings, self._site.host)
        if outcome.lost:
            last_words = "" if outcome.started else f": {end_of(staged.scratch.with_name('log'), 500)}"
            return f"The attempt on {host} {outcome.lost}{last_words}"
        return None

    def _vanished(self) -> str | None:
        if self._device.exclusive and not is_present(self._device.id):
            return f"{self._device.name} has vanished from {self._site.host.name}. Run `farm doctor` there."
        return None
