import pytest

from farm.packages.errors import installer_error, redact
from farm.records.errors import LabError


@pytest.mark.parametrize(
    "output",
    [
        "error: Failed to extract archive\n  cause: No space left on device (os error 28)",
        "error: No solution found\n  hint: Packages were unavailable because the network was disabled.",
        "error: something that uv has never said before",
        "",
    ],
)
def test_a_full_disk_or_an_unknown_failure_excuses_no_cell(output):
    assert type(installer_error(output)) is LabError


def test_messages_lose_passwords_and_signatures():
    assert redact("at https://me:p@ss@host/a.whl?token=x (why?)") == "at https://host/a.whl (why?)"
