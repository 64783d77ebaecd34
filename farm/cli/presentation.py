"""How the user wants a run presented."""

from dataclasses import dataclass
from pathlib import Path

from farm.report.gates import FailOn


@dataclass(frozen=True)
class Presentation:
    json: bool = False
    html: Path | None = None
    fail_on: FailOn | None = None
    detach: bool = False
