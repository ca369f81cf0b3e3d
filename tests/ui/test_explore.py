from playwright.sync_api import expect

import spectro
from benchmarks.browser import clip_on_screen
from tests.support.pages import open_tab, part, settle
from tests.support.sounds import beep, review, truth, write


def test_the_map_plays_a_point_and_the_grid_confirms_a_screenful(page, app, project, tmp_path):
    review(project, 8)
    files = dict(project.table()[["clip_id", "file"]].values)
    page.goto(app.address_of(project.folder))
    clip_on_screen(page)
    open_tab(page, "Explore")
    expect(part(page, "legend")).to_have_text("lowhigh")
    part(page, "colour").select_option("speaker")
    expect(part(page, "legend")).to_contain_text("0001")
    part(page, "head").evaluate("head => { head.animate = () => void (window.playheadMoved = true); }")
    part(page, "map").click()
    expect(part(page, "more")).to_be_enabled()
    page.wait_for_function("window.playheadMoved")
    part(page, "example").set_input_files(write(tmp_path / "call.wav", beep(4000, 999)))
    expect(page.locator(".ex-tile")).to_have_count(12)
    part(page, "seek").select_option("high")
    expect(part(page, "found")).to_contain_text("so far")
    shown = page.locator(".ex-tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.clip)")
    assert {truth(files[clip]) for clip in shown} == {"high"}
    part(page, "all").click()
    page.locator(".ex-tile button").last.click()
    page.get_by_role("button", name="Save 11 yes and 1 no").click()
    expect(page.locator(f".ex-tile[data-clip='{shown[0]}']")).to_have_count(0)
    assert (project.table().label_source == "human").sum() == 19
    part(page, "back").click()
    expect(page.locator(f".ex-tile[data-clip='{shown[0]}']")).to_have_count(1)


def test_several_labels_and_more_like_this_by_keyboard(page, app, project):
    files = dict(project.table()[["clip_id", "file"]].values)
    page.goto(app.address_of(project.folder))
    first = clip = clip_on_screen(page)
    page.keyboard.press(".")
    page.wait_for_timeout(1000)
    for key in ("+", "1", "2", "Enter", "+"):
        page.keyboard.press(key)
    for _ in range(3):
        clip = clip_on_screen(page, other_than=clip)
        assert truth(files[clip]) == truth(files[first])
        page.keyboard.press("s")
    expect(part(page, "saved")).to_have_text("All saved")
    assert project.table().set_index("clip_id").label[first] == "low; high"


def test_the_project_tab_adds_recordings_and_excludes_a_speaker(page, app, project, tmp_path):
    page.goto(app.address_of(project.folder))
    clip_on_screen(page)
    open_tab(page, "Project")
    page.get_by_label("Path of the addition").fill(str(write(tmp_path / "more/09_low_1.wav", beep(500, 999)).parent))
    page.get_by_role("button", name="Add its recordings").click()
    expect(page.get_by_text("1 new clips")).to_be_visible()
    for label, text in (("Field", "speaker"), ("Value to exclude", "09")):
        page.get_by_label(label, exact=True).last.fill(text)
        page.keyboard.press("Enter")
    page.get_by_role("button", name="Exclude", exact=True).click()
    expect(page.get_by_text("1 clips are excluded")).to_be_visible()
    open_tab(page, "Review")
    expect(part(page, "total")).to_contain_text("of 201")
    assert spectro.open(project.folder).table().status.iloc[-1] == "excluded"


def test_a_long_recording_is_cut_on_the_open_tab(page, app, tmp_path):
    write(tmp_path / "night/a.wav", beep(100, 0, seconds=700, rate=1000), 1000)
    page.goto(app.url)
    settle(page)
    page.get_by_label("Path on this computer").fill(str(tmp_path / "night"))
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("set a window length")).to_be_visible()
    page.get_by_text("Long recordings and annotations").click()
    settle(page)
    page.get_by_label("Window (s)").fill("10")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview dd").first).to_have_text("70")
