"""Why there is no environment: the packages' fault, or the lab's."""

import re

from farm.records.errors import FarmError, LabError


class Unavailable(FarmError):
    """This environment cannot exist here, and trying again would change nothing."""


class LacksWheels(Unavailable):
    """uv found no solution, and met packages that are published only as source."""

    def __init__(self, cause: str, requirements: list[str]) -> None:
        super().__init__(cause)
        self.requirements = requirements
        """Each of those packages, with its versions if uv names them. The likeliest to help comes first."""


_LONGEST_QUOTE = 1500
# uv reports a lab fault under the same headings as a bad package, so these are looked for first.
_LAB_FAULT = re.compile(
    r"os error \d+|error sending request|error decoding response|error reading a body|timed out"
    r"|network timeout|network was disabled|network connectivity is disabled|could not be queried"
    r"|server error \(|\b(401 Unauthorized|403 Forbidden|407 Proxy|408 Request|429 Too Many)",
    re.IGNORECASE,
)
_PACKAGE_FAULT = re.compile(
    r"No solution found|\b(404 Not Found|410 Gone)|hash mismatch|failed to (extract|unzip)|invalid zip"
    r"|wheel is invalid|invalid package format|failed to read from zip|parse metadata|bad (crc|uncompressed)"
    r"|building source distributions.* disabled|URL dependencies must be|does not match (the )?filename"
    r"|metadata (name|version) .* does not match|requires Python",
    re.IGNORECASE,
)
_INCOMPLETE_WHEEL = re.compile(r"\.dist-info/(WHEEL|RECORD)`: No such file")


def installer_error(output: str) -> FarmError:
    """What a failure of uv means. An unknown one counts as a lab fault, so the attempt is retried."""
    start = re.search(r"^\s*(error:|×)", output, re.MULTILINE)
    said = " ".join(redact(output[start.end() if start else 0 :]).split())
    # Warnings count here: a solution may be lacking only because an index was skipped.
    refused = _PACKAGE_FAULT.search(said) and not _LAB_FAULT.search(" ".join(output.split()))
    # The resolver gives its conclusion last.
    half = _LONGEST_QUOTE // 2
    quote = said if len(said) <= _LONGEST_QUOTE else f"{said[:half]} … {said[-half:]}"
    if not (refused or _INCOMPLETE_WHEEL.search(said)):
        return LabError(f"Installing packages failed: {quote or 'uv was killed'}")
    cause = f"The packages cannot be installed: {quote}"
    return LacksWheels(cause, lacking) if (lacking := _without_wheels(said)) else Unavailable(cause)


def _without_wheels(said: str) -> list[str]:
    """uv explains old versions before new ones, so the package that it names last blocks the newest."""
    found = []
    for name in reversed(re.findall(r"Wheels are required for `([\w.-]+)`", said)):
        versions = re.findall(rf"(?<![\w.-]){re.escape(name)}([<>=][\w.,<>=!+]*) has no usable", said)
        found += [name + each for each in reversed(versions or [""])]
    return list(dict.fromkeys(found))


def redact(text: str) -> str:
    """Without the passwords and signed queries of its URLs."""
    return re.sub(r"(?<=\S)\?[\w.-]+=[^\s)`'\"]*", "", re.sub(r"://[^/\s]*@", "://", text))
