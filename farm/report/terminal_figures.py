"""A table of figures for a terminal. Where a label does not fit beside its figures, it goes above them."""

from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len
from rich.text import Text

from farm.report.figures import Figure, titles_of

_STYLES = {"worse": "bold red", "better": "bold green", "": ""}
_GAP = 2


class FigureColumns:
    def __init__(self, corner: Text, rows: Sequence[tuple[Text, Mapping[str, Figure]]], width: int) -> None:
        """Takes each row's label and figures."""
        self._corner = corner
        self._widths = {
            title: _GAP
            + max(cell_len(text) for _, own in rows if title in own for text in (title, *own[title][:2]))
            for title in titles_of(figures for _, figures in rows)
        }
        margin = max([corner.cell_len, *(label.cell_len for label, figures in rows if figures)])
        self._margin = margin if margin + sum(self._widths.values()) <= width else 0

    def header(self) -> Iterator[Text]:
        yield from self._line(self._corner, {title: Text(title, "dim") for title in self._widths})

    def row(self, label: Text, figures: Mapping[str, Figure]) -> Iterator[Text]:
        yield from self._line(
            label, {title: Text(one.value, _STYLES[one.trend]) for title, one in figures.items()}
        )
        yield from self._line(
            Text(), {title: Text(one.aside, "dim") for title, one in figures.items() if one.aside}
        )

    def _line(self, label: Text, texts: Mapping[str, Text]) -> Iterator[Text]:
        if label and not (self._margin and texts):
            yield label
            label = Text()
        if texts:
            line = Text.assemble(label, " " * (self._margin - label.cell_len + _GAP))
            for title, width in self._widths.items():
                text = texts.get(title, Text())
                line += Text.assemble(text, " " * (width - text.cell_len))
            yield line
