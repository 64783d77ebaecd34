"""Where packages come from, by the user's own pip and uv settings."""

import configparser
import os
import re
import ssl
import sys
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from farm.packages.errors import Unavailable, redact
from farm.records.base import Record
from farm.records.errors import LabError


class Sources(Record):
    """Its URLs may hold credentials: they go to the network and to uv's variables, and nowhere else."""

    index: str | None = None
    """None for the public one."""
    extra_indexes: tuple[str, ...] = ()
    job_indexes: tuple[str, ...] = ()
    """Those of the extra indexes that a job named. They are not trusted."""
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    strategy: str = "unsafe-best-match"
    """How uv chooses among indexes. The default is what pip does."""
    certificates: str | None = None
    client_certificate: str | None = None
    trusted_hosts: tuple[str, ...] = ()
    proxy: str | None = None

    def with_indexes(self, indexes: Sequence[str]) -> "Sources":
        """With the URLs among a job's `indexes`. Its folders arrive as wheels instead."""
        urls = [index for index in indexes if "://" in index]
        for url in urls:
            if not re.fullmatch(r"https?://[^\s$/][^\s$]*", url):
                raise Unavailable(
                    f"{redact(url)!r} cannot be an index. Give an http(s) URL, or a folder beside the job."
                )
        return self.model_copy(
            update={"extra_indexes": (*urls, *self.extra_indexes), "job_indexes": tuple(urls)}
        )


def read_sources(variables: Mapping[str, str] = os.environ) -> Sources:
    """Lists are joined. Where both tools set one value, uv's wins."""
    try:
        return _join(_pip_settings(variables), _uv_settings(variables), variables)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, configparser.Error) as error:
        raise LabError(f"Cannot read your pip or uv settings: {redact(str(error))}") from None


def _join(pip: Mapping[str, str], uv: Mapping[str, Any], variables: Mapping[str, str]) -> Sources:
    def listed(name: str) -> list[str]:
        return [*uv.get(name, ()), *pip.get(name, "").split()]

    tables = [table for table in uv.get("index", ()) if not table.get("explicit")]
    flat = [_signed(table, variables) for table in tables if table.get("format") == "flat"]
    tables = [table for table in tables if table.get("format") != "flat"]
    default = next((_signed(table, variables) for table in tables if table.get("default")), None)
    extra = [_signed(table, variables) for table in tables if not table.get("default")]
    # Who names a private index to uv counts on it to hide public packages of the same name.
    strategy = "first-index" if extra or uv.get("extra-index-url") else "unsafe-best-match"
    system = any(_is_on(uv.get(name)) for name in ("native-tls", "system-certs"))
    return Sources(
        index=default or uv.get("index-url") or pip.get("index-url"),
        extra_indexes=tuple(dict.fromkeys(extra + listed("extra-index-url"))),
        find_links=tuple(dict.fromkeys(map(_anchored, flat + listed("find-links")))),
        no_index=_is_on(uv.get("no-index")) or _is_on(pip.get("no-index")),
        strategy=uv.get("index-strategy", strategy),
        certificates=pip.get("cert")
        or variables.get("SSL_CERT_FILE")
        or variables.get("REQUESTS_CA_BUNDLE")
        or (ssl.get_default_verify_paths().cafile if system else None),
        client_certificate=variables.get("SSL_CLIENT_CERT") or pip.get("client-cert"),
        trusted_hosts=(*uv.get("allow-insecure-host", ()), *listed("trusted-host")),
        proxy=pip.get("proxy"),
    )


def _pip_settings(variables: Mapping[str, str]) -> dict[str, str]:
    system, user = _config_folders(variables)
    named = variables.get("PIP_CONFIG_FILE")
    files = [*(folder / "pip/pip.conf" for folder in system), Path("/etc/pip.conf")]
    if not (named and os.path.exists(named)):
        files += [Path.home() / ".pip/pip.conf", user / "pip/pip.conf"]
    files += [Path(sys.prefix, "pip.conf"), *([Path(named)] if named else [])]
    parser = configparser.RawConfigParser()
    parser.read([] if named == os.devnull else files, encoding="utf-8")
    found = [
        item for name in ("global", "install") if parser.has_section(name) for item in parser.items(name)
    ]
    found += [(name[4:], value) for name, value in variables.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in found if value}


def _uv_settings(variables: Mapping[str, str]) -> dict[str, Any]:
    system, user = _config_folders(variables)
    files = [folder / "uv/uv.toml" for folder in (Path("/etc"), *system, user)]
    if named := variables.get("UV_CONFIG_FILE"):
        files = [Path(named)]
    elif _is_on(variables.get("UV_NO_CONFIG")):
        files = []
    layers = []
    for path in filter(os.path.isfile, files):
        document = tomllib.loads(path.read_text(encoding="utf-8"))
        layers += [document, document.get("pip", {})]
    settings: dict[str, Any] = {}
    for layer in (*layers, _uv_variables(variables)):
        for name, value in layer.items():
            settings[name] = value + settings.get(name, []) if isinstance(value, list) else value
    return settings


def _uv_variables(variables: Mapping[str, str]) -> dict[str, Any]:
    def table(entry: str, *, default: bool) -> dict[str, Any]:
        named = re.fullmatch(r"([\w.-]+)=(.+)", entry)
        return {"name": named[1] if named else "", "url": named[2] if named else entry, "default": default}

    default = variables.get("UV_DEFAULT_INDEX") or variables.get("UV_INDEX_URL", "")
    layer = {
        "index": [table(entry, default=False) for entry in variables.get("UV_INDEX", "").split()]
        + [table(entry, default=True) for entry in default.split()],
        "extra-index-url": variables.get("UV_EXTRA_INDEX_URL", "").split(),
        "find-links": [link for link in variables.get("UV_FIND_LINKS", "").split(",") if link],
        "allow-insecure-host": variables.get("UV_INSECURE_HOST", "").split(),
        "index-strategy": variables.get("UV_INDEX_STRATEGY"),
        "native-tls": variables.get("UV_NATIVE_TLS"),
        "system-certs": variables.get("UV_SYSTEM_CERTS"),
    }
    return {name: value for name, value in layer.items() if value}


def _config_folders(variables: Mapping[str, str]) -> tuple[list[Path], Path]:
    system = [Path(folder) for folder in (variables.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    return system, Path(variables.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _signed(table: Mapping[str, Any], variables: Mapping[str, str]) -> str:
    """The URL of one of uv's named indexes, with the credentials that its variables give."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", table.get("name", "")).upper()
    user, password = (
        quote(variables.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")
    )
    url = urlsplit(str(table["url"]))
    return (
        url._replace(netloc=f"{user}:{password}@{url.netloc}").geturl() if user or password else table["url"]
    )


def _anchored(location: str) -> str:
    return location if "://" in location else Path(os.path.expanduser(location)).absolute().as_uri()


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")
