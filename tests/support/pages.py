"""Finding things on the app's page."""


def part(page, name):
    return page.locator(f"[data-id={name}]")


def settle(page):
    """Gradio builds a tab or an accordion when it first opens, and drops what is typed in that instant."""
    page.wait_for_timeout(1000)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)
