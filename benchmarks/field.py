"""Long recordings and rare sounds: python -m benchmarks.field [detection] [rare] [long]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import soundfile

import spectro
from benchmarks import corpora
from spectro.audio.decode import Sound
from spectro.store.store import Store
from spectro.workflows.display import View, display

HOURS = 10


def detection_scores(found: pd.DataFrame, truth: pd.DataFrame, spans: pd.DataFrame) -> tuple[float, float]:
    """The share of syllables found, and the share of the detections inside annotated spans that match none.

    Neither detections nor syllables overlap among themselves, so matches by half of the union are one to one.
    """
    hits = inside = false = 0
    for file, own in truth.groupby("file"):
        (starts, ends), (true_starts, true_ends), (span_starts, span_ends) = (
            (table.start_s.to_numpy(), (table.start_s + table.duration_s).to_numpy())
            for table in (found[found.file == Path(file).name], own, spans[spans.file == file])
        )
        shared = np.minimum(ends[:, None], true_ends) - np.maximum(starts[:, None], true_starts)
        matches = shared >= 0.5 * (np.maximum(ends[:, None], true_ends) - np.minimum(starts[:, None], true_starts))
        middles = (starts + ends)[:, None] / 2
        annotated = ((middles >= span_starts) & (middles <= span_ends)).any(1)
        hits, inside, false = (
            hits + matches.any(0).sum(),
            inside + annotated.sum(),
            false + (annotated & ~matches.any(1)).sum(),
        )
    return hits / len(truth), false / max(inside, 1)


def rainy_finches(folder: Path) -> Path:
    """Each song with rain 10 dB below its RMS level."""
    folder.mkdir()
    rains = corpora.labels_of("esc10").query("label == 'rain'").file.tolist()
    for number, file in enumerate(sorted(set(corpora.labels_of("finch").file))):
        song = corpora.sound_of("finch", str(file))
        rain = np.resize(corpora.sound_of("esc10", rains[number]).at(song.rate), len(song.samples))
        mixed = song.samples + rain / rain.std() * song.samples.std() * 10 ** (-10 / 20)
        soundfile.write(folder / Path(str(file)).name, mixed / np.abs(mixed).max() * 0.9, song.rate)
    return folder


def detection(scratch: Path) -> None:
    """The detector's constants were chosen on the recordings with even numbers."""
    truth, spans = corpora.labels_of("finch"), pd.read_csv(corpora.data_folder() / "finch/annotated_spans.csv")
    odd = truth.file.str.contains(r"[13579]\.flac")
    for name, folder in (
        ("as recorded", corpora.data_folder() / "finch/audio"),
        ("in rain", rainy_finches(scratch / "rain")),
    ):
        found = spectro.create(scratch / name, folder, classes=["a", "b"], detect=True).table()
        for which, part in (("all 40", truth), ("the 20 odd ones", truth[odd])):
            recall, false = detection_scores(found, part, spans)
            print(f"Finch syllables {name}, {which}: {recall:.1%} found, {false:.1%} false")


def rare(scratch: Path) -> None:
    """One digit has a 1% share, and its first clip is the example."""
    table, ratios = corpora.labels_of("digits").sample(frac=1, random_state=0), []
    for digit in "0123456789":
        others = table[table.label != digit][:1980]
        source = corpora.write(
            scratch / digit, corpora.real("digits", table=pd.concat([others, table[table.label == digit][:20]]))
        )
        truth = dict(pd.read_csv(source, dtype=str)[["file", "label"]].values)
        project = spectro.create(scratch / f"project{digit}", source.parent, classes=["wanted", "other"])
        example = next(clip for clip, file in project.table()[["clip_id", "file"]].values if truth[file] == digit)
        project.label(example, "wanted")
        found = labels = 1
        while found < 18 and (clip := project.next_clip(like=example)):
            project.label(clip, "wanted" if truth[clip.file] == digit else "other")
            found, labels = found + (truth[clip.file] == digit), labels + 1
        ratios.append(labels / 20)
    print(f"Labels per clip until 90% of a 1% digit are found (target 1.5): median {np.median(ratios):.2f}; {ratios}")


def long(scratch: Path) -> None:
    random = np.random.default_rng(0)
    clips = [sound for sound, _ in corpora.study(600)]
    short = corpora.write(
        scratch / "short", ((Sound(sound.at(16_000), 16_000), {}) for sound in clips), subtype="PCM_16"
    ).parent
    minutes = np.concatenate([sound.at(16_000) for sound in clips])
    with soundfile.SoundFile(scratch / "night.wav", "w", 16_000, 1) as file:
        for _ in range(HOURS * 3):
            file.write(minutes)
    peak = 0
    for name, source, window_s in (("600 clips", short, None), (f"{HOURS} hours", scratch / "night.wav", 2.0)):
        start, marks = time.perf_counter(), list[tuple[float, int]]()

        def note(done: int, total: int, marks: list[tuple[float, int]] = marks) -> None:
            nonlocal peak
            marks.append((time.perf_counter(), done))
            peak = max(peak, psutil.Process().memory_info().rss)

        project = spectro.create(scratch / f"{name} project", source, classes=["a", "b"], window_s=window_s)
        made_s = time.perf_counter() - start
        project.embed(note)
        pace = 2 * (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0])
        print(f"{name}: listed in {made_s:.1f} s, embedded at {pace:.0f} times real time")
    store, waits = Store(project.folder), []
    for row in random.integers(len(store.playable), size=200):
        start = time.perf_counter()
        display(store, store.playable[row].id, View())
        waits.append(1000 * (time.perf_counter() - start))
    peak = max(peak, psutil.Process().memory_info().rss)
    print(f"Memory: {peak / 1e9:.2f} GB")
    print(f"A window's picture and sound: median {np.median(waits):.0f} ms, p99 {np.quantile(waits, 0.99):.0f} ms")


PARTS = {"detection": detection, "rare": rare, "long": long}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as temporary:
            PARTS[part](Path(temporary))
