"""Compiles the witness. The wheel's build hook runs this file alone, so it imports nothing of farm."""

import hashlib
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
LIBRARY = SOURCES.parent / "harness" / "libfarm_witness.so"

_ZIG = (sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-linux-gnu.2.28")
_OPTIONS = (
    *("-std=gnu2x", "-O3", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-s", "-fvisibility=hidden"),
    # C++ exceptions and backtraces pass through its frames.
    "-fasynchronous-unwind-tables",
    "-ldl",
    "-lpthread",
)


class BuildError(Exception):
    pass


def ensure_built() -> Path:
    """Does nothing if the library was built from these sources, as the one in a wheel was."""
    files = sorted(path for path in SOURCES.iterdir() if path.suffix in (".c", ".h", ".def"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files) + repr(_OPTIONS).encode())
    stamp = f"sources-{digest.hexdigest()}"
    if LIBRARY.exists() and stamp.encode() in LIBRARY.read_bytes():
        return LIBRARY
    if importlib.util.find_spec("ziglang") is None:
        raise BuildError(f"{LIBRARY} must be built again. Run `make install`, or `pip install ziglang`.")
    # Other processes may load or build the library meanwhile, so it is replaced in one step.
    with tempfile.TemporaryDirectory(dir=LIBRARY.parent, prefix=".build-") as folder:
        built = Path(folder, LIBRARY.name)
        units = [str(path) for path in files if path.suffix == ".c"]
        command = [*_ZIG, *_OPTIONS, f'-DSOURCES="{stamp}"', *units, "-o", str(built)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise BuildError(f"The C code in {SOURCES} does not compile:\n{done.stderr}")
        os.replace(built, LIBRARY)
    return LIBRARY


if __name__ == "__main__":
    try:
        ensure_built()
    except BuildError as error:
        sys.exit(str(error))
