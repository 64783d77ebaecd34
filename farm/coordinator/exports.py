"""Writes a run to a zip, without what a public comment would hide."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from farm.records.access import ConflictError
from farm.records.files import File
from farm.records.job import MOST_TEXT, WHEELS, Job
from farm.records.secrets import HIDDEN, is_public_variable, is_secret_name
from farm.records.transfer import ExportedRun
from farm.report.job_text import job_text
from farm.report.recipe import without_secrets
from farm.report.redaction import Redactor, layer_names
from farm.store import runs, transfer
from farm.store.store import Store

RECORD, FILES = "run.json", "files/"

_PROGRAMS = (".py", ".sh", ".ipynb", ".yaml", ".yml", ".json", ".toml", ".txt", ".cfg", ".ini", ".env", "")
_PROSE = {"message", "before_message", "causes", "fault", "obstacle", "compiler_log", "refused", "data"}
_FARMS_OWN = {"kind", "sha256", "signature", "version", "label", "build", "host_kind"}
_FARMS_OWN |= {"script", "model", "file", "inputs", "expect", "folder"}


def write_export(store: Store, run: int, to: IO[bytes]) -> None:
    with store.read() as connection:
        if not runs.load_header(connection, run).state.ended:
            raise ConflictError(f"run {run} has not ended. Wait for it, or stop it with `farm cancel {run}`.")
        whole = transfer.load_whole(connection, run)
    public = _PublicCopy(store, whole).make()
    with ZipFile(to, "w", strict_timestamps=False) as archive:
        archive.writestr(RECORD, public.model_dump_json(), ZIP_DEFLATED)
        for sha256, size in {file.sha256: file.size for file in public.files}.items():
            if store.files.has(sha256):  # The others have been pruned.
                packing = ZIP_DEFLATED if size <= MOST_TEXT else ZIP_STORED
                archive.write(store.files.path(sha256), FILES + sha256, packing)


class _PublicCopy:
    def __init__(self, store: Store, whole: ExportedRun) -> None:
        self._files, self._whole = store.files, whole
        attempts = [attempt for cell in whole.cells for attempt in cell.attempts]
        seen = [attempt.observation for attempt in attempts if attempt.observation]
        self._redactor = Redactor.knowing(
            (row.setup for row in whole.matrix.rows),
            [str(store.settings.home), str(store.settings.cache), whole.model_dump_json()],
            layer_names(seen, whole.summary.reduction),
        )
        names = dict.fromkeys(attempt.host.name for attempt in attempts if attempt.host)
        self._hosts = {name: f"host-{number}" for number, name in enumerate(names, start=1)}
        self._copies = {
            file.sha256: self._copy(file, log=False)
            for name, file in whole.job.files.items()
            if Path(name).suffix.lower() in _PROGRAMS and file.size <= MOST_TEXT
        } | {one.log.sha256: self._copy(one.log, log=True) for one in seen if one.log}

    def make(self) -> ExportedRun:
        job = self._whole.job
        issue = job.issue if (job.issue or "").startswith("https://github.com/") else None
        plain = self._whole.replace(job=job.replace(text="", places={}, issue=None))
        public = ExportedRun.model_validate(self._hidden(plain.model_dump(), ""))
        text = self._redactor.code(job_text(job, is_public_variable))
        withheld = dict.fromkeys([*public.withheld, *self._withheld(job, public.job)])
        return public.replace(job=public.job.replace(text=text, issue=issue), withheld=tuple(withheld))

    def _withheld(self, job: Job, public: Job) -> Iterator[str]:
        for own, shown in zip(job.variants, public.variants, strict=True):
            values = shown.env | shown.config
            yield from (name for name, value in (own.env | own.config).items() if values[name] != value)
            if own.repro != shown.repro:
                yield "its command line"
        if job.indexes != public.indexes:
            yield "`indexes`"
        if job.criteria != public.criteria:
            yield "`bug` or `metric`"
        for name, file in job.files.items():
            if file != public.files[name] and self._marks(file) != self._marks(public.files[name]):
                yield f"a secret in {name}"

    def _marks(self, file: File) -> int:
        return (self._files.text(file) or "").count(HIDDEN)

    def _copy(self, file: File, *, log: bool) -> File:
        text = self._files.text(file)
        if text is None:
            # Its own hash would let a reader test guesses of a secret.
            return file.replace(sha256="0" * 64)
        clean = self._text(text, prose=True) if log else self._redactor.source(text)
        if clean == text or (not log and "\0" in text):
            return file
        return self._files.add_text(clean).replace(executable=file.executable)

    def _hidden(self, value: Any, name: str, *, prose: bool = False) -> Any:
        """Every text is redacted, unless farm itself wrote it or it names one of the job's files."""
        prose |= name in _PROSE
        match name, value:
            case (_, {"filename": str(), "url": _}):
                return value | {"url": None}
            case ("log_middle", dict()):
                return None
            case ("indexes", tuple()):
                return [index for index in value if index.startswith(WHEELS)]
            case ("env" | "config", dict()):
                return self._settings(name, value)
            case ("args", tuple()):
                return [self._text(arg) for arg in without_secrets(value)]
            case (_, {"sha256": str(sha256), "size": int()}) if sha256 in self._copies:
                return value | self._copies[sha256].model_dump(include={"sha256", "size"})
            case (_, dict()):
                return {key: self._hidden(one, key, prose=prose) for key, one in value.items()}
            case (_, tuple()):
                return [self._hidden(one, name, prose=prose) for one in value]
            case ("host" | "name", str()) if value in self._hosts:
                return self._hosts[value]
            case _ if type(value) is str and (prose or name not in _FARMS_OWN):
                return self._text(value, prose=prose)
        return value

    def _settings(self, kind: str, values: Mapping[str, str]) -> dict[str, str]:
        def is_public(name: str, value: str) -> bool:
            return is_public_variable(name, value) if kind == "env" else not is_secret_name(name)

        return {name: self._text(one) if is_public(name, one) else HIDDEN for name, one in values.items()}

    def _text(self, text: str, *, prose: bool = False) -> str:
        return self._redactor.prose(text, self._hosts) if prose else self._redactor.code(text)
