"""Each feature through each interface, with peak memory: python -m benchmarks.features [NAME...], a key of CORPORA"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gradio_client
import numpy as np
from playwright.sync_api import sync_playwright

import spectro
from benchmarks import browser, clock, corpora
from benchmarks.clock import COMMAND
from spectro.audio.decode import Sound

CLASSES = list("0123456789")
_RATE, _LABELS, _LONG_CLIPS = 16_000, 100, 600
_REOPEN = """import sys, time, spectro.project
start = time.perf_counter()
spectro.open(sys.argv[1]).next_clip()
open(sys.argv[2], "w").write(str(time.perf_counter() - start))"""


@dataclass(frozen=True)
class Corpus:
    clips: int
    suffix: str = ".wav"
    long: bool = False
    """Whether the clips follow each other in recordings of 10 minutes, or each has a file."""
    whole: bool = False
    """Whether review, training and the app are timed too. They do not depend on the format."""


CORPORA = {
    "100": Corpus(100, whole=True),
    "8480": Corpus(8480, whole=True),
    **{suffix[1:]: Corpus(1000, suffix) for suffix in (".wav", ".flac", ".mp3", ".m4a")},
    **{f"long-{suffix[1:]}": Corpus(1200, suffix, long=True) for suffix in (".wav", ".flac", ".mp3", ".m4a")},
    "85000": Corpus(85_000, whole=True),
}


def one_second_digits(count: int) -> Iterator[tuple[np.ndarray, str]]:
    """Each at another pitch, place and level, in fresh noise. No setting was chosen on these."""
    random, digits = np.random.default_rng(7), list(corpora.real("digits"))
    for index in random.integers(len(digits), size=count):
        word = digits[index][0].at(_RATE, speed=random.choice([0.875, 1, 1.125]))[:_RATE]
        samples = random.standard_normal(_RATE, np.float32) * 0.004
        start = random.integers(_RATE - len(word) + 1)
        samples[start : start + len(word)] += word / np.abs(word).max() * random.uniform(0.2, 0.7)
        yield samples, digits[index][1]["label"]


def write(corpus: Corpus, folder: Path) -> Path:
    clips = one_second_digits(corpus.clips)
    for number in range(corpus.clips // _LONG_CLIPS if corpus.long else corpus.clips):
        parts = [next(clips) for _ in range(_LONG_CLIPS if corpus.long else 1)]
        sound = Sound(np.concatenate([samples for samples, _ in parts]), _RATE)
        corpora.save(folder / str(number // 1000) / f"{parts[0][1]}_{number}{corpus.suffix}", sound)
    return folder


def forget(folder: Path) -> None:
    """Have its files read from the disk. Else a small corpus would come from memory, and a large one only in part."""
    if not hasattr(os, "posix_fadvise"):
        return
    os.sync()
    for path in folder.rglob("*.*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(name: str, corpus: Corpus, scratch: Path, model: Path) -> None:
    source, folder, note = write(corpus, scratch / "in"), scratch / "project", partial(clock.row, name)
    options = ["--classes", ",".join(CLASSES), "--max-error", 0.0001, *["--window-s", 1] * corpus.long]
    forget(source)
    note("Create", "command", clock.run(COMMAND, "create", folder, source, *options))
    note("Embed", "command", clock.run(COMMAND, "embed", folder))
    if corpus.whole:
        through_python(folder, scratch, note)
        clock.run(sys.executable, "-c", _REOPEN, folder, scratch / "took")
        note("Reopen to the first clip, after the imports", "Python", f"{float((scratch / 'took').read_text()):.2f} s")
        note("Status", "command", clock.run(COMMAND, "status", folder, times=3))
        note("Export CSV", "command", clock.run(COMMAND, "export", folder, scratch / "labels.csv"))
        shutil.rmtree(model, ignore_errors=True)
        note("Train and report", "command", clock.run(COMMAND, "train", folder, "--out", model))
        through_the_app(folder, next(source.rglob("*.wav")), note)
    if model.exists():
        note("Predict all", "command", clock.run(COMMAND, "predict", model, source, "--out", scratch / "predicted.csv"))


def through_python(folder: Path, scratch: Path, note: Callable[..., None]) -> None:
    with spectro.open(folder) as project:
        times, clip, wanted = list[float](), project.next_clip(), min(_LABELS, project.status().clips // 2)
        while clip and len(times) < wanted:
            start = time.perf_counter()
            project.label(clip, clip.path.name[0])
            clip = project.next_clip()
            times.append(1000 * (time.perf_counter() - start))
        note("Label, rank and choose", "Python", clock.spread(times))
        calls: dict[str, Callable[[], object]] = {
            "Table": project.table,
            "More like this": lambda: project.similar(seek="7"),
            "Pack": lambda: project.pack(scratch / "all.zip"),
        }
        for what, call in calls.items():
            if what == "Pack":
                forget(scratch / "in")
            with clock.cost_of() as cost:
                call()
            note(what, "Python", cost)
        table = project.table()
        note(
            f"Right after {len(times)} labels",
            "",
            f"{(table.label == table.file.str.split('/').str[1].str[0]).mean():.1%}",
        )


def through_the_app(folder: Path, recording: Path, note: Callable[..., None]) -> None:
    files = dict(zip((table := spectro.open(folder).table()).clip_id, table.file, strict=True))
    with sync_playwright() as playwright:
        page = browser.chromium(playwright).new_page(viewport={"width": 1366, "height": 700})
        page.add_init_script(browser.STOPWATCH)
        start = time.perf_counter()
        server, url = browser.start_app(folder, port=browser.free_port(), home=folder.parent)
        try:
            with clock.cost_of(server.pid) as cost:
                page.goto(url)
                clip = browser.clip_on_screen(page)
                opened_s = time.perf_counter() - start
                for _ in range(30):
                    page.wait_for_timeout(500)
                    page.keyboard.press("1234567890"[int(Path(files[clip]).name[0])])
                    clip = browser.clip_on_screen(page, other_than=clip)
            note("Start to the first clip", "browser", clock.Cost(opened_s, cost.peak_bytes))
            note("Key to next clip", "browser", clock.spread([wait for _, wait in page.evaluate("waits")]))
            client, times = gradio_client.Client(url.split("?")[0], verbose=False, analytics_enabled=False), []
            for _ in range(10):
                start = time.perf_counter()
                client.predict(gradio_client.handle_file(recording), api_name="/predict")
                times.append(1000 * (time.perf_counter() - start))
            note("Predict one", "HTTP", clock.spread(times))
        finally:
            server.terminate()


def cold_starts(model: Path, recording: Path) -> None:
    clock.row("", "--help (target 0.3 s)", "command", clock.run(COMMAND, "--help", times=5))
    bare, one = (
        clock.run(sys.executable, "-c", "import torch", times=5),
        clock.run(COMMAND, "predict", model, recording, times=5),
    )
    clock.row(
        "", "Predict one (target 1.5 times `import torch`)", "command", f"{one}, {one.seconds / bare.seconds:.2f} times"
    )


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as kept:
        for name in names or CORPORA:
            with tempfile.TemporaryDirectory() as scratch:
                measure(name, CORPORA[name], Path(scratch), Path(kept, "model"))
                if name == "100":
                    cold_starts(Path(kept, "model"), next(Path(scratch, "in").rglob("*.wav")))


if __name__ == "__main__":
    main(sys.argv[1:])
