"""The job's .npz and .npy files, and the inputs that the harness makes up where there are none."""

from __future__ import annotations

import os
import re
import zipfile
from typing import Any, Sequence

import numpy as np

from .ports import Port, spelled
from .request import Obstacle, Request

_POSITIONAL = re.compile(r"arr_(\d+)")


def inputs_for(request: Request, ports: Sequence[Port], *, seed_by_name: bool = False) -> list[Any]:
    given = given_inputs(request, ports)
    # Some frontends list a model's inputs in an order that differs between releases.
    order = sorted(range(len(ports)), key=lambda number: ports[number].names if seed_by_name else ())
    return [given[n] if n in given else seeded(port, order.index(n)) for n, port in enumerate(ports)]


def given_inputs(request: Request, ports: Sequence[Port]) -> dict[int, Any]:
    if request.inputs is None:
        return {}
    arrays = _assigned(request, "inputs", request.inputs, [port.names for port in ports])
    return {number: _fitted(array, ports[number], request.inputs) for number, array in arrays.items()}


def expected_outputs(request: Request, names: Sequence[Sequence[str]]) -> dict[int, Any]:
    """Takes the names of each output, and gives arrays by position."""
    return {} if request.expect is None else _assigned(request, "expect", request.expect, names)


def seeded(port: Port, seed: int) -> Any:
    """The same on every numpy: RandomState is frozen, and uniform numbers need no libm."""
    sizes, name = port.sizes(), " ".join(port.names).lower()
    if port.dtype not in np.sctypeDict or np.dtype(port.dtype).kind not in "fbiu":
        raise Obstacle(f"farm cannot make up {port.dtype} values for the input {port.title}. Give `inputs`")
    dtype = np.dtype(port.dtype)
    try:
        noise = np.asarray(np.random.RandomState(seed).random_sample(sizes))
        return np.asarray(_sensible(noise, dtype, name)).astype(dtype)
    except (MemoryError, ValueError):
        raise Obstacle(f"the input {port.title} of shape {list(sizes)} does not fit in memory") from None


def save_outputs(path: str, names: Sequence[Sequence[str]], arrays: Sequence[Any]) -> None:
    keys = [own[0] if own else "" for own in names]
    if not all(keys) or len(set(keys)) < len(keys):
        keys = [f"arr_{number}" for number in range(len(keys))]
    # Not np.savez, which cannot take an output named "file".
    with zipfile.ZipFile(f"{path}.part", "w") as archive:
        for key, array in zip(keys, arrays):
            # The fixed date of a bare ZipInfo gives equal outputs equal files, so that attempts get reused.
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)
    os.replace(f"{path}.part", path)


def _sensible(noise: Any, dtype: Any, name: str) -> Any:
    if dtype.kind == "f":
        return noise * 2 - 1
    if dtype.kind == "b":
        # A row that is masked throughout would rightly give NaN.
        flags = np.asarray(noise < 0.5)
        if flags.ndim:
            flags[..., :1] = True
        return flags
    if "mask" in name:
        return np.ones_like(noise)
    if re.search("token_type|segment|beam_idx", name):
        return np.zeros_like(noise)
    if "position" in name and noise.ndim:
        return np.zeros_like(noise) + np.arange(noise.shape[-1])
    if dtype.itemsize == 1:
        return np.floor(noise * 256) + np.iinfo(dtype).min
    # Safe as a divisor, a size and an index into all but the smallest tables.
    return np.floor(noise * 3) + 1


def _assigned(request: Request, key: str, file: str, names: Sequence[Sequence[str]]) -> dict[int, Any]:
    arrays = _load(request.path(file), f"`{key}` ({file})")
    places = {name: _place(name, names) for name in arrays}
    lost = [name for name, place in places.items() if place is None]
    # Releases and runtimes do not always agree on a tensor's name, but a user's slip must be told.
    ours = os.path.basename(file) == os.path.basename(request.reference)
    if lost and len(arrays) == len(names) and (ours or len(names) == 1):
        return dict(enumerate(arrays.values()))
    if lost:
        side = "inputs" if key == "inputs" else "outputs"
        known = ", ".join(own[0] if own else f"arr_{number}" for number, own in enumerate(names))
        raise Obstacle(f'`{key}` ({file}) holds "{lost[0]}", but the model\'s {side} are: {known}')
    return {place: arrays[name] for name, place in places.items() if place is not None}


def _place(key: str, names: Sequence[Sequence[str]]) -> int | None:
    for number, own in enumerate(names):
        if key in own:
            return number
    match = _POSITIONAL.fullmatch(key)
    return int(match[1]) if match and int(match[1]) < len(names) else None


def _load(path: str, title: str) -> dict[str, Any]:
    try:
        loaded = np.load(path, allow_pickle=False)
        arrays = {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:
        raise Obstacle(f"{title} cannot be read: {error}. Save plain arrays with numpy.savez") from None
    if not arrays or not all(
        isinstance(one, np.ndarray) and one.dtype.kind in "fbiuU" for one in arrays.values()
    ):
        raise Obstacle(f"{title} must hold arrays of numbers, booleans or text. Save them with numpy.savez")
    return arrays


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
