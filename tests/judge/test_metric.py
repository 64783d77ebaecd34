import pytest

from farm.judge.attempt_verdict import judge_attempt
from farm.records.matrix import Criteria
from farm.records.printed import Metric
from farm.records.setup import PrepareRepro
from tests.support.records import VIRTUAL, a_setup, raising, seen

DIFF = Metric(regex=r"diff: (\S+)", max=0.01)


def judged(log, metric=DIFF, observation=None, **fields):
    return judge_attempt(a_setup(**fields), Criteria(metric=metric), observation or seen(), log)


@pytest.mark.parametrize(
    ("metric", "log", "verdict", "value"),
    [
        (DIFF, "diff: 0.01", "pass", 0.01),
        (DIFF, "diff: 0.5\ndiff: 0", "fail", 0.5),
        (DIFF, "diff: nan", "fail", None),
        (DIFF, "diff: -inf", "fail", None),
        (DIFF, "diff: tensor(0.5000)", "fail", 0.5),
        (DIFF, "diff: np.float32(0.001)", "pass", 0.001),
        (DIFF, "diff: \x1b[31m0.002\x1b[0m", "pass", 0.002),
        (DIFF, "", "untestable", None),
        (DIFF, "diff: unknown 5", "untestable", None),
        (DIFF, '  File "repro.py", line 3\n    print("diff: 0")\n', "untestable", None),
        (Metric(regex=r"diff: ([\d.]+)", max=0.01), "diff: 1.5e-07", "pass", 1.5e-07),
        (Metric(regex=r"\S+ FPS", min=1000), "Throughput: 1,234.5 FPS", "pass", 1234.5),
        (Metric(regex=r"f32 diff: \S+", max=1), "f32 diff: 0.5", "pass", 0.5),
        (Metric(regex=r"a=(\d)|b=(\d)", min=2, max=5), "a=3 b=1", "fail", 1),
    ],
)
def test_the_worst_value_that_was_printed_decides(metric, log, verdict, value):
    finding = judged(log, metric)
    assert (finding.verdict, finding.metric) == (verdict, value)


def test_a_failure_quotes_the_line_and_the_limit():
    message = judged("start\nmax diff: 0.5\nend").message
    assert message == "the metric is 0.5, above the limit of 0.01: max diff: 0.5"


def test_an_exception_outranks_a_good_value():
    assert judged("diff: 0", observation=raising("broken")).kind == "exception"


def test_the_metric_is_not_asked_of_prepare_or_of_a_virtual_gpu():
    assert judged("", repro=PrepareRepro(script="make.py")).verdict == "pass"
    assert judged("diff: 7", target=VIRTUAL).verdict == "compiles"
