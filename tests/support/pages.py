"""Finding things on the app's page."""

from benchmarks.browser import clip_on_screen


def part(page, name):
    return page.locator(f"[data-id={name}]")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, key):
    """Answer the clip on screen, and return its id."""
    clip = clip_on_screen(page)
    page.keyboard.press(key)
    clip_on_screen(page, other_than=clip)
    return clip


def settle(page):
    """Gradio builds a tab or an accordion when it first opens, and drops what is typed in that instant."""
    page.wait_for_timeout(1000)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)
