"""The plan of a plain run: every cell, and each change confirmed."""

from farm.plan.cell_queries import CellQueries, Decision


def plan_matrix(queries: CellQueries) -> Decision:
    rows = range(len(queries.matrix.rows))
    # Column by column, so that cells which share an environment run together.
    for column in range(len(queries.matrix.columns)):
        for row in rows:
            if column not in queries.rows[row]:
                queries.cell(row, column)
    for row in rows:
        queries.confirm(row)
    return queries.decide()
