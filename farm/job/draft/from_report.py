"""Makes a job, with its files, from a bug report and its attachments."""

import ast
import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from farm.job.draft.assertions import with_assertions
from farm.job.draft.clues import Clues, find_clues
from farm.job.draft.exit_codes import checks_itself, with_usual_exit_codes
from farm.job.draft.job_file import Repro, draft_job
from farm.job.draft.scripts import FoundScript, find_script
from farm.job.draft.source import parsed, texts_in
from farm.job.files.archives import unpack
from farm.job.files.formats import MODEL_SUFFIXES
from farm.job.files.imports import packages_for, pip_installs
from farm.job.files.mentions import may_write_models
from farm.job.files.notebooks import SUFFIX, notebook_script
from farm.job.read.own_device import in_script
from farm.job.wording import listing, quoted
from farm.records.errors import InputError, Place
from farm.records.setup import Precision

SCRIPT = "repro.py"
_LIMIT, _LOW_PRECISION_LIMIT = 0.02, 0.1
"""For an added assertion. Wide, since a reporter sees a gross difference, and rounding must never fail."""
_DOWNLOADS = re.compile(
    r"from_pretrained\(|pretrained=True|urlretrieve|urlopen|requests\.get|hub_download|snapshot_download"
    r"""|hub\.load|load_dataset\(|weights=(?!None)["'A-Z]"""
)
_DATA = (*MODEL_SUFFIXES, ".bin", ".pt", ".pth", ".npy", ".npz", ".pkl", ".jpg", ".png", ".wav", ".h5")


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    has_repro: bool
    notes: list[str] = field(default_factory=list)
    """What the user should know about it."""
    script: str | None = None
    """The name of the one that farm wrote."""


def draft_from_report(
    report: str,
    name: str,
    folder: Path,
    attachments: Sequence[Path],
    causes_in: Callable[[str], list[str]],
    *,
    repro: Repro | None = None,
    issue: str | None = None,
) -> Draft:
    """Writes the job's files to `folder`, which must be empty. Without a `repro`, it looks for one."""
    files = [path for attachment in attachments for path in _attach(attachment, folder)]
    found = None if repro else find_script(report)
    prose = found.prose if found else report
    clues = find_clues(report, causes_in(prose), prose)
    sent = [path for path in files if path.suffix.lower() in (".py", SUFFIX)]
    if sent and (found is None or found.missing) and repro is None:
        found = _attached_script(sent, folder)
    models = [path for path in files if path.suffix.lower() in MODEL_SUFFIXES]
    if found and found.missing and models:
        found = None
    notes: list[str] = []
    if found:
        repro, clues, notes = _with_script(found, clues, report, folder, files)
    elif models and repro is None:
        repro = Repro("model", models[0].relative_to(folder).as_posix())
        arrays = [path for path in files if path.suffix in (".npy", ".npz") and "input" in path.stem.lower()]
        if len(arrays) == 1:
            repro = replace(repro, inputs=arrays[0].relative_to(folder).as_posix())
        notes += [f"Of {len(models)} models, the job runs {repro.path}."] * (len(models) > 1)
    whole = repro is not None and not (found and found.missing)
    return Draft(draft_job(name, repro, clues, issue), whole, notes, repro.path if repro and found else None)


def _attach(path: Path, folder: Path) -> list[Path]:
    place = Place(file=str(path))
    if not path.is_file():
        raise InputError("there is no such file. An attachment is a file or a zip.", place)
    if path.suffix.lower() == ".zip":
        return unpack(path, folder)
    weights = [one for one in [path.with_suffix(".bin")] if path.suffix == ".xml" and one.is_file()]
    for one in (path, *weights):
        if not (folder / one.name).exists():
            shutil.copyfile(one, folder / one.name)
    return [folder / one.name for one in (path, *weights)]


def _attached_script(paths: list[Path], folder: Path) -> FoundScript | None:
    """The one that has most to do with OpenVINO."""

    def source(path: Path) -> str:
        try:
            return (
                notebook_script(path)
                if path.suffix.lower() == SUFFIX
                else path.read_text("utf-8-sig", "replace")
            )
        except ValueError as error:
            raise InputError(f"{quoted(path.name)} {error}") from None

    main = max(paths, key=lambda path: (source(path).count("compile_model"), source(path).count("openvino")))
    text = source(main)
    for path in [*main.parent.iterdir()] if main.parent != folder else ():  # What it needs lies beside it.
        if not (folder / path.name).exists():
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, folder / path.name)
    return FoundScript(text)


def _with_script(
    found: FoundScript, clues: Clues, report: str, folder: Path, files: list[Path]
) -> tuple[Repro, Clues, list[str]]:
    source, notes = _with_own_paths(found.source, folder, files), []
    if found.missing:
        notes.append(f"The script is not whole: it never defines {listing(found.missing)}.")
    tree = parsed(source) or ast.Module([], [])
    if absent := [] if may_write_models(source) else _absent_files(tree, folder):
        notes.append(f"The script reads {listing(map(quoted, absent))}. Give such files as attachments.")
    clues = _as_the_script_says(clues, source)
    compares = False
    if turned := with_usual_exit_codes(source):
        source = turned
        notes.append("The script exited with 0 on the bug, so farm swapped its exit codes, and marked them.")
    elif not checks_itself(tree):
        exact = clues.device in (None, "cpu") and clues.precision in (None, Precision.F32)
        if edited := with_assertions(source, _LIMIT if exact else _LOW_PRECISION_LIMIT):
            source = edited
            notes.append("The script only printed its results, so farm added assertions, and marked them.")
        else:
            compares = not (clues.error or clues.nan) and "print(" in source
    name = SCRIPT
    while (folder / name).exists() and (folder / name).read_text(errors="replace") != source:
        name = f"report_{name}"
    for file, text in {**found.modules, name: source}.items():
        (folder / file).write_text(text, encoding="utf-8")
    own = {path.stem for path in folder.iterdir()}
    everything = "\n".join([source, *found.modules.values()])
    packages = packages_for(everything, own, pip_installs(f"{_commands(report)}\n{source}"))
    downloads = _DOWNLOADS.search(everything) is not None
    return Repro("script", name, found.args, None, packages, compares, downloads), clues, notes


def _commands(report: str) -> str:
    """Lines and `code` that start with pip. In a sentence, the next words would be taken for packages."""
    starts = r"(?:^[ \t]*(?:[-*$%!>]|\d+\.|RUN)? *|`|&& )(?:\S*python\S* -m |uv )?"
    return "\n".join(re.findall(rf"{starts}(pip3? install (?:\\\n|[^\n`])*)", report, re.MULTILINE))


def _as_the_script_says(clues: Clues, source: str) -> Clues:
    """A script's own device and precision are surer than the words around it."""
    if re.search(r"(?i)inference_precision", source):
        clues = replace(clues, precision=None)
    if (plugin := in_script(source.encode())) and clues.device in (None, "cpu"):
        return replace(clues, device=plugin.lower())
    if not re.search(r"(?i)[GN]PU|AUTO|argv|argparse", source) and not clues.states_device:
        return replace(clues, device="cpu")
    return clues


def _with_own_paths(source: str, folder: Path, files: list[Path]) -> str:
    """A path on the reporter's machine becomes that of the attachment with the same name."""
    here = {path.name: path.relative_to(folder).as_posix() for path in files}

    def own(quote: re.Match[str]) -> str:
        name = PureWindowsPath(quote[2]).name
        return (
            f"{quote[1]}{here[name]}{quote[1]}" if name in here and quote[1] not in here[name] else quote[0]
        )

    return re.sub(r"""(["'])([^"'\n{}]{1,300})\1""", own, source)


def _absent_files(tree: ast.Module, folder: Path) -> list[str]:
    named = [text for text in texts_in(tree) if re.fullmatch(r"[\w./\\: -]{1,200}\w", text)]
    return [
        text for text in named if Path(text).suffix.lower() in _DATA and not os.path.exists(folder / text)
    ]
