"""Gives an environment its bytecode: `python -I -S bytecode.py SITE_PACKAGES STORE`.

Each source text is compiled once for all environments, which link to the result: numpy is the same in most
of them, and so is most of OpenVINO. This file runs on the environment's base interpreter, 3.8 or later.
"""

import hashlib
import importlib.util
import os
import py_compile
import random
import shutil
import sys
import warnings
from contextlib import suppress

_SELDOM_IMPORTED = ("tests", "f2py", "distutils")
"""These are most of numpy's source. Without bytecode they still work."""
_CHECKSUM_BYTES = 32


def is_whole(path: str) -> bool:
    """Our bytecode ends with the SHA-256 of the rest. Python ignores bytes that follow the code."""
    try:
        with open(path, "rb") as file:
            content = file.read()
    except FileNotFoundError:
        return False
    return hashlib.sha256(content[:-_CHECKSUM_BYTES]).digest() == content[-_CHECKSUM_BYTES:]


def compile_tree(site_packages: str, store: str) -> None:
    sources = []
    for folder, subfolders, names in os.walk(site_packages):
        subfolders[:] = [name for name in subfolders if name not in _SELDOM_IMPORTED]
        sources += [os.path.join(folder, name) for name in names if name.endswith(".py")]
    # Builds that run side by side then share the work, where in one order each would do it all.
    random.shuffle(sources)
    os.makedirs(store, exist_ok=True)
    for source in sources:
        # Packages hold templates and files for other Pythons, which pip and uv pass over too.
        with suppress(py_compile.PyCompileError, FileExistsError, NotADirectoryError):
            _link_bytecode(source, store)


def _link_bytecode(source: str, store: str) -> None:
    with open(source, "rb") as file:
        stored = os.path.join(store, hashlib.sha256(importlib.util.MAGIC_NUMBER + file.read()).hexdigest())
    if not is_whole(stored):
        # Importing corrects the file name, and this mode does not depend on the source's time.
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        draft = f"{stored}.{os.getpid()}"
        py_compile.compile(source, draft, os.path.basename(source), doraise=True, invalidation_mode=mode)
        with open(draft, "r+b") as compiled:
            compiled.write(hashlib.sha256(compiled.read()).digest())
        os.replace(draft, stored)
    target = importlib.util.cache_from_source(source)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if not os.path.lexists(target):
        try:
            os.link(stored, target)
        except OSError:
            # The bytecode of an empty __init__.py can reach the file system's limit on links.
            shutil.copyfile(stored, target)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    compile_tree(*sys.argv[1:])
