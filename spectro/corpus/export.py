"""A table of labels to a file."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from spectro.corpus.columns import shield
from spectro.errors import ProjectError
from spectro.files import staged

if TYPE_CHECKING:
    import pandas as pd


def export_table(table: "pd.DataFrame", path: Path, *, format: str | None = None) -> None:
    name = (format or path.suffix).lower().lstrip(".")
    if name not in WRITERS:
        raise ProjectError(
            f"{path.name}: {name or 'no suffix'} is not a format that spectro writes. Use {', '.join(WRITERS)}."
        )
    try:
        with staged(path) as draft:
            WRITERS[name](table, draft)
    except OSError as error:
        raise ProjectError(f"{path} cannot be written ({error.strerror}). Is it open in another program?") from error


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
