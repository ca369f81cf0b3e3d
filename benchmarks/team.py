"""Five reviewers at once, 80 ms from the server: python -m benchmarks.team"""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import spectro
from benchmarks import browser, clock, corpora
from benchmarks.network import Relay
from spectro.ui.access.passwords import set_password

REVIEWERS = ("first", "second", "third", "fourth", "fifth")
LABELS, DELAY_S = 1000, 0.08
_PRESS_EVERY_S = 1.0
_SHOWN = "() => document.querySelector('.rv')?.dataset.clip"


def _take_turns(
    pages: Sequence[Page], key_for: Callable[[int, str], str], *, every_s: float
) -> Iterator[tuple[int, str]]:
    """Each page presses a key as often as that. Yields the page's number and the clip, after each press."""
    while True:
        for number, page in enumerate(pages):
            start = time.monotonic()
            if clip := page.evaluate(_SHOWN):
                page.keyboard.press(key_for(number, clip))
                yield number, clip
            page.wait_for_timeout(1000 * max(every_s / len(pages) - (time.monotonic() - start), 0))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, passwords, port = Path(scratch, "digits"), Path(scratch, "passwords"), browser.free_port()
        with spectro.create(folder, corpora.data_folder() / "digits/audio", classes=list("0123456789")) as project:
            project.set_max_error(0.001)
            project.set_overlap(0.1)
            project.embed()
            files = dict(project.table()[["clip_id", "file"]].values)
        for name in REVIEWERS:
            set_password(passwords, name, "a password")
        server, _ = browser.start_app(folder, "--passwords", passwords, port=port, home=Path(scratch))
        try:
            relay, chromium, pages = Relay(port, delay_s=DELAY_S), browser.chromium(playwright), []
            for name in REVIEWERS:
                pages.append(page := chromium.new_page(viewport={"width": 1366, "height": 700}))
                page.add_init_script(browser.STOPWATCH)
                browser.sign_in(page, relay.url, name, "a password")
                browser.clip_on_screen(page)
            turns = _take_turns(pages, lambda _, clip: "1234567890"[int(files[clip][0])], every_s=_PRESS_EVERY_S)
            for _ in range(LABELS):
                next(turns)
            waits = [wait for page in pages for _, wait in page.evaluate("waits")]
        finally:
            server.terminate()
    clock.row("Key to next clip, five reviewers, 80 ms away", "p95 50 ms", clock.spread(waits))


if __name__ == "__main__":
    main()
