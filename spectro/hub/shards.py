"""Clips and labels as parquet shards that `datasets` loads with Audio and ClassLabel columns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

import datasets
import pyarrow.parquet

from spectro.audio.decode import read
from spectro.audio.span import Span

Row = dict[str, Any]
SHARD_BYTES = 200 * 2**20
_AUDIO_ROWS, _OTHER_ROWS = 100, 10_000  # In a row group. The first is what the Hub's viewer wants.


def dataset_features(columns: Sequence[str], classes: Sequence[str], *, multi_label: bool) -> datasets.Features:
    label = datasets.ClassLabel(names=list(classes))
    kinds = {
        "audio": datasets.Audio(),
        "label": datasets.List(label) if multi_label else label,
        "confidence": datasets.Value("float32"),
        **dict.fromkeys(("start_s", "duration_s"), datasets.Value("float64")),
    }
    return datasets.Features({name: kinds.get(name, datasets.Value("string")) for name in columns})


def audio_cell(span: Span, name: str, *, channel: int | None) -> Row:
    """Encoded afresh, so that it holds the clip's own sound and none of the recording's tags."""
    content, suffix = read(span, channel=channel).encode_losslessly()
    return {"bytes": content, "path": name + suffix}


def write_shards(rows: Iterable[Row], features: datasets.Features, folder: Path, *, split: str) -> Iterator[Path]:
    """Each as soon as it is whole. Only one row group is in memory at a time."""
    groups = _in_groups(iter(rows), _AUDIO_ROWS if "audio" in features else _OTHER_ROWS)
    group = next(groups, None)
    for number in count():
        if not group:
            return
        path, size = folder / f"{split}-{number:05d}.parquet", 0
        # Straight to Arrow with the features' schema, since `datasets` would need torchcodec to encode the audio.
        with pyarrow.parquet.ParquetWriter(path, features.arrow_schema) as writer:
            while group and size < SHARD_BYTES:
                writer.write_table(table := pyarrow.Table.from_pylist(group, features.arrow_schema))
                group, size = next(groups, None), size + table.nbytes
        yield path


def _in_groups(rows: Iterator[Row], most: int) -> Iterator[list[Row]]:
    while True:
        group, size = [], 0
        for row in islice(rows, most):
            group.append(row)
            if (size := size + len(row.get("audio", {}).get("bytes", b""))) >= SHARD_BYTES / 4:
                break
        if not group:
            return
        yield group
