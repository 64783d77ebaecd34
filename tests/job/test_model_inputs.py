"""A job with `expect` must give every input of its model."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from farm.job.read.job_file import load_job
from farm.records.errors import InputError

CASES = Path(__file__).parents[1] / "repros" / "cases"
IR, ONNX = CASES / "made-up-inputs" / "shape_input.xml", CASES / "inputs-miss-the-bug" / "model.onnx"


def load(folder, model, names, expect="expect: out.npy"):
    shutil.copy(model, folder)
    np.savez(folder / "in.npz", **dict.fromkeys(names, np.ones(1)))
    np.save(folder / "out.npy", np.ones(1))
    (folder / "job.yaml").write_text(f"model: {model.name}\ninputs: in.npz\n{expect}")
    return load_job(folder / "job.yaml").job


@pytest.mark.parametrize(
    ("model", "given", "missing"),
    [(ONNX, "scores", "labels"), (ONNX, "arr_1", "scores"), (IR, "Parameter_74", "Parameter_75")],
)
def test_an_input_may_be_left_out_only_without_expect(tmp_path, model, given, missing):
    with pytest.raises(InputError, match=f'no values for the model\'s input "{missing}"'):
        load(tmp_path, model, [given])
    assert load(tmp_path, model, [given], expect="").variants[0].inputs == "in.npz"
    assert load(tmp_path, model, [given, missing]).variants[0].expect == "out.npy"
