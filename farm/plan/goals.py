"""Which plan serves which goal."""

from collections.abc import Mapping

from farm.plan.bisect import plan_bisect
from farm.plan.board import Board, Decision
from farm.plan.ledger import Evidence
from farm.plan.matrix import plan_matrix
from farm.plan.nightly import plan_night
from farm.plan.reduction import plan_reduction
from farm.plan.workarounds import plan_workarounds
from farm.records.matrix import Matrix
from farm.records.runs import BisectGoal, Goal, MatrixGoal, NightlyGoal
from farm.records.triage import ReduceGoal, WorkaroundsGoal


def plan(goal: Goal, matrix: Matrix, known: Mapping[str, Evidence]) -> Decision:
    board = Board(matrix, known)
    match goal:
        case MatrixGoal():
            return plan_matrix(board)
        case BisectGoal():
            return plan_bisect(board, goal)
        case NightlyGoal():
            return plan_night(board, goal)
        case WorkaroundsGoal():
            return plan_workarounds(board, goal)
        case ReduceGoal():
            return plan_reduction(board, goal)
