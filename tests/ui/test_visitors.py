"""The repo as it stands, run as a Space that is open to visitors."""

import json
import re
import shutil
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.browser import clip_on_screen
from spectro.audio.decode import Sound
from spectro.clips import clip_id
from spectro.corpus import demo
from tests.conftest import HUB
from tests.support.calls import Caller, as_file
from tests.support.hub import TOKEN
from tests.support.pages import button, open_tab, part, press, settle
from tests.support.sounds import RATE, beep, beeps
from tests.support.space import Space, sign_in

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def space(tmp_path_factory, encoders):
    paths = [ROOT / "app.py", ROOT / "README.md", *ROOT.glob("spectro/**/*.*"), *ROOT.glob("model_card/**/*.*")]
    files = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in paths}
    running = Space(HUB, files, {"HF_TOKEN": TOKEN}, tmp_path_factory.mktemp("space"))
    yield running.start()
    running.kill()


@pytest.fixture
def arrive(new_page, space):
    def visitor():
        (page := new_page(https=True)).goto(space.url)
        expect(page.locator("#terms")).to_contain_text("Your audio goes to this server")
        settle(page)
        return page

    return visitor


@pytest.fixture
def visitor(arrive, project, tmp_path):
    """With a project that they had downloaded, and one label in it."""
    project.pack(tmp_path / "secret-study.zip")
    page = arrive()
    with page.expect_file_chooser() as chooser:
        button(page, "Open a downloaded project").click()
    chooser.value.set_files(tmp_path / "secret-study.zip")
    press(page, "1")
    expect(part(page, "saved")).to_have_text("All saved")
    return page


def test_the_demo_reaches_its_certificate_and_can_be_downloaded_erased_and_opened_again(arrive, space, tmp_path):
    page = arrive()
    truth = {clip_id(f"demo_{number:03d}.wav", 0, 1.5): number for number in range(demo.CLIPS)}
    button(page, "Try the demo").click()
    clip_on_screen(page)
    expect(part(page, "job")).to_be_hidden(timeout=180_000)
    presses = 0
    while not part(page, "done").is_visible():
        if clip := page.get_attribute(".rv", "data-clip"):
            page.keyboard.press(str(demo.CLASSES.index(demo.demo_clip(truth[clip])[1]) + 1))
            presses += 1
        page.wait_for_timeout(120)
    assert presses < 200
    claim = part(page, "claim").inner_text()
    open_tab(page, "Export")
    button(page, "Download the project").click()
    with page.expect_download() as download:
        page.locator("#download a").click()
    download.value.save_as(tmp_path / "kept.zip")
    open_tab(page, "Open")
    button(page, "Erase all my data now").click()
    expect(page.locator(".sp-projects")).to_contain_text("None yet")
    assert not list(space.disk.glob("spectro-*/*/*/*demo*"))
    settle(page)
    with page.expect_file_chooser() as chooser:
        button(page, "Open a downloaded project").click()
    chooser.value.set_files(tmp_path / "kept.zip")
    expect(part(page, "claim")).to_have_text(claim)


def test_a_second_visitor_gets_nothing_of_the_first_from_any_function(visitor, arrive, space, project):
    key, first = visitor.url.split("project=")[1], Caller(visitor.context, space.url)
    second, clip = Caller(arrive().context, space.url), project.table().clip_id[0]
    sources = "".join(part["props"].get("js_on_load") or "" for part in first.components.values())
    names = set(re.findall(r'call\("(\w+)"', sources))
    assert {"exchange", "media", "act", "judge", "map"} < names
    for _, function in first.server_functions():
        for name in names:
            assert "not yours" in second.server(function, project=key, name=name, clip=clip, view={}).json()["error"]
    assert "wav" in first.server("desk", project=key, name="media", clip=clip, view={}).json()
    tellers = 0
    for event in first.callbacks():
        if event in first.callback_of("Try the demo"):
            continue
        done, text = second.run(event, key)
        tellers += "not yours" in text
        assert not any(secret in text for secret in ("secret-study", "speaker", clip, str(space.disk)))
        # Whatever answers at all answers the same as for a project that never existed.
        assert not done or outputs(text) == outputs(second.run(event, "0" * 12)[1])
    assert tellers > 20
    done, text = first.run(first.callback_of("Export the labels")[0], key)
    address = f"{space.url}/gradio_api/file={json.loads(outputs(text))[1]['value']['path']}"
    assert (first.http.get(address).status, second.http.get(address).status) == (200, 403)
    stolen = {"Recording": as_file(address.split("file=")[1])}
    assert second.join(second.callback_of("Recording")[0], values=stolen).status == 403
    second.page = first.page
    assert second.http.get(f"{space.url}/gradio_api/queue/data?session_hash={first.page}").status == 403
    assert second.server("desk", project=key, name="about").status == 403
    expect(part(visitor, "count")).to_have_text("1")


def outputs(text):
    return re.search(r'"output": ?\{"data": ?(.*?), ?"is_generating"', text)[1]


def test_a_visitor_cannot_name_the_servers_files_or_have_it_fetch_an_address(visitor, space, hub, corpus, tmp_path):
    key, own = visitor.url.split("project=")[1], Caller(visitor.context, space.url)
    sound, bait = own.upload(corpus / "00_low_000.wav"), f"{hub.url}/bait.wav"
    (tmp_path / "recipe.toml").write_text("base = 'compact'")
    own.run(own.callback_of("Folder or table")[0])
    attempts = {
        "Preview": {"Path on this computer": str(corpus)},
        "A project somewhere else": {"A project somewhere else": str(tmp_path / "project")},
        "Add its recordings": {"Path of the addition": str(corpus)},
        "Import its labels": {"Path of the addition": "me/private"},
        "Their new folder": {"Their new folder": str(corpus)},
        "Suggest labels": {"Its folder, or user/name on the Hub": "me/private"},
        "Recording": {"Recording": sound, "Model": str(tmp_path)},
        "Train": {"Used instead of the recipes above": [own.upload(tmp_path / "recipe.toml")]},
    }
    for trigger, values in attempts.items():
        assert "on your own computer" in own.run(own.callback_of(trigger)[0], key, values)[1], trigger
    disguised = f"{bait}?{'/..' * 30}{sound['path']}"
    for path in (bait, disguised, corpus / "00_low_000.wav", f"{sound['path']}/../../../../../projects"):
        assert own.join(own.callback_of("Recording")[0], key, {"Recording": as_file(path)}).status == 403
        assert own.server("explore", project=key, name="example", path=str(path)).status == 403
        for route in ("file=", "proxy=", "file/"):
            assert own.http.get(f"{space.url}/gradio_api/{route}{quote(str(path), safe='')}").status == 403
    assert not hub.requests
    assert str(Path.home()) not in json.dumps(own.config)


def test_a_downloaded_project_that_was_edited_reaches_no_file_of_the_server(arrive, space, project, corpus, tmp_path):
    project.pack(tmp_path / "honest.zip")
    with zipfile.ZipFile(tmp_path / "honest.zip") as honest, zipfile.ZipFile(tmp_path / "edited.zip", "w") as edited:
        heading, listed = (json.loads(honest.read(name)) for name in ("spectro-project.json", "corpus.json"))
        heading["settings"] |= {"root": str(corpus), "encoder": str(corpus), "reading": {"audio_folder": str(corpus)}}
        for recording in listed["recordings"]:
            recording["location"] = str(corpus / recording["file"])
        edited.writestr("spectro-project.json", json.dumps(heading))
        edited.writestr("corpus.json", json.dumps(listed))
        edited.writestr("log/0.jsonl", honest.read("log/000000.jsonl"))
    own = Caller(arrive().context, space.url)
    label = "Open a downloaded project"
    text = own.run(own.callback_of(label)[0], values={label: own.upload(tmp_path / "edited.zip")})[1]
    key = json.loads(outputs(text))[0]
    reply = own.server("desk", project=key, name="media", clip=project.table().clip_id[0], view={}).json()
    assert "cannot be opened" in reply["error"]


def test_a_visitor_reads_and_pushes_as_themselves_and_never_as_the_owner(visitor, space, hub):
    hub.put("dataset", "me/owners", {"a.wav": Sound(beep(500, 0), RATE).encode()}, private=True)
    open_tab(visitor, "Open")
    open_tab(visitor, "Hugging Face Hub")
    visitor.get_by_label("Dataset", exact=True).fill("me/owners")
    button(visitor, "Look up").click()
    expect(visitor.get_by_text("me/owners was not found")).to_be_visible()

    def push(name):
        open_tab(visitor, "Export")
        visitor.get_by_label("Dataset repo").fill(name)
        button(visitor, "Show what would leave").click()
        button(visitor, "Push the dataset").click()

    push("me/taken-over")
    expect(visitor.get_by_text("You are not signed in")).to_be_visible()
    visitor.reload()
    sign_in(visitor, "vera")
    expect(visitor.locator("#who")).to_contain_text("vera")
    expect(part(visitor, "count")).to_have_text("1")
    push("vera/beeps")
    expect(visitor.get_by_text("The dataset is at")).to_be_visible(timeout=120_000)
    assert hub.repos["dataset", "vera/beeps"].private
    assert {token for _, token in hub.requests if token.startswith("hf_")} == {"hf_oauth_vera"}


def test_a_visitors_limits_are_stated_and_kept(arrive, space, tmp_path):
    page = arrive()
    expect(page.locator("#terms")).to_contain_text("5,000 clips")
    with zipfile.ZipFile(tmp_path / "huge.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(61):
            archive.writestr(f"{number}.wav", bytes(10**7))
    own = Caller(page.context, space.url)
    label = "Recordings or a zip, with a table if you have one"
    assert (
        "at most 600.0 MB" in own.run(own.callback_of(label)[0], values={label: [own.upload(tmp_path / "huge.zip")]})[1]
    )
    small = {label: [own.upload(Path(shutil.make_archive(tmp_path / "small", "zip", beeps(tmp_path / "in", 4))))]}
    choices = small | {"Classes": "a, b", "Encoder": "builtin", "Existing labels": "", "Group (optional)": ""}
    for _ in range(3):
        assert own.run(own.callback_of(label)[0], values=small)[0]
        assert own.run(own.callback_of("Create the project")[0], values=choices)[0]
    assert "can have 3 projects" in own.run(own.callback_of("Try the demo")[0])[1]


def test_another_sites_page_cannot_act_for_a_visitor_but_the_hub_may_frame_it(visitor, space):
    ask = visitor.context.request
    assert ask.get(f"{space.url}/config", headers={"Origin": "https://other.example"}).status == 403
    framed = ask.get(space.url, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"})
    assert framed.headers["content-security-policy"] == "frame-ancestors 'self' https://huggingface.co"
