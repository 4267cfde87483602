"""The one reader of tables, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bestshot.core import limits
from bestshot.core.errors import SourceError
from bestshot.core.files import read_text

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_NUMBER = r"[-+]?[\d.,]+(e[-+]?\d+)?"
_GROUPED = re.compile(r"[-+−]?\d{1,3}([.,'\s])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
"""Thousands beside a decimal mark, as in 1.234,5, which can be read only one way."""


@dataclass(frozen=True, slots=True)
class Row:
    table: Path
    line: int
    cells: dict[str, str]

    def fault(self, cause: str) -> SourceError:
        return SourceError(f"{self.table}, line {self.line}: {cause}")

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.fault(f"{column} is empty")
        return self.cells[column]

    def number(self, column: str) -> float:
        """A comma is a decimal mark. `read_table` has refused a column where it could mean thousands."""
        text = self.text(column)
        try:
            plain = text.replace(grouped[1], "") if (grouped := _GROUPED.fullmatch(text)) else text
            number = float(plain.replace(",", ".").replace("−", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or "_" in text:
            raise self.fault(f"{column} is {text!r}, not a plain number")
        return number

    def path(self, column: str) -> Path:
        """Relative to the table, with either kind of slash."""
        return self.table.parent / self.text(column).replace("\\", "/")


def read_table(path: Path, columns: Sequence[str], numbers: Sequence[str] = (), headless: bool = False) -> list[Row]:
    """The rows below the first line that names all the `columns`, with every column's name in lower case.

    Args:
        numbers: the columns that will be read as numbers.
        headless: the format has no header, and the rows begin at the first line of numbers.
    """
    text = read_text(path, limits.TABLE_BYTES, SourceError)
    start = _find_start(path, text, columns, headless)
    if start is None:
        if headless and not text.strip():
            return []
        raise SourceError(f"{path}: found no {'line' if headless else 'header'} with the columns {', '.join(columns)}")
    separator, first_line, names = start
    rows = []
    for line, cells in _records(path, text, separator):
        if line < first_line or not any(cells) or _names(cells) == names:
            continue
        row = Row(path, line, dict(zip(names, cells, strict=False)))
        if any(cells[len(names) :]) and not headless:
            raise row.fault(f"more cells than the header has; put quotes around a value that holds {separator!r}")
        rows.append(row)
    for column in numbers:
        _refuse_thousands(rows, column)
    return rows


def _find_start(path: Path, text: str, columns: Sequence[str], headless: bool) -> tuple[str, int, list[str]] | None:
    """The separator, the first line of data, and the columns' names."""
    head = "".join(text[: 1 << 16].splitlines(keepends=True)[:_HEADER_WITHIN])
    # With decimal commas, a line of numbers splits at commas too, so they are tried last.
    for separator in (_SEPARATORS[::-1] + " ") if headless else _SEPARATORS:
        for line, cells in _records(path, head, separator):
            names = _names(cells)
            if headless:
                if len(cells) >= 6 and all(re.fullmatch(_NUMBER, cell) for cell in names[:6]):
                    above = (number for number, cells in _records(path, head, separator) if _is_a_faulty_row(cells))
                    return separator, min(line, next(above, line)), list(columns)
            elif set(columns) <= set(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise SourceError(f"{path}, line {line}: two columns are called {twice[0]}")
                return separator, line + 1, names
    return None


def _is_a_faulty_row(cells: list[str]) -> bool:
    """Whether a line above the first good one is no title or header: it has several cells, and most are numbers."""
    filled = [cell for cell in _names(cells) if cell]
    numbers = sum(bool(re.fullmatch(_NUMBER, cell)) for cell in filled)
    return len(filled) > 1 and (2 * numbers > len(filled) or (len(filled) >= 6 and numbers > 0))


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise SourceError(f"{path}, line {reader.line_num}: {error}") from None


def _names(cells: list[str]) -> list[str]:
    return [cell.lower() for cell in cells]


def _refuse_thousands(rows: list[Row], column: str) -> None:
    """1,234 is a decimal only if another cell of the column shows that commas are; 1.234 among such cells is not."""
    cells = [(row, row.cells.get(column, "")) for row in rows]
    with_comma = [(row, text) for row, text in cells if "," in text and "." not in text]
    if not with_comma:
        return
    grouped = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    decimal_commas = any(not grouped.fullmatch(text) for _, text in with_comma)
    for row, text in [(row, text) for row, text in cells if "." in text] if decimal_commas else with_comma:
        if grouped.fullmatch(text):
            raise row.fault(f"{column} is {text!r}, which may be a decimal or thousands; write it like 1234.5")


def as_text(cell: str) -> str:
    """The cell, marked if a spreadsheet would run it as a formula, or take it for a number or a date."""
    cell = cell.encode(errors="replace").decode()
    misread = re.match(r"\s*[-=+@]|[\t\r]|\d[\d.,:/% -]{0,18}$|\d+e\d+$", cell, re.I)
    return f"'{cell}" if misread else cell
