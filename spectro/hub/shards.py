"""Clips and labels as parquet shards that `datasets` loads with Audio and ClassLabel columns."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import datasets

from spectro.audio.decode import Span, read

SHARD_BYTES = 200 * 2**20
_ROW_GROUP = 100  # What the Hub's viewer wants for audio.


def dataset_features(classes: Sequence[str], fields: Sequence[str], *, multi_label: bool) -> datasets.Features:
    text, label = datasets.Value("string"), datasets.ClassLabel(names=list(classes))
    own = {
        "audio": datasets.Audio(),
        "clip_id": text,
        "label": datasets.List(label) if multi_label else label,
        "label_source": text,
    }
    return datasets.Features(
        own | {"status": text, "confidence": datasets.Value("float32")} | dict.fromkeys(fields, text)
    )


def audio_cell(span: Span, name: str, *, channel: int | None) -> dict[str, Any]:
    """Encoded afresh, so that it holds the clip's own sound and none of the recording's tags."""
    content, suffix = read(span, channel=channel).encode_losslessly()
    return {"bytes": content, "path": name + suffix}


def write_shards(
    rows: Iterable[dict[str, Any]], features: datasets.Features, folder: Path, *, split: str
) -> list[Path]:
    import pyarrow.parquet

    paths = []
    for number, shard in enumerate(_in_shards(rows)):
        paths.append(folder / f"{split}-{number:05d}.parquet")
        # Straight to Arrow with the features' schema, since `datasets` would need torchcodec to encode the audio.
        pyarrow.parquet.write_table(
            pyarrow.Table.from_pylist(shard, features.arrow_schema), paths[-1], row_group_size=_ROW_GROUP
        )
    return paths


def _in_shards(rows: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    shard, size = [], 0
    for row in rows:
        shard.append(row)
        if (size := size + len(row["audio"]["bytes"])) >= SHARD_BYTES:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard
