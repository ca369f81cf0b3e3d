"""Waiting times on 8,480 two-second 48 kHz WAVs, beside the plain way: python -m benchmarks.speed [python] [browser]"""

import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import spectro
from benchmarks import birdnet, browser, corpora, plain
from benchmarks.clock import cost_of, row, spread
from spectro.audio.decode import Sound
from spectro.hardware import has_bf16

CLIPS = 8480
CLASSES = list("0123456789")
_PRESS_EVERY_S = 0.5


def embedding_rate(project: spectro.Project) -> tuple[float, float]:
    """Clips a second once it is under way, and the seconds from start to end."""
    marks: list[tuple[float, int]] = []
    with cost_of() as whole:
        project.embed(lambda done, total: marks.append((time.perf_counter(), done)))
    return (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0]), whole.seconds


def long_recordings(scratch: Path, birdnet_per_s: float) -> None:
    """Cut into BirdNET's own windows of 3 s."""
    sources = {"spoken digits in noise": corpora.study(1200), "sound throughout": corpora.real("esc10")}
    for number, (what, clips) in enumerate(sources.items()):
        samples = np.concatenate([sound.at(48_000) for sound, _ in clips])
        corpora.save(path := scratch / f"long{number}.wav", Sound(samples / np.abs(samples).max(), 48_000))
        project = spectro.create(path.with_suffix(""), path, classes=CLASSES, window_s=birdnet.WINDOW_S)
        rate = embedding_rate(project)[0]
        row(
            f"A long recording, {what}",
            "2 times BirdNET",
            f"{rate * birdnet.WINDOW_S:.0f} times real time, {rate / birdnet_per_s:.1f} times",
        )


def through_python(table: Path, scratch: Path, truth: dict[str, str]) -> None:
    files = sorted(table.parent.glob("*.wav"))
    base, rival = plain.measure(files), birdnet.windows_per_s(files) or np.nan
    row(
        "The plain way, clips/s",
        "",
        f"{base.prepare:.1f} prepared, {base.train:.1f} trained, {base.predict:.1f} predicted",
    )
    row("BirdNET, clips/s", "", f"{rival:.1f}")
    with cost_of() as creating:
        project = spectro.create(scratch / "python", table.parent, classes=CLASSES)
    rate, embedding_s = embedding_rate(project)
    row(
        f"Decode and embed, {'with' if has_bf16() else 'without'} bf16",
        "10 times the plain way and 5 times BirdNET; without bf16, 2.5 times BirdNET",
        f"{rate:.0f} clips/s, {rate / base.prepare:.1f} and {rate / rival:.1f} times; {embedding_s:.0f} s in all",
    )
    with cost_of() as reviewing:
        while clip := project.next_clip():
            project.label(clip, truth[clip.file])
        project.export(scratch / "labels.csv")
    with cost_of() as training:
        model = project.train()
    plain_s = plain.EPOCHS * plain.TRAINING_CLIPS / base.train
    row(
        "Train `compact`, predict every clip and report",
        "50 times faster",
        f"{training.seconds:.0f} s, {plain_s / training.seconds:.0f} times",
    )
    own_s = creating.seconds + embedding_s + reviewing.seconds + training.seconds
    all_s = CLIPS / base.prepare + 2 * plain_s + CLIPS / base.predict
    row(
        f"All machine time, with {project.status().answered} labels",
        "40 times less",
        f"{own_s:.0f} s, {all_s / own_s:.0f} times",
    )
    with cost_of() as predicting:
        model.predict(files)
    rate = CLIPS / predicting.seconds
    row(
        "Predict from files",
        "35 times faster",
        f"{rate:.0f} clips/s, {rate * (1 / base.prepare + 1 / base.predict):.0f} times",
    )
    long_recordings(scratch, rival)
    project.set_max_error(0.0001)  # Keeps the audit away, so that every label is followed by a real ranking.
    unheard = project.table().query("label_source != 'human'")
    for clip_id, file in zip(unheard.clip_id[: 1000 - project.status().answered], unheard.file, strict=False):
        project.label(clip_id, truth[file])
    times: list[float] = []
    clip = project.next_clip()
    while clip and len(times) < 100:
        start = time.perf_counter()
        project.label(clip, truth[clip.file])
        clip = project.next_clip()
        times.append(1000 * (time.perf_counter() - start))
    row(
        "A label saved, a new ranking and the next clip, after 1,000 labels",
        "50 ms",
        spread(times),
    )


def through_browser(table: Path, scratch: Path, truth: dict[str, str]) -> None:
    with sync_playwright() as playwright:
        page = browser.chromium(playwright).new_page(viewport={"width": 1366, "height": 700})
        page.add_init_script(browser.STOPWATCH)
        start, classes = time.perf_counter(), ",".join(CLASSES)
        server, url = browser.start_app(
            table.parent, "--classes", classes, port=browser.free_port(), home=scratch / "home"
        )
        with ExitStack() as stack:
            stack.callback(server.terminate)
            whole = stack.enter_context(cost_of(server.pid))
            page.goto(url)
            clip = browser.clip_on_screen(page)
            row("Command to first clip, with a new project", "15 s", f"{time.perf_counter() - start:.1f} s")
            with spectro.open(next((scratch / "home").glob("[!.]*"))) as project:
                project.set_max_error(0.001)
                files = dict(project.table()[["clip_id", "file"]].values)
            waits: dict[str, list[float]] = defaultdict(list)
            for _ in range(1200):
                page.keyboard.press("1234567890"[CLASSES.index(truth[files[clip]])])
                clip = browser.clip_on_screen(page, other_than=clip)
                time.sleep(_PRESS_EVERY_S)
                for job, wait in page.evaluate("waits.splice(0)"):
                    waits[
                        "while training" if "Training" in job else "while embedding" if job else "with no job"
                    ].append(wait)
                if len(waits["while training"]) >= 100:
                    break
    for state, times in waits.items():
        if len(times) >= 20:
            row(
                f"Key to next clip shown and playing, {state}",
                "p95 50 ms",
                spread(times),
            )
    row("Peak memory of the app and its worker", "2 GB", f"{whole.peak_bytes / 1e9:.2f} GB")


def main(parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = corpora.write(Path(folder, "study"), corpora.study(CLIPS), subtype="PCM_16")
        truth = dict(pd.read_csv(table, dtype=str)[["file", "label"]].values)
        print("| What | Target | Measured |\n|---|---|---|")
        for part in parts or ("python", "browser"):
            {"python": through_python, "browser": through_browser}[part](table, Path(folder), truth)


if __name__ == "__main__":
    main(sys.argv[1:])
