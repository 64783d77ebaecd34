"""What a submission means today, on this farm. It needs no database, so a dry run opens none."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from farm.job.freeze.catalogue import Catalogue
from farm.job.freeze.commits import freeze_commits
from farm.job.freeze.matrix import freeze
from farm.job.freeze.targets import may_use_windows, words_of
from farm.judge.log_patterns import KNOWN_LINES, parse_known_lines
from farm.packages.catalogue import IndexCatalogue
from farm.plan.bisect.branches import line_of, with_next_releases, with_nightlies
from farm.records.builds import Build, oldest_first
from farm.records.errors import InputError, LabError
from farm.records.hosts import Host
from farm.records.job import Job
from farm.records.matrix import Matrix
from farm.records.runs import BisectGoal, MatrixGoal
from farm.records.submission import Preview, Submission


@dataclass(frozen=True)
class Freezer:
    home: Path
    catalogue: IndexCatalogue
    hosts: Callable[[Collection[str] | None], Sequence[Host]]
    """As `Fleet.hosts`."""

    def matrix(self, submission: Submission, *, lenient: bool = False) -> Matrix:
        job, goal = submission.job, submission.goal
        if not isinstance(goal, MatrixGoal | BisectGoal):
            raise InputError(f"a {goal.kind} run cannot be submitted. `farm {goal.kind}` starts one.")
        hosts = self.hosts(words_of(job))
        catalogue = catalogue_for(job, self.catalogue)
        if isinstance(goal, MatrixGoal):
            matrix = freeze(job, catalogue, hosts, lenient=lenient)
        elif goal.commits:
            matrix = freeze_commits(job, goal.commits, catalogue, hosts, lenient=lenient)
        else:
            matrix = widen(catalogue, freeze(job, catalogue, hosts, bisect=True, lenient=lenient), goal)
        path = self.home / KNOWN_LINES
        if not path.exists():
            return matrix
        lines = parse_known_lines(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
        return matrix.replace(criteria=matrix.criteria.replace(lines=lines))

    def searchable(self, job: Job, across: str) -> Matrix:
        """With every column that a bisect along this axis could try today."""
        catalogue, hosts = catalogue_for(job, self.catalogue), self.hosts(words_of(job))
        return freeze(job.replace(across=across), catalogue, hosts, bisect=True)

    def preview(self, submission: Submission) -> Preview:
        matrix = self.matrix(submission, lenient=True)
        absent = {row.setup.target.title for row in matrix.rows if not row.setup.target.host_kind}
        return Preview(
            job=submission.job.name,
            across=matrix.across,
            columns=tuple(column.label for column in matrix.columns),
            rows=tuple(row.axes for row in matrix.rows),
            files={name: file.size for name, file in submission.job.files.items()},
            warnings=(*self.catalogue.warnings, *(f"This farm has no {name}." for name in sorted(absent))),
        )


def catalogue_for(job: Job, catalogue: IndexCatalogue) -> IndexCatalogue:
    return catalogue.with_windows() if may_use_windows(job) else catalogue


def widen(catalogue: Catalogue, matrix: Matrix, goal: BisectGoal) -> Matrix:
    """Adds the builds that a bisect may choose from, beyond those that its job names."""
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
    covered = {build.position.release for build in builds}
    with suppress(LabError):
        builds += [
            build
            for build in catalogue.previews()
            if build.position.is_development and build.position.release not in covered
        ]
    return oldest_first(builds)
