"""Sees that files are what they claim to be, so that a broken one never becomes a row of failures.

A ValueError's text completes a sentence that starts with the file's name.
"""

import math
import mmap
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from xml.parsers import expat

from farm.job.files.onnx import external_data
from farm.job.wording import quoted

MODEL_SUFFIXES = (".xml", ".onnx", ".pb", ".pbtxt", ".meta", ".tflite", ".pdmodel", ".pt2")
_NPY = b"\x93NUMPY"
_HEAD = 4096


def check_content(path: Path) -> None:
    """For any file."""
    if _head(path).startswith(b"version https://git-lfs."):
        raise ValueError(
            "is a Git LFS pointer, not the file itself. Run `git lfs pull`, or download the file."
        )


def check_model(path: Path) -> None:
    head = _head(path)
    if not head:
        raise ValueError("is empty. Download or export the model again.")
    if re.match(rb"\s*<(?:!doctype html|html)", head, re.IGNORECASE):
        raise ValueError("is a web page, not a model. Download the raw file.")
    if path.suffix.lower() == ".xml" and not is_ir(path):
        raise ValueError("is not an OpenVINO IR: it has no <net> element. Save the model again.")
    if path.suffix.lower() == ".bin" and path.with_suffix(".xml").is_file():
        raise ValueError(f"holds only weights. Name {quoted(path.with_suffix('.xml').name)} instead.")
    if path.suffix.lower() in (".pt", ".pth", ".safetensors", ".py"):
        raise ValueError("is not a model that OpenVINO reads. Use `torch: net.py:build` or `script`.")
    if path.suffix.lower() in (".zip", ".gz", ".tgz", ".7z", ".tar"):
        raise ValueError("is an archive. Unpack it and name the model inside.")


def is_ir(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and re.search(rb"<net[\s>]", _head(path)) is not None


def weights_of(path: Path) -> dict[Path, int]:
    """The files that go with a model, each with its least size. One of size 0 may be absent."""
    if is_ir(path):
        return {path.with_suffix(".bin"): _ir_extent(path)}
    if path.suffix.lower() == ".pdmodel":
        return {path.with_suffix(".pdiparams"): 0}
    if path.suffix.lower() != ".onnx":
        return {}
    check_model(path)
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        sizes = external_data(data)
    for location in sizes:
        if location.startswith("/") or ".." in location.split("/") or "\0" in location:
            raise ValueError(
                f"keeps its weights in {quoted(location)}, outside its folder, which ONNX forbids."
            )
    return {path.parent / location: max(size, 1) for location, size in sizes.items()}


def parse_ir(
    path: Path, start: Callable[[str, dict[str, str]], None], end: Callable[[str], object] | None = None
) -> None:
    # Latin-1 takes any byte: OpenVINO writes layers' names as they are, valid UTF-8 or not.
    parser = expat.ParserCreate("iso-8859-1")
    parser.StartElementHandler, parser.EndElementHandler = start, end
    with path.open("rb") as stream:
        parser.ParseFile(stream)


def _ir_extent(path: Path) -> int:
    extent = 0

    def element(name: str, attributes: dict[str, str]) -> None:
        nonlocal extent
        offset, size = attributes.get("offset", ""), attributes.get("size", "")
        if name == "data" and re.fullmatch(r"[0-9]{1,19} [1-9][0-9]{0,18}", f"{offset} {size}"):
            extent = max(extent, int(offset) + int(size))

    try:
        parse_ir(path, element)
    except expat.ExpatError as error:
        raise ValueError(f"is a truncated or damaged IR ({error}). Download or save it again.") from None
    return extent


def check_wheel(path: Path) -> None:
    if not path.is_file():
        raise ValueError("is not a regular file.")
    check_content(path)
    if not zipfile.is_zipfile(path):
        raise ValueError("is a truncated or damaged wheel. Download or build it again.")


def check_arrays(path: Path) -> None:
    suffix = path.suffix.lower()
    head = _head(path)
    if suffix == ".npy" and head.startswith(_NPY):
        _check_array(head, path.stat().st_size)
    elif suffix == ".npz" and head.startswith(b"PK"):
        _check_archive(path)
    else:
        raise ValueError("is not a .npz or .npy file. Write it with numpy.savez or numpy.save.")


def _check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            heads = []
            for member in archive.infolist():
                # numpy writes no other kind, and each of the others has errors of its own.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile
                with archive.open(member) as stream:
                    heads.append((stream.read(_HEAD), member.file_size))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise ValueError("is a truncated or damaged .npz file. Write it again with numpy.savez.") from None
    if not heads or not all(head.startswith(_NPY) for head, _ in heads):
        raise ValueError("must hold arrays and nothing else. Write it with numpy.savez.")
    for head, size in heads:
        _check_array(head, size)


def _check_array(head: bytes, size: int) -> None:
    header = re.search(rb"'descr': '.([A-Za-z])(\d{0,9})'.*?'shape': \(([\d, ]{0,400})\).*?\n", head)
    if header and header[1] == b"O":
        raise ValueError("holds pickled Python objects, which farm never loads. Save plain arrays by name.")
    count = math.prod(map(int, re.findall(rb"\d+", header[3]))) if header else 0
    if not header or size < header.end() + count * int(header[2] or 0):
        raise ValueError("holds a truncated array, or one that is no tensor. Write it again with numpy.")


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_HEAD)
