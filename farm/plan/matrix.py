"""The plan of a plain run: every cell, and each change confirmed."""

from farm.judge.changes import steps_along
from farm.plan.cell_queries import CellQueries, Decision
from farm.plan.confirmation import confirm, to_report


def plan_matrix(queries: CellQueries) -> Decision:
    rows = range(len(queries.matrix.rows))
    # Column by column, so that cells which share an environment run together.
    for column in range(len(queries.matrix.columns)):
        for row in rows:
            if column not in queries.rows[row]:
                queries.cell(row, column)
    for row in rows:
        for step in steps_along(queries.rows[row]):
            confirm(queries, row, step)
    return queries.decide({row: to_report(queries, row, steps_along(queries.rows[row])) for row in rows})
