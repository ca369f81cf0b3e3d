"""Clips as audio files, in a folder for each class."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from spectro.audio.decode import read
from spectro.audio.span import Span
from spectro.corpus.annotation_writers import names_in
from spectro.corpus.export import labelled_rows, new_folder

if TYPE_CHECKING:
    import pandas as pd


def write_class_folders(table: "pd.DataFrame", spans: Mapping[str, Span], path: Path, *, channel: int | None) -> None:
    folders: dict[str, str] = {}
    with new_folder(path) as draft:
        for row in labelled_rows(table):
            content, suffix = read(spans[row["clip_id"]], channel=channel).encode_losslessly()
            for name in names_in(row):
                if name not in folders:
                    (draft / folders.setdefault(name, _folder_name(name, folders))).mkdir()
                (
                    draft / folders[name] / f"{_safe(PurePosixPath(row['file']).stem)}-{row['clip_id'][:8]}{suffix}"
                ).write_bytes(content)


def _folder_name(name: str, taken: Mapping[str, str]) -> str:
    """`S` and `s` would be one folder on Windows and macOS."""
    clashes = _safe(name).casefold() in {folder.casefold() for folder in taken.values()}
    return f"{_safe(name)} ({len(taken) + 1})" if clashes else _safe(name)


def _safe(name: str) -> str:
    return re.sub(r'[\x00-\x1f<>:"/\\|?*%]|^\.|[. ]$', lambda found: f"%{ord(found[0]):02X}", name[:60])
