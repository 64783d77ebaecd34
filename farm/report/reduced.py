"""The folder that `farm reduce` leaves: the model, a job that runs it, and a script that needs no farm."""

import json
import posixpath
import re

from farm.judge.outputs import LIMITS, QUANTIZED_LIMIT, SMALLEST_SCALE
from farm.records.builds import Channel
from farm.records.hosts import SYSTEM_DRIVER
from farm.records.job import LONGEST_LABEL, Job
from farm.records.matrix import Criteria, Matrix
from farm.records.report import CellDetail
from farm.records.setup import CUT_INPUTS, CUT_MODEL, CUT_WEIGHTS, REFERENCE, Cache, Check, Setup
from farm.records.triage import Folder
from farm.records.verdicts import Kind, Verdict
from farm.report.privacy import is_secret_name
from farm.report.text import one_line

NAMES = {
    CUT_MODEL: "model.xml",
    CUT_WEIGHTS: "model.bin",
    CUT_INPUTS: "inputs.npz",
    REFERENCE: "expected.npz",
}
MARK = "# Written by `farm reduce`.\n"
_SUFFIX = "-reduced"
_FLAKY_REPEATS = 10

_OPENING = """\
import os
{imports}
{variables}try:
    from openvino import Core
except ImportError:  # before 2023.1
    from openvino.runtime import Core

os.chdir(os.path.dirname(os.path.abspath(__file__)))
core = Core()
compiled = core.compile_model(core.read_model("model.xml"), "{device}", {config})
"""
_CHECK = """\
for port, expected in zip(compiled.outputs, np.load("expected.npz").values()):
    name, actual = port.any_name, outputs[port]
    assert actual.shape == expected.shape, f"{{name}} has shape {{actual.shape}}, not {{expected.shape}}"
    if actual.dtype.kind != "f":
        assert np.array_equal(actual, expected), f"{{name}} differs"
        continue
    finite = np.isfinite(expected)
    actual, expected = actual[finite].astype(np.float64), expected[finite].astype(np.float64)
    assert not np.isnan(actual).any(), f"{{name}} has NaN"
    scale = max(np.linalg.norm(expected), {floor} * expected.size**0.5)
    error = np.linalg.norm(actual - expected)
    assert error <= {limit} * scale, f"{{name}} differs: relative L2 error {{error / scale:.2g}}"
"""
_CHECK_FOR_NAN = """\
for port, actual in outputs.items():
    assert not np.isnan(actual).any(), f"{port.any_name} has NaN"
"""


def folder_for(detail: CellDetail, job: Job, matrix: Matrix) -> Folder:
    """Takes the reduced model's cell, and the job and matrix that it came from."""
    setup = detail.setup
    assert setup is not None
    # The folder is made to be attached to an issue.
    public = {
        field: {name: value for name, value in getattr(setup, field).items() if not is_secret_name(name)}
        for field in ("env", "config")
    }
    setup = setup.model_copy(update=public)
    files = {name: setup.files[stored] for stored, name in NAMES.items() if stored in setup.files}
    files |= {posixpath.basename(name): job.files[name] for name in job.openvino if name in job.files}
    texts = {"job.yaml": _job(detail, setup, job, matrix), "repro.py": _script(detail, setup, job.criteria)}
    return Folder(files=files, texts=texts)


def _job(detail: CellDetail, setup: Setup, job: Job, matrix: Matrix) -> str:
    criteria, driver = job.criteria, setup.target.driver
    drivers = [column.driver for column in matrix.columns if column.driver]
    pythons = [column.label for column in matrix.columns] if matrix.across == "python" else []
    fields = {
        "name": job.name.removesuffix(_SUFFIX)[: LONGEST_LABEL - len(_SUFFIX)] + _SUFFIX,
        "issue": job.issue,
        "model": NAMES[CUT_MODEL],
        "inputs": setup.inputs and NAMES[CUT_INPUTS],
        "openvino": _versions(setup, job, matrix),
        "device": setup.target.device,
        "driver": drivers or (driver.name if driver and driver.name != SYSTEM_DRIVER else None),
        "python": pythons or setup.environment.python,
        "precision": setup.precision,
        "cache": None if setup.cache is Cache.OFF else setup.cache,
        "config": setup.config,
        "env": setup.env,
        "check": None if setup.checks == (Check.OUTPUTS,) else list(setup.checks),
        "bug": criteria.bug
        and ({"regex": criteria.bug.pattern} if criteria.bug.regex else criteria.bug.pattern),
        "tolerance": _tolerance(detail, criteria),
        "allow": ["nan"] if criteria.allow_nan else None,
        "repeat": _FLAKY_REPEATS if detail.cell.verdict is Verdict.FLAKY else None,
        "timeout": f"{setup.timeout:f}s" if detail.cell.kind is Kind.TIMEOUT else None,
        "memory": setup.memory and f"{setup.memory >> 20}MiB",
    }
    return MARK + "".join(f"{key}: {_yaml(value)}\n" for key, value in fields.items() if value)


def _versions(setup: Setup, job: Job, matrix: Matrix) -> list[str]:
    """The original's own, so that both jobs can show the same changes."""
    if matrix.across == "openvino" and job.openvino:
        return [posixpath.basename(word) if word in job.files else word for word in job.openvino]
    builds = [column.openvino or setup.environment.openvino for column in matrix.columns]
    words = (one.wheels[0].filename if one.channel is Channel.WHEEL else one.version for one in builds if one)
    return list(dict.fromkeys(words))


def _tolerance(detail: CellDetail, criteria: Criteria) -> str | dict[str, str] | None:
    if criteria.tolerance is not None:
        return str(criteria.tolerance)
    seen = detail.telling.observation if detail.telling else None
    names = {name for output in (seen.outputs if seen else ()) for name in output.names}
    limits = criteria.tolerances.items()
    return {name: "ignore" if limit is None else str(limit) for name, limit in limits if name in names}


def _yaml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_yaml(key)}: {_yaml(one)}' for key, one in value.items())}}}"
    if isinstance(value, list):
        return _yaml(value[0]) if len(value) == 1 else f"[{', '.join(map(_yaml, value))}]"
    text = str(value)
    bare = re.fullmatch(r"\w[\w.-]*", text, re.ASCII) and text.lower() != "null"
    return text if bare else json.dumps(text, ensure_ascii=False)


def _script(detail: CellDetail, setup: Setup, criteria: Criteria) -> str:
    cell, config = detail.cell, dict(setup.config)
    if setup.precision:
        config["INFERENCE_PRECISION_HINT"] = setup.precision.value
    if setup.cache is not Cache.OFF:
        config["CACHE_DIR"] = "cache"
    lines = [
        f"# With OpenVINO {cell.version} on {setup.target.device.removeprefix('virtual-')}: {cell.message}"
    ]
    if setup.cache is Cache.WARM:
        lines.append("# Run it twice: the second run loads the cache.")
    variables = "".join(f"os.environ[{name!r}] = {value!r}\n" for name, value in setup.env.items())
    script = "".join(f"{one_line(line)}\n" for line in lines) + _OPENING.format(
        imports="" if setup.compile_only else "\nimport numpy as np\n",
        variables=variables and f"{variables}\n",
        device=setup.target.kind.plugin,
        config=repr(config),
    )
    if setup.compile_only:
        return script + 'print("It compiles.")\n'
    inputs = 'list(np.load("inputs.npz").values())' if setup.inputs else ""
    script += f"outputs = compiled({inputs})\n"
    if setup.expect:
        script += _CHECK.format(floor=SMALLEST_SCALE, limit=_limit(detail, criteria))
    elif cell.kind is Kind.NAN:
        script += _CHECK_FOR_NAN
    return script + 'print("It works.")\n'


def _limit(detail: CellDetail, criteria: Criteria) -> float:
    if criteria.tolerance is not None:
        return criteria.tolerance
    seen = detail.telling.observation if detail.telling else None
    if seen and seen.witness.quantized:
        return QUANTIZED_LIMIT
    return LIMITS.get((seen and seen.witness.precision) or "f32", LIMITS["f16"])
