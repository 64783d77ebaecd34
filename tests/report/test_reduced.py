import subprocess
import sys

import numpy as np
import pytest

from farm.job.read.job_file import load_job
from farm.records.matrix import Criteria
from farm.records.observation import Output
from farm.report.reduced import folder_for
from tests.support.history import job_named
from tests.support.records import a_matrix, seen
from tests.support.reports import details_of, sketch

PROXY = "http://me:hunter2@proxy"
# Its one output, y, is off by 1e-5 from the ones that are expected.
OPENVINO = """
import numpy as np
class Port:
    any_name, names = "y", {"y"}
class Core:
    outputs = [Port]
    def read_model(self, *_): return self
    def compile_model(self, *_): return self
    def __call__(self): return {Port: np.full(4, 1.00001)}
"""


def texts(tolerances=None, message="y differs", **setup):
    [detail] = details_of(sketch("x", cell={"message": message}), **setup).values()
    observation = seen(outputs=(Output(names=("y",), dtype="float32", shape=(4,)),))
    attempt = detail.attempts[0].model_copy(update={"observation": observation})
    job = job_named("net").model_copy(update={"criteria": Criteria(tolerances=tolerances or {})})
    return folder_for(detail.model_copy(update={"attempts": (attempt,)}), job, a_matrix(1)).texts


def test_private_values_are_left_out_and_named():
    env = {"HTTPS_PROXY": PROXY, "OV_MIRROR": PROXY, "OMP_NUM_THREADS": "4"}
    for text in texts(
        message=f"cannot reach {PROXY}", env=env, config={"WEIGHTS": "/mnt/hunter2/a"}
    ).values():
        assert "hunter2" not in text
        assert "may be private: HTTPS_PROXY, OV_MIRROR, WEIGHTS" in text
        assert "OMP_NUM_THREADS" in text


def test_the_job_reloads_with_the_same_settings(tmp_path):
    config = {"A": "true", "B": "YES", "C": "null", "D": "a: b, c"}
    text = texts({"y": 1e-6}, config=config, precision="f16", cache="warm")["job.yaml"]
    (tmp_path / "job.yaml").write_text(text.replace("model: model.xml", "command: 'true'"))
    job = load_job(tmp_path).job
    assert (job.variants[0].config, job.criteria.tolerances) == (config, {"y": 1e-6})
    assert (job.precisions, job.caches) == (("f16",), ("warm",))


@pytest.mark.parametrize(
    ("tolerances", "said"), [({}, "It works."), ({"y": 1e-6}, "y differs"), ({"y": None}, "It works.")]
)
def test_the_script_holds_each_output_to_its_own_tolerance(tmp_path, tolerances, said):
    (tmp_path / "repro.py").write_text(texts(tolerances, expect="expected.npz")["repro.py"])
    (tmp_path / "openvino.py").write_text(OPENVINO)
    np.savez(tmp_path / "expected.npz", y=np.ones(4))
    ran = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert said in (ran.stdout + ran.stderr).splitlines()[-1]
