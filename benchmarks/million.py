"""A million clips and 10,000 labels, with made-up embeddings of the real size: python -m benchmarks.million"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

import spectro
from benchmarks import browser, clock
from spectro.store.events import Answered
from spectro.store.store import Store

CLIPS, LABELS, CLASSES = 1_000_000, 10_000, list("0123456789")
_SHAPE, _HOP_S = (13, 160), 0.01


def truth_of(rows: np.ndarray) -> np.ndarray:
    return rows * 7919 % len(CLASSES)


def build(folder: Path) -> None:
    from spectro.active.space import Features
    from spectro.workflows.embedding import EmbeddingCache, blank_state, chance_of, digest_of
    from spectro.workflows.embedding_run import EmbeddingRun

    random = np.random.default_rng(0)
    samples = random.integers(-3000, 3000, round(8000 * (0.5 + (CLIPS - 1) * _HOP_S)), np.int16)
    soundfile.write(source := folder.with_suffix(".wav"), samples, 8000)
    spectro.create(folder, source, classes=CLASSES, window_s=0.5, hop_s=_HOP_S, speed=1, max_error=0.001).close()
    store, centres = Store(folder), random.standard_normal((len(CLASSES), *_SHAPE), np.float32)
    writer, order = EmbeddingRun(EmbeddingCache(store), lambda done, total: None), np.argsort(chance_of(store))
    writer.begin({"unused": np.zeros(1)}, digest_of(None), fitted_for=CLIPS)
    for rows in np.array_split(order, 200):
        views = centres[truth_of(rows)] + 30 * (random.random((len(rows), *_SHAPE), np.float32) - 0.5)
        views /= np.linalg.norm(views, axis=2, keepdims=True)
        signals = random.normal([-10, 30, -9, -40], 1, (len(rows), 4))
        writer.add(rows, Features(views, random.normal(size=len(rows))), blank_state(len(rows)) | {"signals": signals})
    writer.save()
    with store.writing() as ledger:
        ids = list(ledger.classes)
        for row in order[:LABELS]:
            store.append(Answered(clip=store.playable[row].id, answer="label", classes=[ids[truth_of(row)]]))


def through_python(folder: Path) -> None:
    with clock.cost_of() as whole:
        with clock.cost_of() as opening:
            project = spectro.open(folder)
            clip = project.next_clip()
        times: list[float] = []
        while clip and len(times) < 60:
            start = time.perf_counter()
            project.label(clip, CLASSES[truth_of(np.array(round(clip.start_s / _HOP_S)))])
            clip = project.next_clip()
            times.append(1000 * (time.perf_counter() - start))
    clock.row("Open, learn all labels and score all clips", "", opening)
    clock.row("A label saved, a new ranking and the next clip", "1 s", clock.spread(times))
    clock.row("Peak memory in Python", "4 GB", f"{whole.peak_bytes / 1e9:.2f} GB")


def through_browser(folder: Path) -> None:
    rows = Store(folder).rows
    with sync_playwright() as playwright:
        page = browser.chromium(playwright).new_page(viewport={"width": 1366, "height": 700})
        page.add_init_script(browser.STOPWATCH)
        server, url = browser.start_app(folder, port=browser.free_port(), home=folder.parent)
        with clock.cost_of(server.pid) as whole:
            try:
                page.goto(url)
                clip = browser.clip_on_screen(page)
                for _ in range(120):
                    page.wait_for_timeout(700)
                    page.keyboard.press("1234567890"[truth_of(np.array(rows[clip]))])
                    clip = browser.clip_on_screen(page, other_than=clip)
                clock.row("Key to next clip", "p95 50 ms", clock.spread([wait for _, wait in page.evaluate("waits")]))
            finally:
                server.terminate()
    clock.row("Peak memory of the app and its worker, which trains", "4 GB", f"{whole.peak_bytes / 1e9:.2f} GB")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        clock.row("Make the project", "", clock.run(sys.executable, "-m", "benchmarks.million", folder))
        through_python(folder)
        through_browser(folder)


if __name__ == "__main__":
    build(Path(sys.argv[1])) if sys.argv[1:] else main()
