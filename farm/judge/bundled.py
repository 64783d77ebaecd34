"""Whether a repro used another OpenVINO than its cell's, such as the copy inside onnxruntime-openvino."""

import re

from farm.records.matrix import Criteria
from farm.records.observation import LoadedLibrary, Observation
from farm.records.reasons import Code
from farm.records.setup import Setup
from farm.records.verdicts import Finding, untestable

_INSTALLED_IN = re.compile(r"/(?:site|dist)-packages/([A-Za-z0-9_]+)")


def other_openvino(setup: Setup, criteria: Criteria, observation: Observation) -> Finding | None:
    """Its result counts only if the cell names no OpenVINO, or the columns are versions of that package."""
    build = setup.environment.openvino
    if build is None:
        return None
    for library in _not_the_wheels(observation):
        version, package = library.build.partition("-")[0], _package_of(library, observation)
        if build.position.is_release and version == build.version:
            continue
        if package is None:
            return untestable(Code.OTHER_OPENVINO, version=version, path=library.path)
        if package != criteria.across_package:
            return untestable(
                Code.BUNDLED_OPENVINO, package=package, release=observation.packages[package], version=version
            )
    return None


def build_used(observation: Observation) -> str | None:
    """The build string of the OpenVINO that did the work."""
    return next((library.build for library in _not_the_wheels(observation)), observation.witness.build)


def _not_the_wheels(observation: Observation) -> list[LoadedLibrary]:
    return [library for library in observation.witness.libraries if _folder_of(library) != "openvino"]


def _folder_of(library: LoadedLibrary) -> str | None:
    folders = _INSTALLED_IN.findall(library.path)
    return folders[-1].lower().replace("_", "-") if folders else None


def _package_of(library: LoadedLibrary, observation: Observation) -> str | None:
    """A package's folder is its name or a part of it: onnxruntime-openvino installs `onnxruntime`."""
    folder = _folder_of(library)
    names = [name for name in observation.packages if folder and f"-{folder}-" in f"-{name}-"]
    return min(names, key=lambda name: ("openvino" not in name, len(name)), default=None)
