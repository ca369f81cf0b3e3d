"""Input past a limit is refused within 20 s of processor time and 1 GB of memory, and leaves nothing behind."""

import zipfile

import numpy as np
import pyarrow.parquet
import pytest

from tests.support import children, victims
from tests.support.sounds import beep, write

TWO = {"classes": ["a", "b"]}


def claiming(path, name, size):
    """A zip whose index says that it unpacks to `size`."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, b"x")
        archive.filelist[0].file_size = size
    return path


def huge_table(folder):
    with (folder / "t.csv").open("wb") as file:
        file.truncate(2 * 10**9)
    return folder / "t.csv", TWO


def many_lines(folder):
    (folder / "t.csv").write_text("file\n" + "a.wav\n" * 4_100_000)
    return folder / "t.csv", TWO


def dense_parquet(folder):
    with pyarrow.parquet.ParquetWriter(
        folder / "t.parquet", (part := pyarrow.table({"file": pyarrow.repeat("a", 10**6)})).schema
    ) as writer:
        for _ in range(6):
            writer.write_table(part)
    return folder / "t.parquet", TWO


def many_classes(folder):
    write(folder / "a.wav", np.zeros(16_000 * 30))
    (folder / "t.csv").write_text(
        "file,start,duration,label\n" + "".join(f"a.wav,{n / 1000},1,c{n}\n" for n in range(20_000))
    )
    return folder / "t.csv", {}


CASES = {
    "a zip": (lambda folder: (claiming(folder / "a.zip", "a.wav", 10**12), TWO), "unpacks to 1,000.0 GB"),
    "a table": (huge_table, "may hold 1.0 GB"),
    "a table's lines": (many_lines, "4,100,001 lines"),
    "a workbook": (lambda folder: (claiming(folder / "t.xlsx", "sheet.xml", 10**11), TWO), "may hold 1.0 GB"),
    "parquet rows": (dense_parquet, "6,000,000 lines"),
    "classes": (many_classes, "at most 500 classes"),
    "a clip": (lambda folder: (write(folder / "a.flac", np.zeros(100 * 36_000), 100), TWO), "set a window length"),
    "clips": (
        lambda folder: (write(folder / "a.wav", beep(500, 0)), TWO | {"window_s": 0.1, "hop_s": 1e-7}),
        "2,000,000",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_quickly_and_clearly(case, tmp_path):
    make, expected = CASES[case]
    source, options = make(tmp_path)
    message, took_s = children.rest_of(children.start(victims.with_little_memory, tmp_path / "p", source, options)[1])
    assert expected in message
    assert took_s < 20
    assert not [*tmp_path.glob("p"), *tmp_path.glob(".*")]
