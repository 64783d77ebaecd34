"""The job's .npz and .npy files, and the file in which a reference leaves its outputs."""

from __future__ import annotations

import json
import os
import re
import zipfile
from typing import Any, Mapping, Sequence

import numpy as np

from .made_up import InputSet
from .ports import Port, spelled
from .request import Obstacle, Request

_POSITIONAL = re.compile(r"arr_(\d+)")
_SETS = "farm:sets"
"""In a reference's file, the made-up sets as JSON. The outputs for the first set have their own names."""
_FURTHER = re.compile(r"farm:(\d+):(.*)", re.DOTALL)
"""The key of an output for a later set."""


def given_inputs(request: Request, ports: Sequence[Port]) -> dict[int, Any]:
    if request.inputs is None:
        return {}
    arrays = _assigned(request, "inputs", request.inputs, [port.names for port in ports])
    return {number: _fitted(array, ports[number], request.inputs) for number, array in arrays.items()}


def expected_outputs(request: Request, names: Sequence[Sequence[str]], number: int = 0) -> dict[int, Any]:
    """Takes the names of each output, and gives arrays by position. `number` counts the reference's sets."""
    return {} if request.expect is None else _assigned(request, "expect", request.expect, names, number)


def reference_sets(request: Request) -> list[InputSet]:
    """The made-up inputs for which the reference has outputs."""
    if not (request.expect and request.expects_reference):
        return []
    with np.load(request.path(request.expect), allow_pickle=False) as archive:
        return list(map(InputSet.from_json, json.loads(str(archive[_SETS])))) if _SETS in archive else []


def save_reference(
    path: str, names: Sequence[Sequence[str]], outputs: Mapping[InputSet, Sequence[Any]]
) -> None:
    entries = {
        f"farm:{number}:{key}" if number else key: array
        for number, arrays in enumerate(outputs.values())
        for key, array in zip(_keys(names), arrays)
    }
    if any(one.inputs for one in outputs):
        entries[_SETS] = np.array(json.dumps([one.as_json() for one in outputs]))
    _save(path, entries)


def save_arrays(path: str, names: Sequence[Sequence[str]], arrays: Sequence[Any]) -> None:
    _save(path, dict(zip(_keys(names), arrays)))


def _keys(names: Sequence[Sequence[str]]) -> list[str]:
    keys = [own[0] if own else "" for own in names]
    return keys if all(keys) and len(set(keys)) == len(keys) else [f"arr_{n}" for n in range(len(keys))]


def _save(path: str, arrays: Mapping[str, Any]) -> None:
    # Not np.savez, which cannot take an output named "file".
    with zipfile.ZipFile(f"{path}.part", "w") as archive:
        for key, array in arrays.items():
            # The fixed date of a bare ZipInfo gives equal outputs equal files, so that attempts get reused.
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)
    os.replace(f"{path}.part", path)


def _assigned(
    request: Request, key: str, file: str, names: Sequence[Sequence[str]], number: int = 0
) -> dict[int, Any]:
    arrays = _load(request.path(file), f"`{key}` ({file})", number)
    places = {name: _place(name, names) for name in arrays}
    lost = [name for name, place in places.items() if place is None]
    # Releases and runtimes do not always agree on a tensor's name, but a user's slip must be told.
    ours = key == "expect" and request.expects_reference
    if lost and len(arrays) == len(names) and (ours or len(names) == 1):
        return dict(enumerate(arrays.values()))
    if lost:
        side = "inputs" if key == "inputs" else "outputs"
        known = ", ".join(own[0] if own else f"arr_{place}" for place, own in enumerate(names))
        raise Obstacle(f'`{key}` ({file}) holds "{lost[0]}", but the model\'s {side} are: {known}')
    return {place: arrays[name] for name, place in places.items() if place is not None}


def _place(key: str, names: Sequence[Sequence[str]]) -> int | None:
    for number, own in enumerate(names):
        if key in own:
            return number
    match = _POSITIONAL.fullmatch(key)
    return int(match[1]) if match and int(match[1]) < len(names) else None


def _load(path: str, title: str, number: int) -> dict[str, Any]:
    try:
        loaded = np.load(path, allow_pickle=False)
        arrays = {"arr_0": loaded} if isinstance(loaded, np.ndarray) else _of_set(loaded, number)
    except Exception as error:
        raise Obstacle(f"{title} cannot be read: {error}. Save plain arrays with numpy.savez") from None
    if not arrays or not all(
        isinstance(one, np.ndarray) and one.dtype.kind in "fbiuU" for one in arrays.values()
    ):
        raise Obstacle(f"{title} must hold arrays of numbers, booleans or text. Save them with numpy.savez")
    return arrays


def _of_set(archive: Any, number: int) -> dict[str, Any]:
    if not number:
        return {key: archive[key] for key in archive if key != _SETS and not _FURTHER.fullmatch(key)}
    matches = filter(None, map(_FURTHER.fullmatch, archive))
    return {match[2]: archive[match[0]] for match in matches if int(match[1]) == number}


def _fitted(array: Any, port: Port, file: str) -> Any:
    title = f"`inputs` ({file}) for the input {port.title}"
    if not port.fits(array.shape):
        raise Obstacle(f"{title} has shape {list(array.shape)}, but the model takes {spelled(port.shape)}")
    if port.dtype == "str" and array.dtype.kind == "U":
        return array
    if port.dtype != "str" and port.dtype in np.sctypeDict and array.dtype.kind != "U":
        with np.errstate(all="ignore"):
            fitted = array.astype(port.dtype, order="C")
        if fitted.dtype.kind == "f" or np.array_equal(fitted, array):
            return fitted
    raise Obstacle(f"{title} holds {array.dtype} values that do not fit the model's {port.dtype}")
