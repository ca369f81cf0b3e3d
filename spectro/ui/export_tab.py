"""The Export tab: the table, the model and the dataset."""

import shutil
from pathlib import Path
from typing import Any

import gradio as gr

from spectro.corpus.export import WRITERS
from spectro.project import Project
from spectro.ui.access.callers import caller_of
from spectro.ui.dataset_form import DatasetForm
from spectro.ui.parts import BUSY, LICENCES, QUIET, fragment, panel, shown
from spectro.ui.workspace import Workspace
from spectro.workflows.picture_files import KINDS
from spectro.workflows.provenance import card_text
from spectro.workflows.results import summary

_FORMATS = [
    *[("CSV", "csv"), ("TSV", "tsv"), ("Excel", "xlsx"), ("Parquet", "parquet"), ("Raven tables", "raven")],
    *[("Audacity labels", "audacity"), ("Praat TextGrids", "textgrid"), ("ELAN files", "elan")],
    *[("BirdNET results", "birdnet"), ("Audio, in a folder for each class", "folders")],
]
_TOKEN_HINTS = {
    "own": "Leave it empty if this computer is signed in.",
    "oauth": "Or leave it empty, and sign in at the top right.",
    "other": "It passes through this server.",
}


def build(workspace: Workspace, tab: gr.Tab) -> None:
    hosting = workspace.hosting
    overview = panel(elem_id="overview")
    with gr.Row():
        with gr.Column():
            panel(
                fragment(
                    "heading",
                    "Labels",
                    "A table has a row for each clip, with your fields and where its label came from.",
                )
            )
            kind = gr.Dropdown(_FORMATS, value="csv", label="Format")
            each = gr.Checkbox(label="With each reviewer's own answers", visible=hosting.use != "visitors")
            with gr.Row():
                export = gr.Button("Export the labels", variant="primary", min_width=100)
                whole = gr.Button("Download the project", min_width=100)
            written = panel(min_height=40)
            download = gr.File(label="Download", visible=False, interactive=False, elem_id="download")
            with gr.Accordion("Spectrograms as PNG files", open=False):
                picture = gr.Dropdown(list(KINDS), value="mel", label="Kind")
                pictures = gr.Button("Export the pictures")
        with gr.Column():
            panel(
                fragment("heading", "Model", "The last round's weights, configuration and card. No audio goes along.")
            )
            model_repo = gr.Textbox("", label="Model repo", placeholder="user/name", max_lines=1)
            model_public = gr.Checkbox(label="Make the model public")
            with gr.Accordion("Your words on the card", open=False):
                card = {
                    "title": gr.Textbox("", label="Title", max_lines=1),
                    "intended_use": gr.Textbox("", label="Intended use", lines=2),
                    "limitations": gr.Textbox("", label="Limitations", lines=2),
                    "license": gr.Dropdown(LICENCES, label="Model licence", allow_custom_value=True),
                    "positive_class": gr.Dropdown(
                        [], label="Positive class", info="For sensitivity and specificity", allow_custom_value=True
                    ),
                }
            with gr.Row():
                save = gr.Button("Save as a zip", min_width=100)
                push_model = gr.Button("Push the model", variant="primary", min_width=100)
            model_sent = panel(min_height=40)
            token = gr.Textbox(
                "",
                label="Hugging Face token, for either push",
                info="With write access. It is not stored. "
                + _TOKEN_HINTS["own" if hosting.own else "oauth" if hosting.oauth else "other"],
                type="password",
            )
            replace = gr.Checkbox(label="Replace what another project pushed under the name")
        with gr.Column():
            dataset = DatasetForm(workspace)

    def refresh(request: gr.Request) -> Any:
        opened = workspace.led(request)
        store, text = opened.session.store, card_text(opened.session.store).model_dump()
        published = store.stored_settings().published
        return {
            overview: fragment("results", *summary(opened.session.review)),
            dataset.fields: gr.update(choices=["file", *store.settings.fields]),
            model_repo: published.get("model") or gr.skip(),
            dataset.repo: published.get("dataset") or gr.skip(),
            **{part: text[name] for name, part in card.items()},
            card["positive_class"]: gr.update(choices=["", *opened.project.classes], value=text["positive_class"]),
        }

    def describe(request: gr.Request, *texts: str | None) -> None:
        workspace.led(request).project.describe_model(
            **{name: text or "" for name, text in zip(card, texts, strict=True)}
        )

    def offer(path: Path | str) -> Any:
        return fragment("note", "Ready. Click the file's size to download it."), gr.update(
            value=str(path), visible=True
        )

    def export_table(suffix: str, each: bool, request: gr.Request) -> Any:
        project, path = new_file(request, f"labels.{suffix}" if suffix in WRITERS else suffix)
        project.export(path, format=suffix, reviewers=each)
        return zipped(path) if path.is_dir() else offer(path)

    def new_file(request: gr.Request, ending: str) -> tuple[Project, Path]:
        project = workspace.led(request).project
        return project, workspace.new_folder(request) / f"{project.folder.name}-{ending}"

    def zipped(folder: Path) -> Any:
        path = shutil.make_archive(str(folder), "zip", folder)
        shutil.rmtree(folder)
        return offer(path)

    def export_pictures(name: str, request: gr.Request) -> Any:
        project, folder = new_file(request, name)
        project.write_pictures(folder, kind=name)
        return zipped(folder)

    def save_model(request: gr.Request) -> Any:
        project, folder = new_file(request, "model")
        project.model().save(folder)
        return zipped(folder)

    def save_project(request: gr.Request) -> Any:
        project, path = new_file(request, "project.zip")
        project.pack(path)
        return offer(path)

    def send_model(repo: str, public: bool, secret: str, overwrite: bool, request: gr.Request) -> str:
        project, own = workspace.led(request).project, caller_of(request).token(secret)
        return fragment(
            "link", "The model is at", project.push_model(repo, public=public, replace=overwrite, token=own)
        )

    texts = list(card.values())
    tab.select(shown(refresh), None, [overview, dataset.fields, model_repo, dataset.repo, *texts], **QUIET)
    gr.on([part.blur for part in texts], shown(describe), texts, trigger_mode="always_last", **QUIET)
    export.click(shown(export_table), [kind, each], [written, download], **BUSY)
    pictures.click(shown(export_pictures), picture, [written, download], **BUSY)
    save.click(shown(describe), texts, **QUIET).success(shown(save_model), None, [written, download], **BUSY)
    push_model.click(shown(describe), texts, **QUIET).success(
        shown(send_model), [model_repo, model_public, token, replace], model_sent, **BUSY
    )
    whole.click(shown(save_project), None, [written, download], **BUSY)
    dataset.connect(token, replace)
