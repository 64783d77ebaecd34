import pytest

from farm.packages.errors import LacksWheels, installer_error, redact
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
def test_a_full_disk_or_an_unknown_failure_makes_no_cell_untestable(output):
    assert type(installer_error(output)) is LabError


def test_messages_lose_passwords_and_signatures():
    assert redact("at https://me:p@ss@host/a.whl?token=x (why?)") == "at https://host/a.whl (why?)"


def test_packages_without_wheels_are_found_anywhere_in_a_long_message():
    error = installer_error(
        "error: No solution found when resolving dependencies\n"
        + "And because a==1 depends on b==1, we can conclude that a==1 cannot be used.\n" * 100
        + "Because old==1.3 has no usable wheels and\n  new-one>=2,<=3 has no usable wheels,"
        + " it is unsatisfiable.\n"
        + "".join(f"hint: Wheels are required for `{name}` because\n" for name in ("any", "old", "new-one"))
    )
    assert isinstance(error, LacksWheels) and error.requirements == ["new-one>=2,<=3", "old==1.3", "any"]
    assert "No solution found" in error.cause and "unsatisfiable" in error.cause and len(error.cause) < 1600
