"""What counts as a secret, and the forms in which it is found."""

import pytest

from farm.job.read.job_file import load_job
from farm.records.job import Overrides
from farm.records.secrets import Secrets
from farm.report.job_text import job_text


@pytest.mark.parametrize(
    ("name", "value", "printed", "shown"),
    [
        ("DB_PASS", "2024", "2024 of 120245", "<hidden> of 120245"),
        ("ANYTHING", "k3j4h5g6", "key=k3j4h5g6&", "key=<hidden>&"),
        ("SSH_KEY", "first line\nsecond line", "bad: second line", "bad: <hidden>"),
        ("API_KEY", 'a"b\\c/d', '{"key": "a\\"b\\\\c/d"}', '{"key": "<hidden>"}'),
        ("HEADER", "Bearer abcdefgh", "token abcdefgh", "token <hidden>"),
        ("PYTHON_INDEX", "https://ana:hunter2@example.org", "ana/hunter2", "ana/<hidden>"),
        ("HF_TOKEN", "abcdefghijkl", "cut at abcdef…", "cut at <hidden>…"),
    ],
)
def test_a_secret_is_hidden_as_a_program_may_print_it(name, value, printed, shown):
    assert Secrets.among({name: value}, {}).text(printed) == shown


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OMP_NUM_THREADS", "1024"),
        ("ONEDNN_MAX_CPU_ISA", "AVX512_CORE_BF16"),
        ("LD_LIBRARY_PATH", "/usr/local/lib/extra"),
        ("USE_AUTH", "true"),
        ("BACKEND", "openvino"),
    ],
)
def test_a_harmless_value_stays_in_a_log(name, value):
    assert Secrets.among({name: value}, {}).text(f"is {value}") == f"is {value}"


def test_a_proxys_password_is_hidden_where_the_repro_was_given_the_proxy():
    assert Secrets(network=True).text("via http://ana:hunter2@proxy:3128") == "via http://<hidden>@proxy:3128"


@pytest.mark.parametrize(
    "written",
    [
        "xyz",
        '"x\\x79z-value"',
        ">-\n    xyz-folded\n    xyz-again",
        "'it''s xyz'",
        "&it xyz\n  OTHER_KEY: *it",
    ],
)
def test_a_jobs_text_hides_a_value_however_yaml_spells_it(tmp_path, written):
    path = tmp_path / "job.yaml"
    path.write_text(f"# é\ncommand: 'true'\nenv:\n  HF_TOKEN: {written}\n  OMP_NUM_THREADS: 4\n")
    shown = job_text(load_job(path, Overrides()).job)
    assert shown.replace("  OTHER_KEY: *it\n", "") == (
        "# é\ncommand: 'true'\nenv:\n  HF_TOKEN: <hidden>\n  OMP_NUM_THREADS: 4\n"
    )
