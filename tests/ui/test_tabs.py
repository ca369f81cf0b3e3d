import http.client
import shutil

import gradio_client
import numpy as np
import pytest
from playwright.sync_api import expect

import spectro
from benchmarks.browser import clip_on_screen
from spectro.audio.decode import Sound
from tests.support.pages import button, open_tab, settle
from tests.support.sounds import PITCHES, RATE, beep, beeps, review, write


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_the_preview_shows_what_was_found_before_anything_is_made(page, app, tmp_path):
    folder = beeps(tmp_path / "study", 12)
    (folder / "${boom()}<b>.wav").touch()
    page.goto(app.url)
    settle(page)
    page.get_by_label("Path on this computer").fill(str(folder))
    button(page, "Preview").click()
    for text in ("12", "0.6 s", "16 kHz", "${boom()}<b>.wav", "0 bytes"):
        expect(page.locator("#preview")).to_contain_text(text)
    page.get_by_label("File-name pattern").fill("{speaker}_{said}_{take}")
    page.keyboard.press("Enter")
    expect(page.locator("#preview th").nth(3)).to_have_text("said")
    choose(page, "Existing labels", "said")
    expect(page.get_by_label("Classes").first).to_have_value("high\nlow")
    page.get_by_label("are known facts").check()
    assert not (app.home / "study").exists()
    button(page, "Create the project").click()
    expect(page.get_by_role("tab", name="Model")).to_have_attribute("aria-selected", "true")
    assert spectro.open(app.home / "study").table().label_source.count() == 12
    page.goto(app.url)
    settle(page)
    expect(page.locator(".sp-projects")).to_contain_text("study")


def test_a_wrong_path_gets_a_message(page, app):
    page.goto(app.url)
    settle(page)
    page.get_by_label("Path on this computer").fill("/no/<i>where")
    button(page, "Preview").click()
    expect(page.get_by_text("<i>where does not exist")).to_be_visible()


def test_an_uploaded_zip_becomes_a_project(page, app, tmp_path):
    page.goto(app.url)
    settle(page)
    open_tab(page, "Upload")
    page.locator("input[type=file]").first.set_input_files(
        shutil.make_archive(tmp_path / "field", "zip", beeps(tmp_path / "in", 6))
    )
    expect(page.get_by_label("Classes").first).to_be_visible(timeout=60_000)
    settle(page)
    page.get_by_label("Classes").first.fill("low, high")
    button(page, "Create the project").click()
    assert clip_on_screen(page) in set(spectro.open(app.home / "field").table().clip_id)


def test_a_hub_dataset_shows_its_size_before_it_is_downloaded(page, app, hub):
    hub.put(
        "dataset",
        "lab/birds",
        {f"{name}/{n}.wav": Sound(beep(500, n, seconds=9), RATE).encode() for name in "ab" for n in range(2)},
    )
    page.goto(app.url)
    settle(page)
    open_tab(page, "Hugging Face Hub")
    page.get_by_label("Dataset", exact=True).fill("lab/birds")
    button(page, "Look up").click()
    expect(page.get_by_text("The download is 1.2 MB, in 4 files")).to_be_visible()
    assert not hub.downloads
    button(page, "Download and preview").click()
    choose(page, "Existing labels", "Folder names")
    expect(page.get_by_label("Classes").first).to_have_value("a\nb")


def test_one_click_opens_a_demo_that_says_it_is_synthesised(page, own_app):
    page.goto(own_app.start())
    button(page, "Try the demo").click()
    clip_on_screen(page)
    expect(page.locator(".rv")).to_contain_text("synthesised")
    expect(page.locator("[data-id=classes]")).to_contain_text("helicopter")


def test_the_cnn_retrains_by_itself_with_a_loss_curve_and_can_be_cancelled(page, app, project):
    project.set_max_error(0.001)
    review(project, 50)
    page.goto(app.address_of(project.folder))
    clip_on_screen(page)
    open_tab(page, "Model")
    expect(page.locator("#training polyline")).to_be_attached(timeout=60_000)
    button(page, "Cancel").click()
    expect(page.locator("#training")).to_contain_text("Cancelled")
    assert not list(project.folder.glob("models/*"))


def test_the_model_tab_reports_and_compares(page, app, trained):
    page.goto(app.address_of(trained.folder))
    expect(page.locator("#report")).to_contain_text("Accuracy")
    expect(page.get_by_alt_text("class-maps")).to_be_visible()
    page.get_by_label("Recipe", exact=True).first.click()
    page.keyboard.press("Backspace")
    page.get_by_role("option", name="svm").click()
    page.keyboard.press("Escape")
    expect(page.get_by_text("It will take about")).to_be_visible()
    button(page, "Compare").click()
    expect(page.get_by_text("grouped cross-validation")).to_be_visible(timeout=90_000)


def test_the_review_screen_shows_what_the_cnn_looks_at(page, app, project, brief):
    review(project, 12)
    project.train(brief)
    page.goto(app.address_of(project.folder))
    clip_on_screen(page)
    before = page.locator("canvas[data-id]").evaluate("canvas => canvas.toDataURL()")
    page.keyboard.press("g")
    expect(page.locator("[data-id=suggestion]")).to_contain_text("what the CNN takes for")
    assert page.locator("canvas[data-id]").evaluate("canvas => canvas.toDataURL()") != before


def test_the_http_endpoint_predicts(app, trained, tmp_path):
    trained.model().save(tmp_path / "saved")
    path = write(tmp_path / "long.flac", np.tile(beep(PITCHES["high"], 0), 4))
    client = gradio_client.Client(app.url, verbose=False, analytics_enabled=False)
    found = client.predict(gradio_client.handle_file(path), model=str(tmp_path / "saved"), api_name="/predict")
    assert (found["label"], len(found["windows"])) == ("high", 7)
    assert found["confidence"] == pytest.approx(trained.model().predict(path).confidence[0], abs=1e-5)
    assert list(client.view_api(return_format="dict")["named_endpoints"]) == ["/predict"]


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/config", {}, 200),
        ("/config", {"Host": "rebound.example"}, 403),
        ("/config", {"Origin": "http://localhost:1"}, 403),
        ("/config", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ("/gradio_api/file={corpus}/00_low_000.wav", {}, 403),
    ],
)
def test_only_the_apps_own_page_is_answered_and_audio_is_not_served_by_path(app, corpus, path, headers, status):
    connection = http.client.HTTPConnection("127.0.0.1", app.port)
    connection.request("GET", path.format(corpus=corpus), headers=headers)
    assert connection.getresponse().status == status
