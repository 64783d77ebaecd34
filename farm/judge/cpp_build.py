"""Whether a command failed because its C or C++ program could not be built."""

import re

from farm.judge.failures import one_line
from farm.records.observation import Observation
from farm.records.reasons import Code
from farm.records.verdicts import Finding, untestable

_TAIL = 200_000
_NO_HEADERS = re.compile(r'configuration file provided by "OpenVINO"|openvino/openvino\.hp?p?: No such file')
# The errors of the GPU's kernel compiler name no such file.
_BUILD_ERROR = re.compile(
    r"^\S+\.(?:c|cc|cpp|cxx|h|hh|hpp|tcc):\d+(?::\d+)?: (?:fatal )?error: .*"
    r"|undefined reference to .*|\bld: cannot find .*"
    r"|^(?:collect2|cc1plus|[cg]\+\+|gcc): (?:fatal )?error: .*"
    r"|^CMake Error.*(?:\n  .*)?",
    re.MULTILINE,
)


def failed_build(observation: Observation, log: str) -> Finding | None:
    """For a repro that exited with an error. If OpenVINO raised one, some program was built and ran."""
    raised = observation.raised
    if raised and raised.type != "CalledProcessError":
        return None
    error = _BUILD_ERROR.search(log[-_TAIL:])
    if error is None:
        return None
    if _NO_HEADERS.search(log[-_TAIL:]):
        return untestable(Code.NO_HEADERS)
    # The folder of the source file is another for each attempt.
    return untestable(Code.NOT_BUILT, message=one_line(re.sub(r"^/\S*/", "", error[0])))
