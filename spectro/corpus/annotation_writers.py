"""One recording's labelled clips as an annotation file."""

import csv
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spectro.corpus.columns import shield
from spectro.corpus.listing import OWN_TIER, Mark

Row = dict[str, Any]
_RAVEN_TOP_HZ = 8000  # Raven needs a box. Labels cover all frequencies, and the model hears up to here.


@dataclass(frozen=True)
class Format:
    suffix: str
    write: Callable[[list[Row], float, Path], None]
    """Gets the recording's rows, its length in seconds, and the path."""


def names_in(row: Row) -> list[str]:
    return json.loads(row["label_list"]) if row.get("label_list") else [row["label"]]


def _marks(rows: list[Row]) -> list[Mark]:
    return [
        Mark(row["start_s"], round(row["start_s"] + row["duration_s"], 6), name)
        for row in rows
        for name in names_in(row)
    ]


def _tiers(rows: list[Row]) -> dict[str, list[Mark]]:
    """Intervals of one tier may not overlap."""
    lanes: list[list[Mark]] = [[]]
    for mark in _marks(rows):
        if (lane := next((lane for lane in lanes if not lane or lane[-1].end_s <= mark.start_s), None)) is None:
            lanes.append(lane := [])
        lane.append(mark)
    return {f"{OWN_TIER} {number}" if number > 1 else OWN_TIER: lane for number, lane in enumerate(lanes, 1)}


def _table(path: Path, separator: str, header: list[str], rows: list[list[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        cells = ([shield(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows([header, *cells])


def _raven(rows: list[Row], length_s: float, path: Path) -> None:
    """The last columns let spectro tell the model's labels from people's when it reads the table again."""
    header = [
        "Selection",
        "View",
        "Channel",
        "Begin Time (s)",
        "End Time (s)",
        "Low Freq (Hz)",
        "High Freq (Hz)",
        "Annotation",
    ]
    extras = [
        "clip_id",
        "label_source",
        *(name for name in ("label_list", "confidence", "certificate") if rows and name in rows[0]),
    ]
    body = [
        [
            number,
            "Spectrogram 1",
            1,
            row["start_s"],
            round(row["start_s"] + row["duration_s"], 6),
            0,
            _RAVEN_TOP_HZ,
            row["label"],
        ]
        + [({"label_source": "model"} | row).get(name) for name in extras]
        for number, row in enumerate(rows, 1)
    ]
    _table(path, "\t", header + extras, body)


def _birdnet(rows: list[Row], length_s: float, path: Path) -> None:
    header = ["Start (s)", "End (s)", "Scientific name", "Common name", "Confidence", "File"]
    body: list[list[object]] = [
        [
            mark.start_s,
            mark.end_s,
            "",
            mark.label,
            row["confidence"] if row.get("label_source", "model") == "model" else 1.0,
            row["file"],
        ]
        for row in rows
        for mark in _marks([row])
    ]
    _table(path, ",", header, body)


def _audacity(rows: list[Row], length_s: float, path: Path) -> None:
    lines = (f"{mark.start_s:.6f}\t{mark.end_s:.6f}\t{' '.join(mark.label.split())}\n" for mark in _marks(rows))
    path.write_text("".join(lines), "utf-8")


def _textgrid(rows: list[Row], length_s: float, path: Path) -> None:
    from praatio import textgrid

    end_s = max([length_s, *(mark.end_s for mark in _marks(rows))])
    grid = textgrid.Textgrid(0, end_s)
    for name, marks in _tiers(rows).items():
        grid.addTier(textgrid.IntervalTier(name, [(mark.start_s, mark.end_s, mark.label) for mark in marks], 0, end_s))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def _elan(rows: list[Row], length_s: float, path: Path) -> None:
    import pympi

    document = pympi.Elan.Eaf(author="spectro")
    document.remove_tier("default")
    for name, marks in _tiers(rows).items():
        document.add_tier(name)
        for mark in marks:
            start_ms = round(mark.start_s * 1000)
            document.add_annotation(name, start_ms, max(round(mark.end_s * 1000), start_ms + 1), mark.label)
    for name in {Path(row["file"]).name for row in rows}:
        document.add_linked_file(name, f"./{name}", "audio/x-wav" if name.lower().endswith(".wav") else "audio/*")
    document.to_file(str(path))


FORMATS = {
    "raven": Format(".selections.txt", _raven),
    "audacity": Format(".txt", _audacity),
    "textgrid": Format(".TextGrid", _textgrid),
    "elan": Format(".eaf", _elan),
    "birdnet": Format(".BirdNET.results.csv", _birdnet),
}
