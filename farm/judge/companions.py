"""Failures that come from a GenAI or tokenizers which was made for another build of OpenVINO."""

import re

from farm.judge.untestable import last_words_of
from farm.records.companions import COMPANIONS, is_made_for
from farm.records.observation import Observation
from farm.records.reasons import Code
from farm.records.verdicts import Finding, untestable

_CANNOT_LINK = re.compile(
    r"openvino_(genai|tokenizers)[^\n]{0,300}"
    r"(?:undefined symbol|libopenvino\.so[.\d]*: cannot open shared|version `[^']+' not found)"
    r"|(?:undefined symbol|libopenvino\.so[.\d]*: cannot open shared)[^\n]{0,300}openvino_(genai|tokenizers)"
)


def mismatched_companion(observation: Observation, failure: Finding, log: str) -> Finding | None:
    packages = observation.packages
    openvino = packages.get("openvino")
    names = [
        one for one in COMPANIONS if one in packages and openvino and not is_made_for(packages[one], openvino)
    ]
    if unlinked := _CANNOT_LINK.search(last_words_of(observation, log)):
        names.insert(0, f"openvino-{unlinked[1] or unlinked[2]}")
    if not names:
        return None
    package = f"{names[0]} {packages.get(names[0], '')}".strip()
    return untestable(Code.COMPANION_MISMATCH, package=package, message=failure.message)
