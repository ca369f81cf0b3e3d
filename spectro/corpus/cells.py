"""Table files to rows of text. Nothing is converted, so `01` and `NA` stay as they are."""

import csv
import datetime
import io
import json
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import python_calamine

from spectro import limits
from spectro.errors import SourceError

Sheet = list[list[str]]


def require_size(path: Path) -> None:
    """A workbook or a parquet file counts as it is when unpacked."""
    size, suffix = path.stat().st_size, path.suffix.lower()
    if suffix == ".parquet":
        import pyarrow.parquet

        about = pyarrow.parquet.read_metadata(path)
        require_rows(path, about.num_rows)
        groups = map(about.row_group, range(about.num_row_groups))
        size = max(sum(group.total_byte_size for group in groups), 8 * about.num_rows * about.num_columns)
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as book:
            size = sum(part.file_size for part in book.infolist())
    if size > limits.current.table_bytes:
        raise SourceError(
            f"{path.name} holds {limits.size(size)}, and a table may hold {limits.size(limits.current.table_bytes)}. "
            "Split it."
        )


def require_rows(path: Path, lines: int) -> None:
    """Raven writes two rows for a clip, and a spreadsheet may pad a table with a million empty ones."""
    if lines > max(2 * limits.current.clips, 2**20 + 1):
        raise SourceError(f"{path.name} has {lines:,} lines, and a project at most {limits.current.clips:,} clips.")


def read_sheets(path: Path) -> list[Sheet]:
    try:
        require_size(path)
        return list(READERS[path.suffix.lower()](path))
    except (OSError, ValueError, csv.Error, zipfile.BadZipFile, python_calamine.CalamineError) as error:
        raise SourceError(f"{path.name} cannot be read as a {path.suffix} table: {error}.") from error


def as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case float() if value != value:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime.date() | datetime.time():
            return value.isoformat()
    return unicodedata.normalize("NFC", str(value)).replace("\0", "").strip()


def decode(path: Path) -> str:
    import chardet

    require_size(path)
    data = path.read_bytes()
    return data.decode(chardet.detect(data, max_bytes=len(data) or 1)["encoding"] or "utf-8").replace("\0", "")


def _read_delimited(path: Path) -> Iterator[Sheet]:
    import clevercsv

    text = decode(path)
    require_rows(path, text.count("\n"))
    dialect = clevercsv.Detector().detect(text[:20_000], delimiters=",;\t|")
    delimiter = (dialect and dialect.delimiter) or ","
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    yield [[as_text(cell) for cell in row] for row in reader]


def _read_workbook(path: Path) -> Iterator[Sheet]:
    with python_calamine.CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            yield [[as_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]


def _read_json_lines(path: Path) -> Iterator[Sheet]:
    records, text = [], decode(path)
    require_rows(path, text.count("\n"))
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                records.append(dict(json.loads(line)))
            except (ValueError, TypeError) as error:
                raise ValueError(f"line {number} is not a JSON object") from error
    yield _from_records(records)


def _read_parquet(path: Path) -> Iterator[Sheet]:
    import pyarrow.parquet

    yield _from_records(pyarrow.parquet.read_table(path).to_pylist())


def _from_records(records: list[dict[str, object]]) -> Sheet:
    names = list(dict.fromkeys(name for record in records for name in record))
    return [[as_text(name) for name in names], *([as_text(record.get(name)) for name in names] for record in records)]


READERS: dict[str, Callable[[Path], Iterator[Sheet]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab"), _read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson"), _read_json_lines),
    ".parquet": _read_parquet,
}
