"""The limits of a host are no bug of OpenVINO."""

import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.matrix import Bug, Criteria
from farm.records.observation import Ending
from tests.support.records import a_setup, raising, seen


def verdict(observation, log="", bug=None, **setup):
    return judge_attempt(a_setup(**setup), Criteria(bug=bug), observation, log).verdict


@pytest.mark.parametrize(
    "observation",
    [
        seen(ending=Ending.MEMORY),
        raising("", "MemoryError"),
        raising("Unable to allocate 37.3 GiB for an array with shape (100000, 100000)", "MemoryError"),
        raising("Failed to allocate 40000000000 bytes of memory"),
    ],
)
def test_too_little_memory_fails_a_cell_only_if_the_job_set_a_limit(observation):
    assert (verdict(observation), verdict(observation, memory=2**30)) == ("untestable", "fail")


def test_a_failure_that_the_sandbox_may_have_caused_is_untestable():
    refused = "The sandbox refused a socket."
    assert verdict(seen(exit_code=1, refused=refused)) == "untestable"
    assert verdict(seen(refused=refused)) == "pass"


def test_asking_for_more_memory_than_any_host_has_is_a_bug():
    assert verdict(raising("Failed to allocate 18446744073709551612 bytes of memory")) == "fail"


@pytest.mark.parametrize(
    ("observation", "text"),
    [
        (raising("[Errno 24] Too many open files", "OSError"), "Too many open files"),
        (raising("can't start new thread"), "can't start new thread"),
        (seen(exit_code=2), "sh: 1: Cannot fork"),
        (seen(ending=Ending.SIGNALLED, signal="SIGABRT"), "what():  pthread_create has failed"),
    ],
)
def test_running_out_of_processes_or_files_is_the_labs_fault_unless_it_is_the_bug(observation, text):
    assert verdict(observation, text) == "error"
    assert verdict(observation, text, Bug(pattern=text)) == "fail"
