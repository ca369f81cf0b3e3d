"""A team's project: on a Space whose disk can vanish, and on a lab's server with passwords."""

import re
from collections import Counter

import gradio as gr
import gradio_client
import pytest
from playwright.sync_api import expect

import spectro
from benchmarks import browser
from benchmarks.browser import clip_on_screen
from benchmarks.team import DELAY_S, LABELS, REVIEWERS
from spectro.store.events import Answered
from spectro.store.store import Store
from spectro.ui.access.passwords import set_password
from tests.support.calls import Caller
from tests.support.commands import run
from tests.support.hub import TOKEN
from tests.support.pages import button, open_tab, part, press
from tests.support.sounds import PITCHES, QUICK, beep, beeps, truth, write
from tests.support.space import Space, sign_in

KEYS = {"low": "1", "high": "2"}


@pytest.fixture
def deploy(hub, tmp_path):
    spaces = []

    def deployed(name, *options):
        run("deploy", name, *options)
        repo = hub.repos["space", name]
        spaces.append(Space(hub, repo.files, repo.secrets, tmp_path / "space"))
        return spaces[-1]

    yield deployed
    for space in spaces:
        space.kill()


def join(page, space, name):
    page.goto(space.url)
    sign_in(page, name)
    return page


# Presses the right key for each clip as soon as it is shown. Keys sent from outside would take several times as long.
REVIEW = """async ([keys, count, seconds]) => {
    window.given ??= [];
    for (const end = Date.now() + 1000 * seconds; count && Date.now() < end; ) {
        const clip = document.querySelector(".rv").dataset.clip;
        if (clip) {
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key: keys[clip], bubbles: true }));
            given.push(clip);
            count--;
        }
        await new Promise((done) => setTimeout(done, 60));
    }
}"""


def test_five_reviewers_lose_no_label_when_the_server_is_killed_and_its_disk_wiped(deploy, new_page, hub, tmp_path):
    options = {"classes": list(KEYS), "max_error": 0.0001, "retrain_every": 10**6} | QUICK
    with spectro.create(tmp_path / "p", beeps(tmp_path / "in", 1200), **options) as project:
        project.set_overlap(0.1)
        keys = {clip: KEYS[truth(file)] for clip, file in project.table()[["clip_id", "file"]].values}
    users = [option for name in REVIEWERS for option in ("--user", name)]
    space = deploy("me/five", "--project", tmp_path / "p", "--space-token", TOKEN, *users).start(SPECTRO_SYNC_S="4")
    pages, given = [new_page(https=True) for _ in REVIEWERS], []
    for page, name in zip(pages, REVIEWERS, strict=True):
        page.set_viewport_size({"width": 400, "height": 400})
        clip_on_screen(join(page, space, name))
    space.relay.delay_s = DELAY_S

    def all_review(counts, seconds=600):
        for page, count in zip(pages, counts, strict=True):
            page.evaluate(f"values => {{ window.reviewing = ({REVIEW})(values); }}", [keys, count, seconds])
        for name, page in zip(REVIEWERS, pages, strict=True):
            given.extend((name, clip) for clip in page.evaluate("reviewing.then(() => given.splice(0))"))

    all_review([80] * 5)
    hub.faults += [("/commit/", 429), ("/commit/", 503), ("/commit/", "mute")] + [("/commit/", 500)] * 50
    all_review([20] * 5)
    expect(part(pages[0], "where")).to_contain_text("Saving to the Hub failed")
    expect(part(pages[0], "saved")).to_contain_text("not yet on the Hub")
    space.kill()
    all_review([2] * 5, seconds=2)
    hub.faults.clear()
    assert 0 < spectro.restore(tmp_path / "before", "me/five-project").status().answered < len({c for _, c in given})
    space.start(SPECTRO_SYNC_S="4")
    pages[0].reload()
    clip_on_screen(pages[0])
    all_review([LABELS // 5 - sum(name == own for own, _ in given) for name in REVIEWERS])
    for page in pages:
        expect(part(page, "saved")).to_have_text("All saved on the Hub")
    assert len(given) == LABELS
    after = spectro.restore(tmp_path / "after", "me/five-project")
    stored = [event for event in Store(after.folder).events() if isinstance(event, Answered)]
    assert Counter((event.reviewer, event.clip) for event in stored) == Counter(given)
    heard = after.table().query("label_source == 'human'")
    assert (heard.label == heard.file.map(truth)).all()
    assert LABELS * 0.8 < len(heard) < LABELS
    assert after.agreement().alpha == 1


def test_only_the_team_gets_in_on_every_route_and_function(deploy, new_page, project):
    options = "--project", project.folder, "--space-token", TOKEN, "--lead", "Lea", "--org", "the-lab"
    space = deploy("me/closed", *options).start()
    lead, member, stranger = (join(new_page(https=True), space, name) for name in ("lea", "olga", "sam"))
    clip = clip_on_screen(lead)
    expect(stranger.get_by_role("alert")).to_contain_text("sam is not on the team")
    inside = Caller(lead.context, space.url)
    # The app adds no route of its own to those of Gradio, in the same version here as there.
    routes = gr.routes.App.create_app(gr.Blocks()).openapi()["paths"]
    assert len(routes) > 50
    for outsider in (stranger, new_page(https=True)):
        outside = Caller(outsider.context, space.url, inside.config)
        for path, methods in routes.items():
            for method in methods if path not in ("/", "/favicon.ico", "/logout", "/gradio_api/startup-events") else ():
                assert outside.http.fetch(space.url + re.sub(r"{.*?}", "x", path), method=method).status == 401, path
        assert {outside.server(name, project="team", name="about").status for _, name in inside.server_functions()} == {
            401
        }
        assert {outside.join(event).status for event in inside.callbacks()} == {401}
        assert "gradio_config" not in outside.http.get(space.url).text()
    assert press(member, "1") != clip
    expect(member.get_by_role("tab", name="Export")).to_be_hidden()
    lesser = Caller(member.context, space.url)
    assert (
        "leads" in lesser.server("desk", project="", name="act", action={"name": "add", "first": "x"}).json()["error"]
    )
    for trigger in ("Download the project", "Export the labels", "Show what would leave", "Train", "Set the share"):
        assert "leads" in lesser.run(lesser.callback_of(trigger)[0])[1]
    values = {"Path of the addition": str(project.folder)}
    assert "on your own computer" in inside.run(inside.callback_of("Add its recordings")[0], values=values)[1]


def test_a_lab_signs_in_with_passwords_shares_clips_blind_and_decides_a_dispute(own_app, new_page, project, tmp_path):
    for name in ("ann", "ben"):
        set_password(tmp_path / "passwords", name, f"{name} knows it", leads=name == "ann")
    url = own_app.start(project.folder, "--passwords", tmp_path / "passwords")
    ann, ben = new_page(), new_page()
    browser.sign_in(ben, url, "ben", "ann knows it")
    expect(ben.get_by_role("alert")).to_contain_text("wrong")
    assert ben.context.request.get(f"{url}config").status == 401
    browser.sign_in(ann, url, "ann", "ann knows it")
    clip_on_screen(ann)
    open_tab(ann, "Team")
    ann.get_by_label("Share of clips").fill("100")
    button(ann, "Set the share").click()
    open_tab(ann, "Review")
    heard = {press(ann, key) for key in "121"}
    expect(part(ann, "saved")).to_have_text("All saved")
    ann.wait_for_timeout(1500)
    browser.sign_in(ben, url, "ben", "ben knows it")
    clip_on_screen(ben)
    expect(part(ben, "suggestion")).to_contain_text("No hints")
    assert {press(ben, key) for key in "12u"} == heard
    expect(part(ann, "lines")).to_contain_text("wait for a decision: 1")
    open_tab(ann, "Team")
    expect(ann.locator("#agreement")).to_contain_text("ann and ben agree on 2 of 3")
    button(ann, "Decide the disputes").click()
    expect(part(ann, "suggestion")).to_contain_text("ann: low · ben: (unsure)")
    disputed = clip_on_screen(ann)
    ann.keyboard.press("2")
    expect(part(ann, "message")).to_contain_text("No dispute is left")
    row = project.table(reviewers=True).set_index("clip_id").loc[disputed]
    assert (row.label, row.answer_of_ann, row.answer_of_ben) == ("high", "low", "(unsure)")
    set_password(tmp_path / "passwords", "ben", None, leads=False)
    expect(part(ben, "problem")).to_contain_text("Your sign-in has ended")


def test_beyond_loopback_without_passwords_everyone_is_a_visitor(own_app, page, project):
    own_app.start(project.folder, "--host", "0.0.0.0")
    page.goto(own_app.address_of(project.folder))
    expect(page.locator("#terms")).to_contain_text("Your audio goes to this server")
    own = Caller(page.context, f"http://127.0.0.1:{own_app.port}")
    assert "not yours" in own.server("desk", project=page.url.split("=")[1], name="about").json()["error"]


def test_a_models_demo_has_the_predict_tab_alone(deploy, new_page, trained, tmp_path):
    trained.push_model("me/shown")
    space = deploy("me/demo", "--model", "me/shown", "--space-token", TOKEN).start()
    (page := new_page(https=True)).goto(space.url)
    page.locator("#recording input").set_input_files(path := write(tmp_path / "a.wav", beep(PITCHES["high"], 0)))
    expect(page.locator(".sp-answer")).to_have_text("high")
    assert page.locator("#tabs > .tab-wrapper [role=tab]").all_inner_texts() == ["Predict"]
    client = gradio_client.Client(f"http://127.0.0.1:{space.port}", verbose=False, analytics_enabled=False)
    assert client.predict(gradio_client.handle_file(path), api_name="/predict")["label"] == "high"
    with pytest.raises(gradio_client.exceptions.AppError, match="your own computer"):
        client.predict(gradio_client.handle_file(path), model=str(trained.folder / "models/0001"), api_name="/predict")
