"""A second, older, real GPU driver: 20.44 from Debian 11."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from pydantic_core import _pydantic_core

from farm.locks import locked
from tests.conftest import SHARED_CACHE

OLD_DRIVER_VERSION = "20.44.18297-1"

_RELEASE = "bullseye"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_DRIVER = ("intel-opencl-icd", "libigdgmm11")
_COMPILER = ("libigc1", "libigdfcl1", "libopencl-clang11")
_LLVM = ("libllvm11", "libclang-cpp11", "libllvmspirvlib11", "libffi7")


def old_driver_debs() -> list[Path]:
    """Fetched once, through this machine's Debian mirror. Nothing is installed."""
    folder = SHARED_CACHE / "tests" / "driver-20.44"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(Path(f"{folder}.lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as work:
                _download(Path(work)).rename(folder)
    return sorted(folder.glob("*.deb"))


def _download(work: Path) -> Path:
    debs, sources = work / "debs", work / "sources.list"
    for folder in (debs, work / "lists" / "partial", work / "empty"):
        folder.mkdir(parents=True)
    sources.write_text(f"deb [signed-by={_KEYRING}] {_mirror()} {_RELEASE} main\n")
    options = {
        "Dir::Etc::SourceList": sources,
        "Dir::Etc::SourceParts": work / "empty",
        "Dir::State::Lists": work / "lists",
        "Dir::Cache": work,
        "Acquire::Languages": "none",
        "APT::Sandbox::User": "root",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
    subprocess.run([*apt, "update"], check=True)
    packages = [f"{package}/{_RELEASE}" for package in (*_DRIVER, *_COMPILER, *_LLVM)]
    subprocess.run([*apt, "download", *packages], cwd=debs, check=True)
    return debs


def _mirror() -> str:
    ask = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    sources = subprocess.run(ask, capture_output=True, text=True, check=True).stdout.split()
    mirrors = [source for source in sources if source.rstrip("/").endswith("/debian")]
    assert mirrors, "The old driver comes from a Debian mirror, and apt's sources name none."
    return mirrors[0]


def npu_driver_folder(folder: Path, version: str = "1.10.0") -> Path:
    """An unpacked NPU package in which some loadable library stands in for the driver."""
    (folder / "usr/lib").mkdir(parents=True)
    shutil.copy(_pydantic_core.__file__, folder / f"usr/lib/libze_intel_npu.so.{version}")
    (folder / "usr/lib/libze_intel_npu.so.1").symlink_to(f"/usr/lib/libze_intel_npu.so.{version}")
    return folder


def build_deb(folder: Path, version: str = "1.10.0") -> Path:
    (folder / "DEBIAN").mkdir(mode=0o755)
    fields = {"Package": "driver", "Version": version, "Architecture": "amd64", "Description": "A test"}
    (folder / "DEBIAN/control").write_text("".join(f"{key}: {value}\n" for key, value in fields.items()))
    subprocess.run(["dpkg-deb", "-Znone", "--build", folder], check=True, capture_output=True)
    return Path(f"{folder}.deb")


def gpu_driver_folder(folder: Path, *libraries: str) -> Path:
    """Some loadable library stands in for each of these, and for the compiler."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (*libraries, "libigc.so.1", "libigdfcl.so.1"):
        (folder / name).write_bytes(Path(_pydantic_core.__file__).read_bytes() + name.encode())
    return folder
