"""Which of a model's inputs a job's `inputs` file lacks. Both files have been checked already."""

import mmap
import zipfile
from pathlib import Path

from farm.job.files.formats import is_ir, parse_ir
from farm.job.files.onnx import input_names


def missing_inputs(model: Path, arrays: Path) -> list[str]:
    """Empty for a format that only OpenVINO can read. The harness then finds the lack."""
    keys = {"arr_0"}
    if arrays.suffix.lower() == ".npz":
        with zipfile.ZipFile(arrays) as archive:
            keys = {name.removesuffix(".npy") for name in archive.namelist()}
    inputs = _ir_inputs(model) if is_ir(model) else _onnx_inputs(model)
    if len(keys) >= len(inputs):
        return []
    return [names[0] for place, names in enumerate(inputs) if keys.isdisjoint([*names, f"arr_{place}"])]


def _onnx_inputs(path: Path) -> list[list[str]]:
    if path.suffix.lower() != ".onnx":
        return []
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return [[name] for name in input_names(data)]


def _ir_inputs(path: Path) -> list[list[str]]:
    """The names of each input. The body of a loop has Parameters of its own, which are left out."""
    inputs: list[list[str]] = []
    layers: list[str | None] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "layer":
            layers.append(attributes.get("type"))
            if layers == ["Parameter"]:
                inputs.append([attributes.get("name", "")])
        elif tag == "port" and layers == ["Parameter"]:
            inputs[-1][:0] = filter(None, attributes.get("names", "").split(","))

    parse_ir(path, start, lambda tag: layers.pop() if tag == "layer" else None)
    return [
        [name.encode("latin-1", "replace").decode(errors="replace") for name in names] for names in inputs
    ]
