import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.matrix import Bug, Criteria
from tests.support.command import farm_json, write_job
from tests.support.records import a_setup, seen


def judge(log, pattern, regex=False):
    return judge_attempt(a_setup(), Criteria(bug=Bug(pattern=pattern, regex=regex)), seen(), log)


@pytest.mark.parametrize("regex", [False, True])
@pytest.mark.parametrize(
    ("printed", "pattern"),
    [
        ("\x1b[1;31mwrong\x1b[0m result", "wrong result"),
        ("wr\x1b(B\x1b[mong \x1b]8;;file:///a\x07result\x1b]8;;\x07", "wrong result"),
        ("wrong\xa0result", "wrong result"),
        ("wrong result", "wrong\xa0result"),
        ("wrong\u202fre\u200bsult", "wrong result"),
        ('can\'t use "x" - stop', "can’t use “x” – stop"),
        ("‘x’ undeclared", "'x' undeclared"),
    ],
)
def test_the_bug_is_found_as_a_reader_would_see_it(printed, pattern, regex):
    finding = judge(f"start\n{printed}\nend\n", pattern, regex)
    assert (finding.verdict, finding.matches_bug) == ("fail", True)
    assert finding.message.isprintable() and "start" not in finding.message


@pytest.mark.parametrize(
    ("printed", "pattern", "found"),
    [
        ("wrong \t result (1.5)", "wrong result (1.5)", True),
        ("wrong\r\n  result", "wrong\n  result", True),
        ("wrong result", "\x1b[31mwrong\x1b[0m result", True),
        ("wrong\nresult", "wrong result", False),
        ("wrongresult", "wrong result", False),
        ("code 54", "code 5 ", False),
        ("Wrong result", "wrong result", False),
        ("\x1b[31mfine", "31m", False),
        ("fine", "\u200b", False),
        ('  File \x1b[35m"a.py"\x1b[0m, line 3\n    print("wrong result")\n', "wrong result", False),
    ],
)
def test_plain_text_allows_other_spacing_and_nothing_else(printed, pattern, found):
    assert judge(printed, pattern).verdict == ("fail" if found else "pass")


def test_the_bug_is_found_in_the_middle_of_a_long_log_also_when_the_attempt_is_reused(settings, tmp_path):
    script = "for n in range(70): print('x' * 2**20, 'wrong result' * (n == 63), sep='\\n')"

    def cell(bug):
        report = farm_json("submit", write_job(tmp_path, f"openvino: none\nbug: {bug}", script))
        return report["rows"][0]["cells"][0]

    assert cell("wrong")["verdict"] == "fail"
    assert cell("other text")["verdict"] == "pass"
    found = cell("wrong result")
    assert (found["verdict"], found["message"], found["reused"]) == ("fail", "wrong result", True)
