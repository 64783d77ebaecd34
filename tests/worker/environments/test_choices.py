import platform

import pytest

from farm.records.builds import Build, Environment, Wheel
from farm_worker.environments import Unavailable
from farm_worker.environments.choices import choose_python

PRESENT = ["3.8", "3.10", "3.12", "3.13"]


def needing(*minors, python=None):
    names = [f"openvino-2024.1-cp3{m}-cp3{m}-manylinux2014_{platform.machine()}.whl" for m in minors]
    wheels = tuple(Wheel(filename=name) for name in names)
    return Environment(openvino=Build(version="2024.1", wheels=wheels), python=python)


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        (needing(10, 12, 13), "3.12"),
        (needing(8, 9, 10, 11), "3.10"),
        (needing(8, 12, python="3.8"), "3.8"),
        (Environment(), "3.12"),
    ],
)
def test_the_python_is_the_one_asked_for_or_our_own_or_the_newest_with_a_wheel(environment, expected):
    assert choose_python(environment, "3.12", PRESENT) == expected


@pytest.mark.parametrize("environment", [needing(9), needing(12, python="3.8"), needing(9, python="3.9")])
def test_no_other_python_stands_in(environment):
    with pytest.raises(Unavailable):
        choose_python(environment, "3.12", PRESENT)
