"""The forms that a report can take. Light enough for the command line's help to import."""

from enum import StrEnum


class Format(StrEnum):
    TERMINAL = "terminal"
    HTML = "html"
    MARKDOWN = "markdown"
    JSON = "json"
    JUNIT = "junit"
    CSV = "csv"
