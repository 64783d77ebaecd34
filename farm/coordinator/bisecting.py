"""The builds that a bisect may choose from, beyond those that its job names."""

from contextlib import suppress

from packaging.version import Version

from farm.job.freeze.catalogue import Catalogue
from farm.plan.bisect.branches import line_of, with_next_releases, with_nightlies
from farm.records.builds import Build
from farm.records.errors import InputError, LabError
from farm.records.matrix import Matrix
from farm.records.runs import BisectGoal


def widen(catalogue: Catalogue, matrix: Matrix, goal: BisectGoal) -> Matrix:
    if goal.nightly and matrix.across != "openvino":
        raise InputError(
            f"--nightly narrows along OpenVINO's versions, but this job's columns are {matrix.across}. "
            "Leave it out, or write `across: openvino` in the job."
        )
    if not line_of(matrix, nightly=False):
        return with_next_releases(matrix)
    if line_of(matrix, nightly=True):
        # The job's own nightlies may have come from the package index, and need no other.
        with suppress(LabError):
            return with_nightlies(matrix, _nightlies(catalogue), to_newest=goal.nightly)
        return matrix
    return with_nightlies(matrix, _nightlies(catalogue), to_newest=True) if goal.nightly else matrix


def _nightlies(catalogue: Catalogue) -> list[Build]:
    """The nightly index keeps only recent ones. For older releases the package index has a few dev builds."""
    builds = list(catalogue.nightlies())
    covered = {Version(build.version).release for build in builds}
    with suppress(LabError):
        builds += [
            build
            for build in catalogue.previews()
            if (version := Version(build.version)).is_devrelease and version.release not in covered
        ]
    return sorted(builds, key=lambda build: Version(build.version))
