"""How often a failure that comes at random is reported as a change, and what ruling that out costs.

It plays the real plan against seeded dice, so nothing is installed: `python -m benchmarks.chance [ROWS]`.
"""

import sys

from tests.plan.test_confirmation import at_random
from tests.support.simulation import steps_of

RATES = (0.05, 0.2, 0.5, 0.8)


def main(rows: int) -> None:
    print("versions  fails  false changes  attempts a cell  | brought by one version: found  attempts")
    for columns in (2, 4):
        for rate in RATES:
            same = [at_random([rate] * columns, seed) for seed in range(rows)]
            half = columns // 2
            real = [at_random([0] * half + [rate] * half, seed) for seed in range(rows // 10)]
            shown = [one for one in real if max(one[1]) > 1]
            false = sum(bool(steps_of(decision)) for decision, _ in same) / rows
            found = sum(steps_of(decision) == [("regressed", half - 1, half)] for decision, _ in shown)
            cost = sum(sum(ran) for _, ran in same) / rows / columns
            spent = sum(sum(ran) for _, ran in shown) / max(len(shown), 1)
            left = f"{columns:8}  {rate:5.0%}  {false:13.2%}  {cost:15.1f}"
            print(f"{left}  | {found} of {len(shown)}  {spent:.0f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
