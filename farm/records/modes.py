"""Whether a device is hardware or only stands in for it, and what it can do as a result."""

from enum import StrEnum
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field, PlainSerializer, computed_field

from farm.records.base import Record


class Mode(StrEnum):
    PHYSICAL = "physical"
    """The CPU too."""
    EMULATED = "emulated"
    """Its kernels run on the CPU."""
    VIRTUAL = "virtual"
    """It only compiles."""

    @property
    def runs_kernels(self) -> bool:
        return self is not Mode.VIRTUAL

    @property
    def can_be_timed(self) -> bool:
        """Its speed and memory use are those of the hardware."""
        return self is Mode.PHYSICAL

    @property
    def exclusive(self) -> bool:
        """A GPU or NPU of this mode takes one cell at a time."""
        return self is Mode.PHYSICAL


def _from_flag(value: object) -> object:
    return (Mode.VIRTUAL if value else Mode.PHYSICAL) if isinstance(value, bool) else value


def _to_flag(mode: Mode) -> bool | str:
    return {Mode.PHYSICAL: False, Mode.VIRTUAL: True}.get(mode, mode.value)


_ModeOrFlag = Annotated[
    Mode, Field(validation_alias=AliasChoices("mode", "virtual")), BeforeValidator(_from_flag)
]
StoredMode = Annotated[_ModeOrFlag, Field(serialization_alias="virtual"), PlainSerializer(_to_flag)]
"""Written as the flag `virtual` of release 0.1.0, because stored keys are hashes of this JSON."""


class ShownMode(Record):
    """The two fields that tell a device's mode in the public JSON."""

    mode: _ModeOrFlag = Mode.PHYSICAL

    @computed_field  # type: ignore[prop-decorator]
    @property
    def virtual(self) -> bool:
        return self.mode is not Mode.PHYSICAL
