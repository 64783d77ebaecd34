"""The packages that link to OpenVINO's libraries, and so work only with the build that they were made for."""

from packaging.version import Version

COMPANIONS = ("openvino-genai", "openvino-tokenizers")


def matching_versions(openvino: str) -> str:
    """A specifier. Their versions have a fourth number: 2025.4.1.0, 2025.3.0.0.dev20250709, 2025.3.0.0rc1."""
    version = Version(openvino)
    release = ".".join(map(str, (*version.release, 0, 0)[:3]))
    if not version.is_prerelease:
        return f"=={release}.*"
    return f"=={release}.0{version.public.removeprefix(version.base_version)}"


def is_made_for(companion: str, openvino: str) -> bool:
    """Takes two versions."""
    ours, theirs = Version(companion), Version(openvino)
    same_release = (*ours.release, 0, 0)[:3] == (*theirs.release, 0, 0)[:3]
    return same_release and (ours.pre, ours.dev) == (theirs.pre, theirs.dev)
