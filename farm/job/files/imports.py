"""The packages that a script needs, from its imports and from `pip install` lines.

A module's name is often not its package's, and anybody can publish a package under a free name. So an
import installs only what this table lists.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from farm.job.files.mentions import imported_by
from farm.job.files.notebooks import SUFFIX, notebook_script
from farm.job.freeze.packages import ANY, package_name, package_version
from farm.records.companions import COMPANIONS
from farm.records.job import MOST_TEXT

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_SAME_NAME = """
    accelerate datasets diffusers einops flax huggingface_hub jax keras librosa matplotlib ml_dtypes networkx
    nncf onnx onnx_graphsurgeon onnxruntime onnxscript onnxsim openvino_genai openvino_tokenizers packaging
    pandas peft psutil pytest requests safetensors scipy sentence_transformers sentencepiece soundfile sympy
    tensorflow tensorflow_hub tf2onnx tf_keras tiktoken timm tokenizers torch torchaudio torchvision tqdm
    transformers typing_extensions ultralytics
"""
PACKAGES = {module: module.replace("_", "-") for module in _SAME_NAME.split()} | {
    "cv2": "opencv-python-headless",
    "google/protobuf": "protobuf",
    "IPython": "ipython",
    "openvino/tools/mo": "openvino-dev",
    "optimum/intel": "optimum-intel nncf openvino-tokenizers",
    "paddle": "paddlepaddle",
    "PIL": "pillow",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
"""By module, as `imported_by` names it. OpenVINO and numpy come with every environment."""
_BY_USE = {"torch.onnx.export": "onnx onnxscript"}
"""torch imports these only when it is called."""
_STAND_INS = {
    "opencv-python-headless": "opencv-",
    "tensorflow": "tensorflow-cpu",
    "onnxruntime": "onnxruntime-",
}
"""The start of the names of other packages that give the same module."""

_PIP_LINE = re.compile(r"\bpip3?(?:\.exe)? +(?:-q +)?install +((?:\\\n|[^\n`;&|#]){1,2000})")
_TAKES_A_VALUE = re.compile(
    r"-[rceift]|--(?:requirement|constraint|editable|(?:extra-)?index-url|find-links)"
)
_FOLLOWS_THE_COLUMN = (*COMPANIONS, "openvino-dev")
_NO_PACKAGE = ("openvino", "openvino-nightly", "pip", "uv", "wheel", "jupyter", "jupyterlab", "notebook")


def script_packages(path: Path) -> dict[str, str]:
    """For a script or a notebook, and the modules beside it that it imports. Empty if it cannot be read."""
    own = {one.stem: one for one in path.parent.glob("*.py")}
    own_modules = {*own, *(one.parent.name for one in path.parent.glob("*/__init__.py"))}
    try:
        source = notebook_script(path) if path.suffix.lower() == SUFFIX else _start_of(path)
        named = pip_installs(source) if path.suffix.lower() == SUFFIX else {}
        sources = [source]
        for text in sources:
            sources += [_start_of(own.pop(name)) for name in imported_by(text) if name in own]
    except (OSError, ValueError):
        return {}
    return packages_for("\n".join(sources), own_modules, named)


def _start_of(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(MOST_TEXT)


def packages_for(source: str, own_modules: set[str], named: dict[str, str]) -> dict[str, str]:
    """Versions by name: those that are `named`, and any of what the source imports beyond its own modules."""
    modules = [one for one in imported_by(source) if one.partition("/")[0] not in own_modules]
    needs = [PACKAGES.get(one, "") for one in modules] + [_BY_USE[use] for use in _BY_USE if use in source]
    names = [name for words in needs for name in words.split()]
    return named | {
        name: ANY
        for name in names
        if name not in named and not any(one.startswith(_STAND_INS.get(name, " ")) for one in named)
    }


def pip_installs(text: str) -> dict[str, str]:
    """Versions by name. The first mention counts. Paths, URLs, extras and OpenVINO itself are left out."""
    packages: dict[str, str] = {}
    for line in _PIP_LINE.findall(text):
        for wanted in _requirements(line):
            name = canonicalize_name(wanted.name)
            # `2.1.0+cpu` lies on an index of torch's own.
            version = re.sub(r"\+\w+", "", str(wanted.specifier))
            version = "" if name in _FOLLOWS_THE_COLUMN else version
            if name not in _NO_PACKAGE:
                with suppress(ValueError):
                    packages.setdefault(package_name(name), package_version(version or ANY))
    return packages


def _requirements(line: str) -> Iterator["Requirement"]:
    from packaging.requirements import InvalidRequirement, Requirement  # Slow to import.

    try:
        words = shlex.split(line.replace("\\\n", " "))
    except ValueError:
        return
    for before, word in zip(["", *words], words, strict=False):
        if not (word.startswith("-") or _TAKES_A_VALUE.fullmatch(before) or word.endswith((".whl", ".gz"))):
            with suppress(InvalidRequirement):
                if (wanted := Requirement(word)).url is None:
                    yield wanted
