import pytest
from playwright.sync_api import expect

import spectro
from benchmarks.browser import clip_on_screen
from tests.support.pages import open_tab, part, press
from tests.support.sounds import QUICK, review, truth

KEYS = {"low": "1", "high": "2"}


def answers(page, project):
    expect(part(page, "saved")).to_have_text("All saved")
    table = project.table().query("label_source == 'human' or status != 'ok'")
    return dict(zip(table.clip_id, table.label.fillna(table.status), strict=True))


@pytest.fixture
def screen(page, app, project):
    page.goto(app.address_of(project.folder))
    clip_on_screen(page)
    return page


def test_keys_and_buttons_answer_the_clip_on_screen(screen, project):
    expected = {
        press(screen, key): answer for key, answer in (("1", "low"), ("2", "high"), ("b", "broken"), ("u", "unsure"))
    }
    press(screen, "s")
    undone = press(screen, "1")
    screen.keyboard.press("z")
    assert clip_on_screen(screen) == undone
    part(screen, "classes").get_by_role("button", name="high").click()
    expected[undone] = "high"
    clip_on_screen(screen, other_than=undone)
    while part(screen, "accept").is_disabled():
        press(screen, "s")
    suggested = part(screen, "suggestion").locator("strong").inner_text()
    expected[press(screen, "Enter")] = suggested
    assert answers(screen, project) == expected


def test_the_screen_fits_a_laptop_and_the_sound_plays_by_itself(screen):
    screen.evaluate("""() => { const start = AudioBufferSourceNode.prototype.start; window.played = [];
        AudioBufferSourceNode.prototype.start = function () {
            played.push(this.buffer.duration); start.call(this); }; }""")
    press(screen, "1")
    screen.keyboard.press("Space")
    assert screen.evaluate("played") == pytest.approx([0.61, 0.61], abs=0.01)
    assert screen.evaluate("document.documentElement.scrollHeight <= innerHeight")
    assert part(screen, "canvas").bounding_box()["height"] > 300


def test_presses_faster_than_the_network_label_exactly_what_was_shown(screen, project):
    screen.evaluate("""() => { window.seen = {}; const real = fetch;
        window.fetch = async (...request) => {
            await new Promise((done) => setTimeout(done, 150)); return real(...request); };
        addEventListener("keydown", (event) => {
            seen[document.querySelector(".rv").dataset.clip] = event.key; }, true); }""")
    screen.wait_for_timeout(1500)
    for number in range(30):
        screen.keyboard.press("12"[number % 2], delay=25)
    shown = {clip: ["low", "high"][int(key) - 1] for clip, key in screen.evaluate("seen").items() if clip}
    assert len(shown) > 5
    assert answers(screen, project) == shown


def test_typing_and_held_keys_label_nothing_more(screen, project):
    screen.keyboard.down("1")
    for _ in range(5):
        screen.keyboard.down("1")
    screen.keyboard.up("1")
    screen.get_by_text("Classes", exact=True).last.click()
    part(screen, "newClass").press_sequentially("12 sub")
    screen.keyboard.press("Enter")
    expect(part(screen, "classes")).to_contain_text("12 sub")
    open_tab(screen, "Export")
    expect(screen.locator("#overview")).to_contain_text("Not certified")
    screen.keyboard.press("2")
    assert list(answers(screen, project).values()) == ["low"]


def test_the_history_changes_a_label_and_returns(screen, project):
    first, second = press(screen, "1"), press(screen, "1")
    waiting = clip_on_screen(screen)
    part(screen, "history").get_by_role("button").last.click()
    assert clip_on_screen(screen, other_than=waiting) == first
    screen.keyboard.press("2")
    assert clip_on_screen(screen, other_than=first) == waiting
    assert answers(screen, project) == {first: "high", second: "low"}


def test_a_filter_takes_hold_at_once(screen):
    part(screen, "focusTitle").click()
    part(screen, "field").select_option("speaker")
    part(screen, "value").select_option("03")
    for _ in range(4):
        expect(part(screen, "about")).to_contain_text("speaker: 03")
        press(screen, "1")


def test_odd_and_many_classes_stay_text_and_can_be_reached_by_keyboard(page, app, corpus, tmp_path):
    names = [
        "007",
        "<img src=x onerror=boom()>",
        "${boom()}",
        "{{a}}",
        "pʰ",
        *(f"bird {number}" for number in range(40)),
    ]
    project = spectro.create(tmp_path / "p", corpus, classes=names, limit=10, **QUICK)
    page.goto(app.address_of(project.folder))
    expected = {press(page, "2"): names[1], press(page, "q"): names[10], clip_on_screen(page): "bird 39"}
    page.keyboard.press("/")
    page.keyboard.type("bird 39\n")
    assert answers(page, project) == expected
    assert part(page, "classes").get_by_role("button").nth(2).inner_text().endswith("${boom()}")


def test_two_tabs_get_different_clips(screen, project):
    other = screen.context.new_page()
    other.goto(screen.url)
    assert len({press(tab, "1") for _ in range(4) for tab in (screen, other)}) == 8
    expect(part(other, "saved")).to_have_text("All saved")
    assert len(answers(screen, project)) == 8


def test_the_audit_is_blind_and_ends_in_a_certificate_that_can_be_tightened(page, app, project):
    project.set_max_error(0.2)
    review(project, 28)
    files = dict(project.table()[["clip_id", "file"]].values)
    page.goto(app.address_of(project.folder))
    expect(part(page, "lines")).to_contain_text("probably wrong")
    audited = 0
    while not part(page, "done").is_visible():
        if clip := page.get_attribute(".rv", "data-clip"):
            if page.get_attribute(".rv", "data-phase") == "audit":
                audited += 1
                text = page.locator(".rv").inner_text()
                assert not any(hint in text for hint in (".wav", "speaker", "Suggestion", "sure first", "% sure"))
            page.keyboard.press(KEYS[truth(files[clip])])
        page.wait_for_timeout(100)
    assert audited >= 10
    expect(part(page, "methods")).to_have_text(project.certificate.methods)
    part(page, "tighten").click()
    clip_on_screen(page)
    expect(part(page, "lines")).to_contain_text("The certificate at 20% still stands")


def test_no_label_is_lost_or_doubled_by_a_refresh_or_kill_9(page, own_app, project):
    page.goto(own_app.start(project.folder))
    expected = {press(page, "1"): "low" for _ in range(3)}
    page.reload()
    expected[press(page, "2")] = "high"
    assert answers(page, project) == expected
    page.wait_for_timeout(1000)
    own_app.process.kill()
    expected |= {press(page, "2"): "high" for _ in range(2)}
    expect(part(page, "saved")).to_have_text("2 not saved yet")
    page.goto("about:blank")
    page.goto(own_app.start(project.folder))
    expect(part(page, "count")).to_have_text("6")
    assert answers(page, project) == expected
    assert [project.undo() is not None for _ in range(7)] == [True] * 6 + [False]


def test_without_the_encoders_labelling_goes_on_and_built_in_features_are_offered(page, app, corpus, hub, tmp_path):
    project = spectro.create(tmp_path / "p", corpus, classes=list(KEYS), encoder="lab/absent", speed=1)
    page.goto(app.address_of(project.folder))
    press(page, "1")
    expect(part(page, "failure")).to_contain_text("cannot be downloaded")
    part(page, "builtin").click()
    expect(part(page, "job")).to_be_visible()
    expect(part(page, "job")).to_be_hidden(timeout=90_000)
    for _ in range(3):
        press(page, "s")
        page.wait_for_timeout(400)
    expect(part(page, "suggestion")).to_contain_text("too early to say how sure")
