"""A table of labels to a file."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from spectro.corpus.annotation_writers import FORMATS, Format, Row
from spectro.corpus.columns import shield
from spectro.errors import ProjectError
from spectro.files import saving, staged

if TYPE_CHECKING:
    import pandas as pd

_BY_SUFFIX = {".eaf": "elan"}


def export_table(
    table: "pd.DataFrame", path: Path, *, format: str | None = None, lengths_s: Mapping[str, float] | None = None
) -> None:
    """A table is one file. Annotations are a folder with a file for each recording, or with one recording that file."""
    name = (format or _BY_SUFFIX.get(path.suffix.lower(), path.suffix)).lower().lstrip(".")
    with saving(path):
        if name in WRITERS:
            with staged(path) as draft:
                WRITERS[name](table, draft)
        elif name in FORMATS and "start_s" in table:
            _write_annotations(table, path, FORMATS[name], lengths_s or {})
        else:
            known = ", ".join([*WRITERS, *FORMATS] if "start_s" in table else WRITERS)
            raise ProjectError(f"{path.name}: {name or 'no suffix'} is not a format for this table. Use {known}.")


def labelled_rows(table: "pd.DataFrame") -> list[Row]:
    labelled = table[table.label.notna()].sort_values(["file", "start_s"], kind="stable")
    return list(labelled.astype(object).where(labelled.notna(), None).to_dict("records"))


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Never one that holds files: the user's own annotations may be among them."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ProjectError(f"{path} exists. Name a new or empty folder.")
    with staged(path) as draft:
        draft.mkdir()
        yield draft


def _write_annotations(table: "pd.DataFrame", path: Path, kind: Format, lengths_s: Mapping[str, float]) -> None:
    by_file = {file: list(rows) for file, rows in groupby(labelled_rows(table), key=lambda row: row["file"])}
    if path.suffix and kind.suffix.lower().endswith(path.suffix.lower()):
        if len(by_file) > 1:
            raise ProjectError(
                f"{path.name} can describe one recording, and there are {len(by_file):,}. Name a folder and the format."
            )
        with staged(path) as draft:
            file = next(iter(by_file), "")
            kind.write(by_file.get(file, []), lengths_s.get(file, 0.0), draft)
        return
    names = {
        file: PurePath(*(part for part in PurePath(file).parts[PurePath(file).is_absolute() :] if part != ".."))
        for file in by_file
    }
    if any(PurePath(file).is_absolute() for file in by_file):
        common = os.path.commonpath([name.parent for name in names.values()])
        names = {file: name.relative_to(common) for file, name in names.items()}
    stems = Counter(name.with_suffix("") for name in names.values())
    with new_folder(path) as draft:
        for file, rows in by_file.items():
            stem = names[file].with_suffix("")
            target = draft / f"{stem if stems[stem] == 1 else names[file]}{kind.suffix}"
            target.parent.mkdir(parents=True, exist_ok=True)
            kind.write(rows, lengths_s.get(file, 0.0), target)


def as_csv(table: "pd.DataFrame", separator: str = ",") -> str:
    safe = table.map(lambda cell: shield(cell) if isinstance(cell, str) else cell).rename(columns=shield)
    return str(safe.to_csv(index=False, sep=separator, lineterminator="\n"))


def _delimited(separator: str) -> Callable[["pd.DataFrame", Path], None]:
    def write(table: "pd.DataFrame", path: Path) -> None:
        text = as_csv(table, separator)
        # Excel garbles UTF-8 without a byte-order mark, and some scripts trip on one, so it is there only if needed.
        path.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))

    return write


def _excel(table: "pd.DataFrame", path: Path) -> None:
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file:
        table.to_excel(file, sheet_name="labels", index=False, engine="xlsxwriter", engine_kwargs={"options": options})


WRITERS: dict[str, Callable[["pd.DataFrame", Path], None]] = {
    "csv": _delimited(","),
    "tsv": _delimited("\t"),
    "xlsx": _excel,
    "parquet": lambda table, path: table.to_parquet(path, index=False),
}
