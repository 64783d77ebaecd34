"""The plan of one night: the new build against the last one that each row was tested on."""

from farm.plan.bisect.row import RowSearch
from farm.plan.cell_queries import CellQueries, Decision
from farm.records.runs import NightlyGoal


def plan_night(queries: CellQueries, goal: NightlyGoal) -> Decision:
    steps = {}
    for row, since in enumerate(goal.since):
        line = range(since, len(queries.matrix.columns))
        # Whoever watches a job wants to hear of any new failure, not only of the one that it was written for.
        search = RowSearch(queries, row, only_the_bug=False)
        if search.narrow(line):
            tested = [column for column, finding in search.findings(line).items() if finding.conclusive]
            if tested and tested[0] != since:
                # The old build can no longer run, so this one is held against the result that was stored.
                search.repeat(tested[0])
        steps[row] = search.to_report(search.steps(line))
    return queries.decide(steps)
