"""The Export tab: the table, the model and the dataset."""

import shutil
from pathlib import Path
from typing import Any

import gradio as gr

from spectro.corpus.export import WRITERS
from spectro.ui.parts import BUSY, QUIET, fragment, panel, shown
from spectro.ui.workspace import Workspace
from spectro.workflows.picture_files import KINDS
from spectro.workflows.provenance import card_text
from spectro.workflows.results import summary

_FORMATS = [
    *[("CSV", "csv"), ("TSV", "tsv"), ("Excel", "xlsx"), ("Parquet", "parquet"), ("Raven tables", "raven")],
    *[("Audacity labels", "audacity"), ("Praat TextGrids", "textgrid"), ("ELAN files", "elan")],
    *[("BirdNET results", "birdnet"), ("Audio, in a folder for each class", "folders")],
]
_LICENCES = ["", "cc-by-4.0", "cc-by-sa-4.0", "cc-by-nc-4.0", "cc0-1.0", "mit", "apache-2.0", "other"]


def build(workspace: Workspace, tab: gr.Tab, downloads: Path) -> None:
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
            export = gr.Button("Export the labels", variant="primary")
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
                    "license": gr.Dropdown(_LICENCES, label="Model licence", allow_custom_value=True),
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
                info="With write access. It is not stored. Leave it empty if this computer is signed in.",
                type="password",
            )
        with gr.Column():
            panel(
                fragment(
                    "heading",
                    "Dataset",
                    "Each clip's sound and label leave this computer, with only the fields that you tick.",
                )
            )
            data_repo = gr.Textbox("", label="Dataset repo", placeholder="user/name", max_lines=1)
            fields = gr.CheckboxGroup([], label="Fields to publish")
            licence = gr.Dropdown(_LICENCES, label="Dataset licence", allow_custom_value=True)
            data_public = gr.Checkbox(label="Make the dataset public")
            push_data = gr.Button("Push the dataset", variant="primary")
            data_sent = panel(min_height=40)

    def refresh(request: gr.Request) -> Any:
        opened = workspace.of(request)
        store, text = opened.session.store, card_text(opened.session.store).model_dump()
        published = store.stored_settings().published
        return {
            overview: fragment("results", *summary(opened.session.review)),
            fields: gr.update(choices=["file", *store.settings.fields]),
            model_repo: published.get("model") or gr.skip(),
            data_repo: published.get("dataset") or gr.skip(),
            **{part: text[name] for name, part in card.items()},
            card["positive_class"]: gr.update(choices=["", *opened.project.classes], value=text["positive_class"]),
        }

    def describe(request: gr.Request, *texts: str | None) -> None:
        workspace.of(request).project.describe_model(
            **{name: text or "" for name, text in zip(card, texts, strict=True)}
        )

    def offer(path: Path | str) -> Any:
        return fragment("note", "Ready. Click the file's size to download it."), gr.update(
            value=str(path), visible=True
        )

    def export_table(suffix: str, request: gr.Request) -> Any:
        project = workspace.of(request).project
        path = downloads / (
            f"{project.folder.name}-labels.{suffix}" if suffix in WRITERS else f"{project.folder.name}-{suffix}"
        )
        project.export(path, format=suffix)
        return zipped(path) if path.is_dir() else offer(path)

    def zipped(folder: Path) -> Any:
        path = shutil.make_archive(str(folder), "zip", folder)
        shutil.rmtree(folder)
        return offer(path)

    def export_pictures(name: str, request: gr.Request) -> Any:
        project = workspace.of(request).project
        project.write_pictures(folder := downloads / f"{project.folder.name}-{name}", kind=name)
        return zipped(folder)

    def save_model(request: gr.Request) -> Any:
        project = workspace.of(request).project
        project.model().save(folder := downloads / f"{project.folder.name}-model")
        return zipped(folder)

    def send_model(repo: str, public: bool, secret: str, request: gr.Request) -> str:
        return fragment(
            "link",
            "The model is at",
            workspace.of(request).project.push_model(repo, public=public, token=secret.strip()),
        )

    def send_data(
        repo: str,
        public: bool,
        chosen: list[str],
        terms: str | None,
        secret: str,
        request: gr.Request,
        progress: gr.Progress = gr.Progress(),
    ) -> str:
        def report(done: int, total: int) -> None:
            if done % 50 == 0 or done == total:
                progress(done / total, "Uploading" if done == total else "Packing the clips")

        project = workspace.of(request).project
        url = project.push_dataset(
            repo, public=public, fields=chosen, license=terms or "", token=secret.strip(), progress=report
        )
        return fragment("link", "The dataset is at", url)

    texts = list(card.values())
    tab.select(shown(refresh), None, [overview, fields, model_repo, data_repo, *texts], **QUIET)
    gr.on([part.blur for part in texts], shown(describe), texts, trigger_mode="always_last", **QUIET)
    export.click(shown(export_table), kind, [written, download], **BUSY)
    pictures.click(shown(export_pictures), picture, [written, download], **BUSY)
    save.click(shown(describe), texts, **QUIET).success(shown(save_model), None, [written, download], **BUSY)
    push_model.click(shown(describe), texts, **QUIET).success(
        shown(send_model), [model_repo, model_public, token], model_sent, **BUSY
    )
    push_data.click(shown(send_data), [data_repo, data_public, fields, licence, token], data_sent, **BUSY)
