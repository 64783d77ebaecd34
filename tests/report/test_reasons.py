import ast
from pathlib import Path
from string import Formatter

import pytest

import farm
from farm.records.reasons import Code, Reason
from farm.records.secrets import Secrets
from farm.records.verdicts import Finding, error, untestable
from farm.report.reasons import SENTENCES, worded


def test_every_code_has_a_sentence():
    assert set(SENTENCES) == set(Code)


def test_each_reason_in_the_source_is_given_the_data_of_its_sentence():
    calls = [
        (Code[node.args[0].attr], {keyword.arg for keyword in node.keywords})
        for path in Path(farm.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Attribute)
        if ast.unparse(node.args[0].value) == "Code"
    ]
    assert len(calls) > 40
    for code, given in calls:
        needed = {name for _, name, _, _ in Formatter().parse(SENTENCES[code]) if name}
        assert None in given or needed <= given, code


def test_a_reason_may_hold_another_and_the_braces_of_a_repro_stay_text():
    inner = error(Code.DISK_FAILED, message="bad {0} {message}")
    stored = error(Code.PREPARE_ERROR, cause=inner.why).model_dump_json(exclude_defaults=True)
    told = worded(Finding.model_validate_json(stored)).reason
    assert told == "`prepare` could not run: the worker's disk failed: bad {0} {message}"


def test_secrets_are_hidden_in_the_data_of_a_reason():
    finding = untestable(Code.PREPARE_FAILED, cause=Reason.of(Code.NO_FILE, message="/tmp/hunter2hunter2"))
    assert "hunter2" not in Secrets(frozenset({"hunter2hunter2"})).record(finding).model_dump_json()


@pytest.mark.parametrize(
    ("sentence", "code"),
    [
        ("even a plain ReLU fails here: a: {b}", Code.CONTROL_FAILS),
        ("failed 1 of 3 attempts", Code.FLAKY),
        ("the device was pinned by environment variables; its use could not be witnessed", Code.UNWITNESSED),
        ("this build lacks a {name}", Code.QUOTED),
    ],
)
def test_a_sentence_stored_by_0_1_0_reads_the_same(sentence, code):
    finding = worded(Finding(verdict="untestable", reason=sentence, notes=[sentence]))
    assert (finding.why.code, finding.reason, finding.notes) == (code, sentence, (sentence,))
