"""Any file that describes recordings, to entries: a table, Audacity labels, a Praat TextGrid or an ELAN file."""

import posixpath
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from spectro.corpus.cells import READERS, as_text, decode
from spectro.corpus.folders import Finder
from spectro.corpus.listing import OWN_TIER, Entry, Mark, SourceOptions
from spectro.corpus.tables import read_table, table_entries
from spectro.errors import SourceError

POINT_S = 0.5
"""The length of the clip around a label that marks a point in time."""
_AUDACITY_LINE = re.compile(r"\s*{0}\t{0}(?:\t(.*))?".format(r"(\d+(?:[.,]\d+)?(?:[eE][+-]?\d)?\d?)"))


Tiers = dict[str, list[Mark]]


def read_annotations(
    path: Path, options: SourceOptions, finder: Finder, notes: list[str], *, beside: str = ""
) -> list[Entry]:
    def find(name: str | None, hints: list[str] | None = None) -> Entry:
        if name:
            return finder.find(name, beside=beside)
        # song.Table.1.selections.txt belongs to song.wav.
        stems = [path.name[: dot.start()] for dot in re.finditer(r"\.", path.name)][::-1]
        found = [finder.find(posixpath.join(beside, stem), exact=False) for stem in stems] + [
            finder.find(hint) for hint in hints or ()
        ]
        missing = Entry(stems[-1], None, problem=f"no recording beside {path.name} has its name")
        return next((entry for entry in found if entry.location), missing)

    suffix = path.suffix.lower()
    if suffix in _TIERED:
        tiers, hints = _TIERED[suffix](path)
    elif suffix == ".txt" and (marks := _audacity(path)) is not None:
        tiers, hints = {"labels": marks}, []
    else:
        return table_entries(read_table(path, options.columns), find)
    chosen, recording = _choose(tiers, options.tier, path.name, notes), find(None, hints)
    entries = []
    for number, mark in enumerate((mark for name in chosen for mark in tiers[name]), 1):
        is_point = mark.end_s == mark.start_s
        start_s = max(mark.start_s - POINT_S / 2 * is_point, 0.0)
        timed = replace(
            recording,
            start_s=start_s,
            duration_s=POINT_S if is_point else mark.end_s - start_s,
            place=f"{path.name}, label {number}",
        )
        entries.append(
            replace(
                timed, labels=(as_text(mark.label),), by_model=mark.confidence is not None, combines=len(chosen) > 1
            )
        )
    return entries or [replace(recording, place=path.name, nothing_here=True)]


def _choose(tiers: Tiers, wanted: str | None, name: str, notes: list[str]) -> list[str]:
    if len(tiers) > 1 and wanted and wanted not in tiers:
        raise SourceError(f"{name} has no tier {wanted!r}. It has: {', '.join(tiers)}.")
    if wanted in tiers:
        return [str(wanted)]
    if own := [tier for tier in tiers if re.fullmatch(rf"{OWN_TIER}( \d+)?", tier)]:
        return own
    used = [tier for tier, marks in tiers.items() if marks]
    if (
        len(used) > 1
        and (note := f"The tier {used[0]} is used. You can choose another: {', '.join(used[1:])}.") not in notes
    ):
        notes.append(note)
    return used[:1]


def _audacity(path: Path) -> list[Mark] | None:
    """None if it is some other text. A line that starts with a backslash holds the frequencies of the one before."""
    lines = [
        (number, line) for number, line in enumerate(decode(path).splitlines(), 1) if line.strip() and line[0] != "\\"
    ]
    if not lines or not _AUDACITY_LINE.fullmatch(lines[0][1]):
        return None
    marks = []
    for number, line in lines:
        if not (found := _AUDACITY_LINE.fullmatch(line)):
            raise SourceError(
                f"{path.name}, line {number}, is not an Audacity label: a start, an end and a text, with tabs."
            )
        label, confidence = found[3] or "", None
        if guess := re.fullmatch(
            r"(?:[^\t]*, )?([^\t]*)\t([01]\.\d+)", label
        ):  # BirdNET: Latin name, name, confidence.
            label, confidence = guess[1], float(guess[2])
        marks.append(Mark(float(found[1].replace(",", ".")), float(found[2].replace(",", ".")), label, confidence))
    return sorted(marks, key=lambda mark: (mark.start_s, -(mark.confidence or 0)))


def _textgrid(path: Path) -> tuple[Tiers, list[str]]:
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    try:
        with tempfile.TemporaryDirectory() as folder:  # praatio reads only UTF-8 and UTF-16.
            (copy := Path(folder, "copy")).write_text(decode(path), "utf-8", newline="")
            grid = textgrid.openTextgrid(str(copy), False, reportingMode="silence", duplicateNamesMode="rename")
    except (PraatioException, ValueError, IndexError, KeyError) as error:
        raise SourceError(
            f"{path.name} is not a TextGrid that can be read. In Praat, save it as a text file."
        ) from error
    return {tier.name: [Mark(entry[0], entry[-2], entry[-1]) for entry in tier.entries] for tier in grid.tiers}, []


def _elan(path: Path) -> tuple[Tiers, list[str]]:
    import pympi

    try:
        document = pympi.Elan.Eaf(str(path), suppress_version_warning=True)
        found = {name: document.get_annotation_data_for_tier(name) for name in document.get_tier_names()}
    except Exception as error:  # pympi raises the base class.
        raise SourceError(f"{path.name} is not an ELAN file that can be read ({error}).") from error
    tiers = {
        name: [
            Mark(row[0] / 1000, row[1] / 1000, row[2] or "")
            for row in sorted(row[:3] for row in rows if None not in row[:2])
        ]
        for name, rows in found.items()
    }
    return tiers, [posixpath.basename(unquote(media.get("MEDIA_URL", ""))) for media in document.media_descriptors]


_TIERED: dict[str, Callable[[Path], tuple[Tiers, list[str]]]] = {".textgrid": _textgrid, ".eaf": _elan}
ANNOTATION_SUFFIXES = (*READERS, *_TIERED)
