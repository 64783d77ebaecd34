"""Plays a plan to its end against an imagined world, with no store and no process."""

from farm.judge.attempt_verdict import judge_attempt
from farm.judge.changes import CONFIRMATIONS
from farm.plan.goals import plan
from farm.plan.requests import Evidence
from farm.records.runs import MatrixGoal

MATRIX = MatrixGoal()


def play(matrix, world, goal=MATRIX, seconds_each=0):
    """`world(setup, ordinal)` gives an observation, or one with its log.

    Returns the last decision and every setup run.
    """
    known, setups, observed, ran = {}, {}, {}, []
    while True:
        decision = plan(goal, matrix, known, seconds_each * len(ran))
        if decision.grown:
            matrix = decision.grown
            continue
        before = dict(known)
        for key, request in decision.requests.items():
            setup = setups[key] = request.setup or setups.get(key)
            attempts = observed.setdefault(key, [])
            while setup and len(attempts) < request.attempts:
                result = world(setup, len(attempts))
                observation, log = result if isinstance(result, tuple) else (result, "")
                attempts.append((judge_attempt(setup, matrix.criteria, observation, log), observation))
                ran.append(setup)
            telling = min(attempts, key=lambda pair: not pair[0].verdict.bad, default=(None, None))[1]
            known[key] = Evidence(
                cell=list(setups).index(key) + 1,
                point=request.point,
                has_setup=setup is not None,
                wanted=request.attempts,
                findings=tuple(finding.replace(printed=None) for finding, _ in attempts),
                printed=tuple(finding.printed for finding, _ in attempts),
                observation=telling if not request.point or request.attempts >= CONFIRMATIONS else None,
            )
        if known == before:
            return decision, ran


def row_of(decision, row=0):
    cells = sorted(
        (request.point[1], request.finding)
        for request in decision.requests.values()
        if request.point and request.point[0] == row
    )
    return [finding for _, finding in cells]


def steps_of(decision, row=0):
    return [(step.type, step.before, step.after) for step in decision.steps[row]]


def column_of(setup):
    return int(setup.environment.openvino.version.partition(".")[0])
