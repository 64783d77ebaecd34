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
from urllib.parse import quote

from farm.packages.errors import Unavailable, redact
from farm.records.base import Record
from farm.records.errors import LabError

_Layer = dict[str, Any]
"""Settings from one place, by their names in uv.toml and pip.conf."""


class Sources(Record):
    """Its URLs may hold credentials: they may go only to the network and to uv's variables."""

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
        return self.replace(extra_indexes=(*urls, *self.extra_indexes), job_indexes=tuple(urls))


def read_sources(variables: Mapping[str, str] = os.environ) -> Sources:
    """Lists are joined. Where both tools set one value, uv's wins."""
    try:
        return _join(_uv_layers(variables), _pip_settings(variables), variables)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, configparser.Error) as error:
        raise LabError(f"Cannot read your pip or uv settings: {redact(str(error))}") from None


def _join(uv: Sequence[_Layer], pip: _Layer, variables: Mapping[str, str]) -> Sources:
    def first(name: str) -> Any:
        return next((layer[name] for layer in (*uv, pip) if layer.get(name)), None)

    def listed(name: str, layers: Sequence[_Layer] = (*uv, pip)) -> list[Any]:
        values = [layer.get(name, ()) for layer in layers]
        return [item for value in values for item in (value.split() if isinstance(value, str) else value)]

    named: dict[str, list[str]] = {"flat": [], "default": [], "extra": []}
    for table in listed("index", uv):
        kind = "flat" if table.get("format") == "flat" else "default" if table.get("default") else "extra"
        if not table.get("explicit"):
            named[kind].append(_with_login(table, variables))
    # A user who gives uv a private index counts on it to hide public packages of the same name.
    private = named["extra"] or listed("extra-index-url", uv)
    system = _is_on(first("native-tls")) or _is_on(first("system-certs"))
    return Sources(
        index=next(iter(named["default"]), first("index-url")),
        extra_indexes=tuple(dict.fromkeys(named["extra"] + listed("extra-index-url"))),
        find_links=tuple(dict.fromkeys(map(_as_url, named["flat"] + listed("find-links")))),
        no_index=_is_on(first("no-index")),
        strategy=first("index-strategy") or ("first-index" if private else "unsafe-best-match"),
        certificates=pip.get("cert")
        or variables.get("SSL_CERT_FILE")
        or variables.get("REQUESTS_CA_BUNDLE")
        or (ssl.get_default_verify_paths().cafile if system else None),
        client_certificate=variables.get("SSL_CLIENT_CERT") or pip.get("client-cert"),
        trusted_hosts=(*listed("insecure-host"), *listed("allow-insecure-host"), *listed("trusted-host")),
        proxy=pip.get("proxy"),
    )


def _pip_settings(variables: Mapping[str, str]) -> _Layer:
    system, user = _config_folders(variables)
    named = variables.get("PIP_CONFIG_FILE")
    files = [*(folder / "pip/pip.conf" for folder in system), Path("/etc/pip.conf")]
    if not (named and os.path.exists(named)):
        files += [Path.home() / ".pip/pip.conf", user / "pip/pip.conf"]
    files += [Path(sys.prefix, "pip.conf"), *([Path(named)] if named else [])]
    parser = configparser.RawConfigParser(default_section="global")
    parser.read([] if named == os.devnull else files, encoding="utf-8")
    return _layer(parser["install" if "install" in parser else "global"]) | _layer(variables, "PIP_")


def _uv_layers(variables: Mapping[str, str]) -> list[_Layer]:
    """The variables, and then each file. An earlier layer overrides a later one."""
    own = _layer(variables, "UV_")
    system, user = _config_folders(variables)
    usual = [] if _is_on(own.get("no-config")) else [user, *reversed(system), Path("/etc")]
    files = [own["config-file"]] if "config-file" in own else [folder / "uv/uv.toml" for folder in usual]
    tables = [_index_table(entry) for entry in own.get("index", "").split()]
    if default := own.get("default-index") or own.get("index-url"):
        tables.append(_index_table(default) | {"default": True})
    layers = [own | {"index": tables, "find-links": re.findall("[^,]+", own.get("find-links", ""))}]
    for path in filter(os.path.isfile, files):
        document = tomllib.loads(Path(path).read_text(encoding="utf-8"))
        layers += [document.get("pip", {}), document]
    return layers


def _layer(settings: Mapping[str, str], prefix: str = "") -> _Layer:
    found = {name[len(prefix) :]: value for name, value in settings.items() if name.startswith(prefix)}
    return {name.lower().replace("_", "-"): value for name, value in found.items() if value}


def _index_table(entry: str) -> _Layer:
    """`URL` or `NAME=URL`, as a table of uv.toml would give it."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", entry)
    return {"name": named[1], "url": named[2]} if named else {"url": entry}


def _config_folders(variables: Mapping[str, str]) -> tuple[list[Path], Path]:
    system = [Path(folder) for folder in (variables.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    return system, Path(variables.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _with_login(table: Mapping[str, Any], variables: Mapping[str, str]) -> str:
    """The URL of one of uv's named indexes, with the credentials that its variables give."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", table.get("name", "")).upper()
    login = ":".join(quote(variables.get(prefix + part, ""), safe="") for part in ("_USERNAME", "_PASSWORD"))
    url: str = table["url"]
    return url if login == ":" else url.replace("://", f"://{login}@", 1)


def _as_url(location: str) -> str:
    return location if "://" in location else Path(os.path.expanduser(location)).absolute().as_uri()


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")
