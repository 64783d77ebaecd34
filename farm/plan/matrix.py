"""The plan of a plain run: every cell, and each change confirmed."""

from farm.plan.cell_queries import CellQueries, Decision


def plan_matrix(board: CellQueries) -> Decision:
    rows = range(len(board.matrix.rows))
    # Column by column, so that cells which share an environment run together.
    for column in range(len(board.matrix.columns)):
        for row in rows:
            if column not in board.rows[row]:
                board.cell(row, column)
    for row in rows:
        board.confirm(row)
    return board.decide()
