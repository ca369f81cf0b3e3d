"""The corpora that benchmarks run on, made from the real sets in the folder that SPECTRO_DATA names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd
import soundfile

from spectro.arrays import Floats
from spectro.audio.decode import Sound, read
from spectro.audio.span import Span

BROKEN = "(broken)"


def data_folder() -> Path:
    return Path(os.environ["SPECTRO_DATA"])


def labels_of(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder() / name / "labels.csv", dtype={"label": str})


def sound_of(name: str, file: str, start_s: float = 0.0, duration_s: float | None = None) -> Sound:
    return read(Span(data_folder() / name / file, start_s, duration_s))


def write(folder: Path, clips: Iterable[tuple[Sound, dict[str, str]]], *, subtype: str = "FLOAT") -> Path:
    """Write clips under names that say nothing, with a shuffled table. Returns the table's path."""
    folder.mkdir(parents=True)
    random, rows = np.random.default_rng(0), []
    for sound, row in clips:
        rows.append({"file": f"{random.bytes(6).hex()}.wav", **row})
        soundfile.write(folder / rows[-1]["file"], sound.samples, sound.rate, subtype)
    pd.DataFrame(rows).sort_values("file").to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


def save(path: Path, sound: Sound) -> None:
    """In the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix not in (".mp3", ".m4a"):
        soundfile.write(path, sound.samples, sound.rate, "PCM_16")
        return
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream("mp3" if path.suffix == ".mp3" else "aac", rate=sound.rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(sound.samples.astype(np.float32)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts, stream.bit_rate = sound.rate, 0, 48_000
        container.mux([*stream.encode(frame), *stream.encode(None)])


def real(name: str, *, speed: float = 1.0, table: pd.DataFrame | None = None) -> Iterable[tuple[Sound, dict[str, str]]]:
    """A set as it is, or played `speed` times faster."""
    for row in (labels_of(name) if table is None else table).to_dict("records"):
        sound = sound_of(name, row["file"], row.get("start_s", 0.0), row.get("duration_s"))
        yield (
            Sound(sound.samples, round(sound.rate * speed)),
            {key: row[key] for key in ("label", "speaker", "fold") if key in row},
        )


def in_noise(samples: Floats, rate: int, random: np.random.Generator) -> Sound:
    """The samples anywhere in 2 s of room-like noise, which lies 20 to 35 dB below them."""
    samples = samples[: int(1.9 * rate)] / np.abs(samples).max().clip(1e-9) * random.uniform(0.2, 0.7)
    hertz = np.fft.rfftfreq(2 * rate, 1 / rate)
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(2 * rate)) / np.sqrt(1 + hertz / 500))
    noise *= (samples.std() or 0.08) / noise.std() * 10 ** (-random.uniform(20, 35) / 20)
    start = random.integers(len(noise) - len(samples))
    noise[start : start + len(samples)] += samples
    return Sound(noise.astype(np.float32), rate)


def syllables_in_noise(
    initials: str, *, seed: int = 0, broken_share: float = 0.01
) -> Iterable[tuple[Sound, dict[str, str]]]:
    """The stops that begin with one of `initials`, and a share of clips that hold only noise or a cough."""
    random, table = np.random.default_rng(seed), labels_of("stops")
    table = table[table.label.isin(list(initials))]
    for sound, row in real("stops", table=table):
        yield in_noise(sound.at(16_000), 16_000, random), row
    coughs = labels_of("cough").file.sample(frac=1, random_state=seed)
    for number, file in enumerate(coughs[: round(broken_share * len(table))]):
        cough = sound_of("cough", file).at(16_000)
        start = max(int(np.abs(cough).argmax()) - 2400, 0)
        yield (
            in_noise(cough[start : start + 9600] * (number % 2 == 0), 16_000, random),
            {"label": BROKEN, "speaker": "none"},
        )


def digit_pairs(count: int) -> Iterable[tuple[Sound, dict[str, str]]]:
    """Two digits with a pause between them, in 4 s of noise. The label is whether either is a 7."""
    random, digits = np.random.default_rng(2), list(real("digits"))
    sevens, others = ([sound for sound, row in digits if (row["label"] == "7") == is_7] for is_7 in (True, False))
    for number in range(count):
        pair = [kind[random.integers(len(kind))] for kind in (sevens if number % 2 else others, others)]
        halves = [in_noise(pair[place].at(16_000), 16_000, random).samples for place in random.permutation(2)]
        yield Sound(np.concatenate(halves), 16_000), {"label": "seven" if number % 2 else "none"}


def faint_songs(count: int) -> Iterable[tuple[Sound, dict[str, str]]]:
    """3 s of rain, surf or a helicopter. Half hold a finch's syllable and what follows it, 5 to 15 dB below that."""
    random, table = np.random.default_rng(3), labels_of("esc10")
    steady = table[table.label.isin(["rain", "sea_waves", "helicopter"])]
    grounds, syllables = [sound.at(16_000) for sound, _ in real("esc10", table=steady)], labels_of("finch")
    for number in range(count):
        ground = grounds[random.integers(len(grounds))]
        samples = ground[(start := random.integers(len(ground) - 48_000)) : start + 48_000] / ground.std()
        if number % 2:
            row = syllables.iloc[random.integers(len(syllables))]
            song, start = sound_of("finch", row.file, row.start_s, 0.3).at(16_000), random.integers(43_000)
            samples[start : start + len(song)] += song / song.std() * 10 ** (-random.uniform(5, 15) / 20)
        yield Sound(0.05 * samples, 16_000), {"label": "song" if number % 2 else "none"}


def study(count: int) -> Iterable[tuple[Sound, dict[str, str]]]:
    """Two-second clips at 48 kHz like those of the syllable study: a spoken digit anywhere in fresh noise."""
    random = np.random.default_rng(1)
    digits = [(sound.at(48_000), row) for sound, row in real("digits")]
    for index in random.permutation(max(count, len(digits)))[:count]:
        samples, row = digits[index % len(digits)]
        yield in_noise(samples, 48_000, random), row
