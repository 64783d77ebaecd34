"""`model` and `inputs` as axes: each combination of their files runs like a variant of its own."""

import os
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

from farm.job.document import YamlNode
from farm.job.wording import quoted
from farm.records.job import check_label


def combinations(
    given: Mapping[str, YamlNode], folder: Path
) -> Iterator[tuple[dict[str, YamlNode], dict[str, str]]]:
    """Takes a variant's `model`, `inputs` and `expect`. Gives one file for each, and that row's labels."""
    files = {key: _files(node, folder) for key, node in given.items()}
    axes = [key for key in ("model", "inputs") if key in given and files[key] != [given[key]]]
    counts = {key: len(files.get(key, ())) for key in ("model", "inputs", "expect")}
    if counts["expect"] not in (0, max(counts["inputs"], 1)):
        raise given["expect"].mistake(
            "`expect` needs one file for each file of `inputs`, in the same order, "
            f"but they have {counts['expect']} and {counts['inputs']}."
        )
    for model, data in product(range(counts["model"] or 1), range(counts["inputs"] or 1)):
        chosen = {key: nodes[model if key == "model" else data] for key, nodes in files.items()}
        yield chosen, {key: chosen[key].read(check_label) for key in axes}


def _files(node: YamlNode, folder: Path) -> list[YamlNode]:
    """A comma separates two files, unless it is part of a file's name."""
    if isinstance(node.value, str) and ("," not in node.value or os.path.exists(folder / node.value)):
        return [node]
    items = node.items("," if isinstance(node.value, str) else None)
    names = [item.text().strip() for item in items]
    if node.key != "expect" and (twice := next((one for one in names if names.count(one) > 1), None)):
        raise node.mistake(f"{quoted(twice)} is listed twice. Keep one.")
    return items
