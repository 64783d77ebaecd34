"""Repros as strangers write them get the answer in their `right.json`. See the README here."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.command import farm_json

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/right.json"))


def settled(wanted, got):
    """The wanted words, with each choice such as `pass|untestable` or `*` replaced by a word that fits it."""
    padded = [*got, *[None] * len(wanted)]
    return [
        word if choice == "*" or word in choice.split("|") else choice
        for choice, word in zip(wanted, padded, strict=False)
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_strangers_repro_gets_the_right_answer(case, settings):
    right = json.loads((case / "right.json").read_text())
    # A false change in a random repro is rare. Three in a row would take millions of runs.
    for _ in range(2 if right.get("random") else 0):
        with suppress(AssertionError):
            check(case, right)
            return
    check(case, right)


def check(case, right):
    options = right.get("options", []) + (["--fresh"] if right.get("random") else [])
    report = farm_json("submit", case / "job.yaml", *options, code=right.get("exit", 0))
    for wanted in right["rows"]:
        (row,) = [row for row in report["rows"] if wanted["axes"].items() <= row["axes"].items()]
        verdicts = [cell["verdict"] for cell in row["cells"]]
        assert verdicts == settled(wanted["verdicts"], verdicts), row
        if "changes" in wanted:
            changes = [change[key] for change in row["changes"] for key in ("type", "before", "after")]
            assert changes == settled([word for change in wanted["changes"] for word in change], changes), row
        assert wanted.get("says", "") in json.dumps(row)
