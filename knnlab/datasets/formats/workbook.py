"""Excel and OpenDocument workbooks. A sheet's cells are read as those of a CSV file are."""

import re
import zipfile
from pathlib import Path
from typing import Any

from knnlab.datasets import numerals
from knnlab.datasets.contents import Request, Table
from knnlab.datasets.formats import delimited
from knnlab.datasets.refusals import check_fits, check_unpacked, listing


def read(path: Path, request: Request) -> Table:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked(
                path.name, sum(member.file_size for member in archive.infolist()), path.stat().st_size
            )
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        shown = (about for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible)
        names = [about.name for about in shown if about.typ == SheetTypeEnum.WorkSheet]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    sheet = max(sheets, key=lambda sheet: sheet.height * (sheet.width - 1))
    if others := [other.name for other in sheets if other is not sheet and other.height]:
        request.notes.append(
            f"Read the largest sheet of {path.name}, {sheet.name!r}, and not {listing(others)}."
        )
    check_fits(path.name, 100 * sheet.height * sheet.width)
    rows: Any = enumerate(sheet.to_python(skip_empty_area=False, preserve_errors=True), 1)
    filled = ((line, cells) for line, row in rows if any(cells := list(map(_text, row))))
    return delimited.from_rows(filled, path.name, request)


def _text(value: Any) -> str:
    if not isinstance(value, float):
        return str(getattr(value, "value", value)).strip()  # an error's value is its text, such as #DIV/0!
    text = repr(value).removesuffix(".0")
    return (
        f"{text}0" if re.fullmatch(numerals.MAYBE_THOUSANDS, text) else text
    )  # a true 1.234 has no thousands
