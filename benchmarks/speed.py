"""Waiting times on 8,480 two-second 48 kHz WAVs, beside the plain way: python -m benchmarks.speed [python] [browser]"""

import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import sync_playwright

import spectro
from benchmarks import browser, corpora, plain
from spectro.audio.decode import Sound
from spectro.hardware import has_bf16

CLIPS = 8480
CLASSES = list("0123456789")
_PRESS_EVERY_S = 0.5


def row(what: str, target: str, measured: str) -> None:
    print(f"| {what} | {target} | {measured} |", flush=True)


@contextmanager
def stopwatch() -> Iterator[list[float]]:
    result, start = [0.0], time.perf_counter()
    yield result
    result[0] = time.perf_counter() - start


def through_python(table: Path, scratch: Path, truth: dict[str, str]) -> None:
    files = sorted(table.parent.glob("*.wav"))
    base = plain.measure(files)
    row(
        "The plain way, clips/s",
        "",
        f"{base.prepare:.1f} prepared, {base.train:.1f} trained, {base.predict:.1f} predicted",
    )
    with stopwatch() as creating:
        project = spectro.create(scratch / "python", table.parent, classes=CLASSES)
    row("Make the project", "", f"{creating[0]:.1f} s")

    def embed(what: str, target: str, project: spectro.Project) -> None:
        marks: list[tuple[float, int]] = []
        with stopwatch() as whole:
            project.embed(lambda done, total: marks.append((time.perf_counter(), done)))
        rate, overall = (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0]), marks[-1][1] / whole[0]
        row(
            what,
            target,
            f"{rate:.0f} clips/s, {rate / base.prepare:.1f} times; start to end {overall / base.prepare:.1f} times",
        )

    embed(f"Decode and embed ({'bf16' if has_bf16() else 'fp32'})", "6 times the plain way, with bf16", project)
    busy = ((Sound(sound.at(48_000)[:96_000], 48_000), facts) for sound, facts in corpora.real("esc10"))
    busy_folder = corpora.write(scratch / "busy", busy, subtype="PCM_16").parent
    embed(
        "The same for 400 clips with sound throughout",
        "",
        spectro.create(scratch / "busy-project", busy_folder, classes=CLASSES),
    )

    for _ in range(150):
        if clip := project.next_clip():
            project.label(clip, truth[clip.file])
    with stopwatch() as training:
        model = project.train()
    plain_s = plain.EPOCHS * plain.TRAINING_CLIPS / base.train
    row(
        "Train `compact`, predict every clip and report",
        "50 times faster",
        f"{training[0]:.0f} s, {plain_s / training[0]:.0f} times",
    )
    with stopwatch() as predicting:
        model.predict(files)
    rate = CLIPS / predicting[0]
    row(
        "Predict from files",
        "35 times faster",
        f"{rate:.0f} clips/s, {rate * (1 / base.prepare + 1 / base.predict):.0f} times",
    )

    project.set_max_error(0.0001)  # Keeps the audit away, so that every label is followed by a real ranking.
    unheard = project.table().query("label_source != 'human'")
    for clip_id, file in zip(unheard.clip_id[:850], unheard.file, strict=False):
        project.label(clip_id, truth[file])
    times: list[float] = []
    clip = project.next_clip()
    while clip and len(times) < 100:
        with stopwatch() as ranking:
            project.label(clip, truth[clip.file])
            clip = project.next_clip()
        times.append(1000 * ranking[0])
    row(
        "A label saved, a new ranking and the next clip, after 1,000 labels",
        "50 ms",
        f"median {np.median(times):.0f} ms, p95 {np.quantile(times, 0.95):.0f} ms",
    )


def through_browser(table: Path, scratch: Path, truth: dict[str, str]) -> None:
    with sync_playwright() as playwright:
        page = browser.chromium(playwright).new_page(viewport={"width": 1366, "height": 700})
        page.add_init_script(browser.STOPWATCH)
        with stopwatch() as starting:
            server, url = browser.start_app(
                table.parent, "--classes", ",".join(CLASSES), port=browser.free_port(), home=scratch / "home"
            )
            peak = _watch_memory(server.pid)
            page.goto(url)
            clip = browser.clip_on_screen(page)
        row("Command to first clip, with a new project", "15 s", f"{starting[0]:.1f} s")
        try:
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
        finally:
            server.terminate()
    for state, times in waits.items():
        if len(times) >= 20:
            row(
                f"Key to next clip shown and playing, {state}",
                "p95 50 ms",
                f"median {np.median(times):.0f} ms, p95 {np.quantile(times, 0.95):.0f} ms ({len(times)} presses)",
            )
    row("Peak memory of the app and its worker", "2 GB", f"{peak[0] / 1e9:.2f} GB")


def _watch_memory(pid: int) -> list[int]:
    peak, process = [0], psutil.Process(pid)

    def watch() -> None:
        while process.is_running():
            with suppress(psutil.Error):
                peak[0] = max(peak[0], sum(part.memory_info().rss for part in (process, *process.children())))
            time.sleep(0.2)

    threading.Thread(target=watch, daemon=True).start()
    return peak


def main(parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = corpora.write(Path(folder, "study"), corpora.study(CLIPS), subtype="PCM_16")
        truth = dict(pd.read_csv(table, dtype=str)[["file", "label"]].values)
        print("| What | Target | Measured |\n|---|---|---|")
        for part in parts or ("python", "browser"):
            {"python": through_python, "browser": through_browser}[part](table, Path(folder), truth)


if __name__ == "__main__":
    main(sys.argv[1:])
