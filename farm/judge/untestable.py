"""Reasons why an attempt says nothing about the bug, whether it failed or not."""

import re

from farm.judge.build_lacks import build_lacks
from farm.judge.causes import is_build_failure
from farm.judge.cpp_build import failed_build
from farm.records.hosts import DeviceKind
from farm.records.observation import Ending, Observation, Raised, Stage
from farm.records.reasons import Code
from farm.records.setup import Cache, CommandRepro, Setup
from farm.records.verdicts import Finding, Kind, untestable

_TAIL = 20_000
_LAST_LINES = 3
_COMMAND_NOT_FOUND = 127

_NO_SUCH_NAME = re.compile(
    r"No module named 'openvino[\w.]*'|cannot import name '\w+' from 'openvino[\w.]*'"
    r"|module 'openvino[\w.]*' has no attribute '\w+'"
)
# An ImportError ends in the module's path, which differs for each environment.
_MODULES_PATH = re.compile(r"(cannot import name .*?) \((?:/|[A-Za-z]:\\).*")
# The exception that failed a test: in pytest's traceback, in its summary, and before unittest's ruler.
_TEST_FAILURE = re.compile(
    r"^E  .*|^(?:ERROR|FAILED) \S+\.py\S* - .*|^\w+Error: .*(?=\n+(?:-{70}|={70})$)", re.MULTILINE
)
_OF_AN_ACCELERATOR = re.compile(r"\[[GN]PU\]|intel_[gn]pu|^libig[cd]")
_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|Network is unreachable"
    r"|Could not resolve host|Max retries exceeded with url|LocalEntryNotFoundError|urlopen error"
    r"|couldn't connect to 'https?:|Failed to resolve '"
)
_NO_FILE = re.compile(
    r"No such file or directory|Could not open the file|Model file .* cannot be opened"
    r"|must be existing file/directory"
)
_NO_DISK = re.compile(r"No space left on device|Disk quota exceeded")
_BAD_DISK = re.compile(r"\[Errno 5\] Input/output error|Stale file handle")
_EXHAUSTED = re.compile(
    r"Too many open files|can't start new thread|[Cc]annot fork|Resource temporarily unavailable"
    r"|pthread_create (?:has )?failed|Thread creation failed"
)
# OpenBLAS prints this, goes on with advice, and then interrupts its own process.
_NO_BLAS_THREADS = "blas_thread_init: pthread_create failed"
# Under a terabyte, some host has that much. A larger size, or none, more likely comes from a wrong shape.
_REFUSED_MEMORY = re.compile(
    r"^MemoryError:?\s*$|Cannot allocate memory$|Unable to allocate [\d.]+ [KMG]iB"
    r"|(?:Failed|you tried) to allocate \d{1,12} bytes"
)


def lab_fault(observation: Observation, log: str) -> Code | None:
    last_words = last_words_of(observation, log)
    if _NO_DISK.search(last_words):
        return Code.DISK_FULL
    return Code.DISK_FAILED if _BAD_DISK.search(last_words) else None


def exhausted(observation: Observation, failure: Finding, log: str) -> bool:
    """The host's limits on processes and open files differ between hosts, and other programs use them up."""
    if failure.kind not in (Kind.EXCEPTION, Kind.EXIT, Kind.CRASH, Kind.FALLBACK):
        return False
    last_words = f"{last_words_of(observation, log)}\n{failure.message}"
    return bool(_EXHAUSTED.search(last_words)) or _NO_BLAS_THREADS in log[-_TAIL:]


def lacks_memory(setup: Setup, observation: Observation) -> bool:
    """Whether it met the end of the host's memory, and not a limit that the job set."""
    if setup.memory is not None:
        return False
    raised = observation.raised
    refused = raised is not None and _REFUSED_MEMORY.search(f"{raised.type}: {raised.message}".strip())
    return observation.ending is Ending.MEMORY or bool(refused)


def lacking(setup: Setup, observation: Observation, failure: Finding, log: str) -> Finding | None:
    """What the repro needs and this build, or the job, does not supply."""
    if failure.kind not in (Kind.EXCEPTION, Kind.EXIT):
        return None
    if observation.raised and (code := _lacking_name(observation.raised)):
        return untestable(code, message=_MODULES_PATH.sub(r"\1", failure.message or ""))
    if setup.traits.own_program and (unbuilt := failed_build(observation, log)):
        return unbuilt
    last_words = last_words_of(observation, log)
    if not observation.raised and (name := _NO_SUCH_NAME.search(_fatal_errors(observation, log))):
        return untestable(Code.LACKS_NAME, message=name[0])
    if lack := build_lacks(setup, observation, last_words, log[-_TAIL:]):
        return lack
    if _NO_NETWORK.search(last_words):
        return untestable(Code.DOWNLOAD_FAILED if setup.network else Code.NO_NETWORK, message=failure.message)
    if observation.exit_code == _COMMAND_NOT_FOUND and setup.traits.shell:
        return untestable(Code.NO_COMMAND, message=failure.message)
    if _NO_FILE.search(observation.raised.message if observation.raised else failure.message or ""):
        return untestable(Code.NO_FILE, message=failure.message)
    return None


def not_as_asked(setup: Setup, observation: Observation, failure: Finding | None, log: str) -> Finding | None:
    """How what ran differs from what the cell stands for."""
    witness = observation.witness
    if setup.precision and witness.precision not in (None, "dynamic", setup.precision):
        return untestable(Code.OTHER_PRECISION, asked=setup.precision, used=witness.precision)
    if setup.target.kind is DeviceKind.CPU:
        return None
    if witness.touched:
        on_cpu = witness.devices and all("CPU" in device for device in witness.devices)
        return untestable(Code.RAN_ON_CPU) if on_cpu else None
    if not setup.traits.own_program or (failure and failure.kind is Kind.FALLBACK):
        return None
    if witness.used_xpu or (failure and _failed_in_the_plugin(observation)):
        return None
    if witness.has_xpu and not (witness.version or witness.libraries):
        ending = failure.message if failure else "no error"
        return untestable(Code.XPU_UNUSED, device=setup.target.device, message=ending)
    if can_be_witnessed(setup, observation):
        if failure and setup.own_device:
            return None  # The job asks about the whole repro, not about this device.
        if failure:
            return untestable(Code.FAILED_BEFORE_DEVICE, device=setup.target.device, message=failure.message)
        return untestable(Code.DEVICE_UNUSED, device=setup.target.device)
    if not setup.target.mode.runs_kernels and not (failure and _failed_to_compile(log)):
        return untestable(Code.CANNOT_STOP)
    return None


def never_applied(setup: Setup, observation: Observation) -> Finding | None:
    """A setting that cannot have reached the repro: farm imposes them on compiles that it sees."""
    repro = setup.repro
    if observation.witness.touched or not setup.traits.own_program:
        return None
    if setup.cache is not Cache.OFF:
        return untestable(Code.CACHE_UNAPPLIED, cache=setup.cache)
    if setup.config:
        return untestable(Code.CONFIG_UNAPPLIED)
    if not setup.precision or (isinstance(repro, CommandRepro) and "{precision}" in repro.command):
        return None
    return untestable(Code.PRECISION_UNAPPLIED, precision=setup.precision)


def can_be_witnessed(setup: Setup, observation: Observation) -> bool:
    if observation.witness.used_xpu:
        return True
    if setup.traits.shell:
        return bool(observation.witness.version or observation.witness.libraries)
    return setup.environment.openvino is not None


def _lacking_name(raised: Raised) -> Code | None:
    if raised.type in ("SyntaxError", "IndentationError", "TabError"):
        return Code.SYNTAX_ERROR
    if raised.stage is Stage.BUILD and not raised.owner:
        return Code.FAILS_IN_TORCH
    if raised.type not in ("ImportError", "ModuleNotFoundError", "AttributeError"):
        return None
    if raised.owner.partition(".")[0] == "openvino":
        return Code.LACKS_NAME
    return None if raised.type == "AttributeError" else Code.IMPORT_FAILED


def _failed_in_the_plugin(observation: Observation) -> bool:
    """A call such as `query_model` reaches the device without compiling anything for it."""
    where = observation.raised.message if observation.raised else observation.crash_library or ""
    return observation.witness.device_name is not None and _OF_AN_ACCELERATOR.search(where) is not None


def _failed_to_compile(log: str) -> bool:
    tail = log[-_TAIL:]
    return is_build_failure(tail) or "src/plugins/intel_gpu/src/plugin/program" in tail


def _fatal_errors(observation: Observation, log: str) -> str:
    """A repro that ran a model has got over any import error that it printed, unless it ended on one."""
    own = last_words_of(observation, log)
    if observation.witness.inferences:
        own = own.rstrip().rpartition("\n")[2]
    return "\n".join([*_TEST_FAILURE.findall(log[-_TAIL:]), own])


def last_words_of(observation: Observation, log: str) -> str:
    if raised := observation.raised:
        return "\n".join((raised.type, raised.message, *raised.causes))
    # No further back: the repro may have got over an earlier error.
    lines = [line for line in log[-_TAIL:].splitlines() if line.strip()]
    return "\n".join(lines[-_LAST_LINES:])
