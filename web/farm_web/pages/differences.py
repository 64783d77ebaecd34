"""What differed between the two sides of a change. Pure."""

from dataclasses import dataclass

from farm.records.report import CellDetail


@dataclass(frozen=True, slots=True)
class Circumstance:
    what: str
    before: str | None
    after: str | None

    @property
    def same(self) -> bool:
        return self.before == self.after


def differences(before: CellDetail, after: CellDetail) -> list[Circumstance]:
    """What stayed the same is included, since that rules a cause out."""
    old, new = _circumstances(before), _circumstances(after)
    return [Circumstance(what, old.get(what), new.get(what)) for what in old | new]


def _circumstances(detail: CellDetail) -> dict[str, str]:
    found = {"OpenVINO build": detail.cell.build}
    if detail.setup and (driver := detail.setup.target.driver):
        found["driver"] = f"{driver.name} ({driver.version})"
        found["driver's libraries"] = driver.fingerprint[:12]
    attempt = detail.telling
    if attempt and (host := attempt.host):
        found |= {"host": host.name, "kernel": host.kernel, "instruction set": host.isa}
    if attempt and (seen := attempt.observation):
        found["Python"] = seen.python
        found |= {f"package {name}": version for name, version in seen.packages.items()}
    return {what: value for what, value in found.items() if value}
