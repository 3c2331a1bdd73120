"""Workbooks of Excel and LibreOffice, through python-calamine.

A sheet becomes comma-separated text, so that the library finds its title rows and its header, and reads its mixed
cells, exactly as in a CSV file. A sheet has at most a million rows, so the text fits in memory.
"""

import csv
import io
import itertools
import zipfile
from typing import Any

from walnut._errors import Error
from walnut._formats.opened import Opened, Source, choose_part, quoted

_MAX_TITLE_ROWS = 50
_EXACT_BELOW = 1e15  # A spreadsheet keeps 15 digits of a number.


def open_workbook(source: Source) -> Opened:
    _require_workbook(source.location)
    import python_calamine as calamine

    with open(source.location, "rb") as file:  # Given a path, calamine would trust its extension.
        book = calamine.CalamineWorkbook.from_filelike(file)
    listed = [one for one in book.sheets_metadata if one.typ == calamine.SheetTypeEnum.WorkSheet]
    if source.part:
        names = [choose_part(source, [one.name for one in listed], "sheet")]
    else:
        names = [one.name for one in listed if one.visible == calamine.SheetVisibleEnum.Visible]
    filled = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.start is not None]
    sheets = _choose_sheets(source, filled)

    shown = ", ".join(quoted(sheet.name) for sheet in sheets)
    opened = Opened(source, f"the {'sheets' if len(sheets) > 1 else 'sheet'} {shown} of a workbook")
    if unread := [quoted(sheet.name) for sheet in filled if sheet not in sheets]:
        opened.notes.append(f"sheets that hold no table are not read: {', '.join(unread)}")
    _write_text(sheets, opened)
    return opened


def _require_workbook(file: str) -> None:
    with open(file, "rb") as stream:
        if stream.read(2) != b"PK":
            return
    with zipfile.ZipFile(file) as archive:
        if not any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist()):
            raise Error(f"{file} is a zip archive. Unpack it, and give the file or the folder that it holds")


def _choose_sheets(source: Source, sheets: list[Any]) -> list[Any]:
    """Returns the only table, or all the tables if they have one header, as a log with a sheet for each year has."""
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1] or sheets
    headers = [_header_of(sheet)[1] for sheet in tables]
    if len(tables) > 1 and all(header == headers[0] for header in headers):
        return tables
    name = choose_part(source._replace(part=""), [sheet.name for sheet in tables], "sheet")
    return [sheet for sheet in tables if sheet.name == name]


def _header_of(sheet: Any) -> tuple[int, list[Any]]:
    """Returns the index and the cells of the first row that is as full as any near the top."""
    top = itertools.islice(sheet.iter_rows(), sheet.start[0] + _MAX_TITLE_ROWS)
    return max(enumerate(top), key=lambda row: sum(cell != "" for cell in row[1]))


def _write_text(sheets: list[Any], opened: Opened) -> None:
    rounded: list[str] = []

    def spell(number: float) -> object:
        if abs(number) >= _EXACT_BELOW:
            rounded.append(f"{number:.0f}")
        elif number.is_integer():
            return int(number)
        return rounded[-1] if _EXACT_BELOW <= abs(number) < 2**53 else number

    text = io.StringIO()
    writer = csv.writer(text)
    for sheet in sheets:
        start = 0 if sheet is sheets[0] else _header_of(sheet)[0] + 1
        for row in itertools.islice(sheet.iter_rows(), start, None):
            writer.writerow([spell(cell) if type(cell) is float else cell for cell in row])
    opened.text = text.getvalue()
    if rounded:
        opened.notes.append(
            f"a spreadsheet keeps only 15 digits of a number such as {rounded[0]}, so if those are ids, several may "
            "have become one (store them as text)"
        )
