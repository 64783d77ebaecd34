"""Runs the controls and a known bug on each device, through the same worker as a job. Nothing is stored."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from farm.judge.attempt_verdict import passes
from farm.packages.catalogue import IndexCatalogue
from farm.records.builds import Build, Environment
from farm.records.errors import LabError
from farm.records.files import describe_file
from farm.records.hosts import Device, Host, Platform, Target
from farm.records.messages import Checked
from farm.records.settings import Settings
from farm.records.setup import ControlRepro, Layer, ScriptRepro, Setup
from farm.selftest.checks import finding_of
from farm.selftest.known_bugs import OLD_RELEASE, known_bug
from farm.selftest.record import DeviceTrial
from farm_worker import Checker

_SECONDS = 180


def try_devices(settings: Settings, host: Host, devices: Sequence[Device]) -> Iterator[DeviceTrial]:
    catalogue = IndexCatalogue(settings)
    if any(Platform.LINUX not in device.platforms for device in devices):
        catalogue = catalogue.with_windows()
    if not (releases := catalogue.releases()):
        raise LabError("The package index lists no release of OpenVINO. Check your pip or uv settings.")
    old = next((build for build in releases if build.version == OLD_RELEASE), None)
    pairs = [(one.id, target) for one in devices for target in host.targets(one, one.platforms[0])]
    trier, pool = _Trier(Checker(settings, host, passes), releases[-1], old), ThreadPoolExecutor(host.slots)
    try:
        yield from pool.map(lambda pair: trier.trial(*pair), pairs)
    finally:
        trier.checker.close()
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class _Trier:
    checker: Checker
    newest: Build
    old: Build | None

    def trial(self, device: str, target: Target) -> DeviceTrial:
        # No old release has the compiler of a virtual NPU.
        old = self.old if target.platform is Platform.LINUX else None
        controls = [self._controls(device, target, self.newest)]
        if old and not finding_of(controls[0]).verdict.good:
            controls.append(self._controls(device, target, old))
        shown = None
        if old and finding_of(controls[-1]).verdict.good and (bug := known_bug(target)):
            setup = Setup(
                repro=ScriptRepro(script=bug.script.name),
                environment=Environment(openvino=old),
                target=target,
                files={bug.script.name: describe_file(bug.script)},
                timeout=_SECONDS,
            )
            shown = self.checker.check(device, setup, [bug.script])
        return DeviceTrial(device=device, target=target, controls=tuple(controls), bug=shown)

    def _controls(self, device: str, target: Target, build: Build) -> Checked:
        environment = Environment(openvino=build, platform=target.platform)
        repro = ControlRepro(layers=tuple(Layer))
        return self.checker.check(
            device, Setup(repro=repro, environment=environment, target=target, timeout=_SECONDS)
        )
