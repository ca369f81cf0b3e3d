"""The first half of the Open tab: where the recordings are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from spectro.corpus.cutting import Arrangement
from spectro.corpus.listing import OnHub, SourceOptions
from spectro.corpus.sources import Source, browse, hub_repo, name_of, repo_in
from spectro.errors import SourceError
from spectro.ui.access.callers import Caller, caller_of
from spectro.ui.parts import BUSY, QUIET, fragment, panel, shown
from spectro.workflows.classes import clean_name

Values = dict[Any, Any]


@dataclass
class SourceForm:
    """Its parts are made in the order in which they appear."""

    start: str
    own: bool
    """Whether the user is at this computer, and may name its paths."""

    def __post_init__(self) -> None:
        on_hub = bool(hub_repo(self.start))
        self.kind = gr.State("hub" if on_hub else "path" if self.own else "upload")
        with gr.Tabs(selected=self.kind.value):
            with gr.Tab("Folder or table", id="path", visible=self.own) as path_tab, gr.Row():
                self.path = gr.Textbox(
                    "" if on_hub else self.start,
                    label="Path on this computer",
                    placeholder="A folder of recordings, a zip, a table or an annotation file",
                    scale=3,
                    max_lines=1,
                )
                browser = gr.Dropdown(browse(Path.home()) if self.own else [], value=None, label="Or browse", scale=2)
            with gr.Tab("Upload", id="upload") as upload_tab:
                self.files = gr.File(
                    label="Recordings or a zip, with a table if you have one", file_count="multiple", height=150
                )
            with gr.Tab("Hugging Face Hub", id="hub") as hub_tab:
                with gr.Row(equal_height=True):
                    self.repo = gr.Textbox(
                        self.start if on_hub else "", label="Dataset", placeholder="user/name", scale=2, max_lines=1
                    )
                    self.subset = gr.Dropdown([], label="Subset", allow_custom_value=True, min_width=120)
                    self.split = gr.Dropdown([], label="Split", allow_custom_value=True, min_width=120)
                size = panel()
                look_up = gr.Button("Look up")
        with gr.Accordion("Columns and row limit", open=False), gr.Row():
            self.file_column = gr.Dropdown(
                [], label="Audio column", info="Empty: found by its name", allow_custom_value=True
            )
            self.label_column = gr.Dropdown(
                [], label="Label column", info="Empty: found by its name", allow_custom_value=True
            )
            self.limit = gr.Number(0, label="Row limit", info="0: all rows", minimum=0, precision=0)
            self.audio_folder = gr.Textbox(
                "", label="Audio folder", info="Empty: beside the table", max_lines=1, visible=self.own
            )
        with gr.Accordion("Long recordings and annotations", open=False):
            with gr.Row():
                self.window = gr.Number(
                    0, label="Window (s)", info="0: keep recordings whole", minimum=0, min_width=120
                )
                self.hop = gr.Number(0, label="Hop (s)", info="0: as long as the window", minimum=0, min_width=120)
                self.detect = gr.Checkbox(label="Cut at detected sounds", min_width=120)
                self.gap = gr.Number(
                    0, label="Gap (s)", info="Sounds closer than this are one", minimum=0, min_width=120
                )
            with gr.Row():
                self.annotations = gr.Checkbox(
                    label="Read the annotation files", info="Raven, Audacity, Praat, ELAN, BirdNET"
                )
                self.tier = gr.Textbox("", label="Tier", info="Empty: the first that is used", max_lines=1)
                self.background = gr.Textbox(
                    "", label="Class for the gaps", info="Draws clips between annotations", max_lines=1
                )
        self.preview = gr.Button("Preview", variant="primary", interactive=not on_hub)
        self.inputs = {
            self.kind,
            self.path,
            self.files,
            self.repo,
            self.subset,
            self.split,
            self.file_column,
            self.label_column,
            self.limit,
            self.audio_folder,
            self.window,
            self.hop,
            self.detect,
            self.gap,
            self.annotations,
            self.tier,
            self.background,
        }

        # A Hub dataset is previewed only once its size has been shown.
        for tab in (path_tab, upload_tab, hub_tab):
            tab.select(
                lambda kind=tab.id: (kind, self._button(kind != "hub")), None, [self.kind, self.preview], **QUIET
            )
        self.repo.input(
            lambda: (self._button(False), None, None, ""), None, [self.preview, self.subset, self.split, size], **QUIET
        )
        if self.own:
            browser.input(shown(_step_into), browser, [self.path, browser], **QUIET)
        gr.on(
            [look_up.click, self.repo.submit, self.subset.select, self.split.select, self.limit.blur],
            shown(self._look_up),
            self.inputs,
            [self.subset, self.split, self.file_column, self.label_column, size, self.preview],
            show_progress_on=size,
            **BUSY,
        )

    def read(self, values: Values, caller: Caller) -> tuple[Source, SourceOptions, str]:
        """The source, its options, and a name for its project."""
        named = {"file": values[self.file_column], "label": values[self.label_column]}
        kind = values[self.kind]
        options = SourceOptions(
            columns={role: name for role, name in named.items() if name},
            audio_folder=caller.path(values[self.audio_folder]) if values[self.audio_folder] else None,
            subset=(kind == "hub" and values[self.subset]) or None,
            split=(kind == "hub" and values[self.split]) or None,
            limit=values[self.limit] or None,
            annotations=values[self.annotations],
            tier=values[self.tier].strip() or None,
            token=caller.token(),
        )
        if kind == "upload":
            if not (files := values[self.files]):
                raise SourceError("Add some recordings or a zip first.")
            return [str(file) for file in files], options, Path(files[0]).stem if len(files) == 1 else "upload"
        if kind == "hub":
            return OnHub(repo := _repo(values[self.repo])), options, repo.split("/")[-1]
        if not values[self.path].strip():
            raise SourceError("Name a folder, a table or a zip.")
        return (path := caller.path(values[self.path])), options, name_of(path)

    def cutting(self, values: Values) -> Arrangement:
        window_s, hop_s, gap_s = (values[part] or None for part in (self.window, self.hop, self.gap))
        background = clean_name(values[self.background]) or None
        return Arrangement(
            window_s=window_s, hop_s=hop_s, detect=values[self.detect], gap_s=gap_s, background=background
        )

    @staticmethod
    def _button(enabled: bool, text: str = "Preview") -> Any:
        return gr.update(value=text, interactive=enabled)

    def _look_up(self, values: Values, request: gr.Request) -> Any:
        from spectro.corpus.hub_datasets import inspect_dataset

        if values[self.kind] != "hub":
            return gr.skip()
        found = inspect_dataset(_repo(values[self.repo]), values[self.subset] or None, token=caller_of(request).token())
        split = values[self.split] if values[self.split] in found.splits else ""
        return (
            gr.update(choices=list(found.subsets), value=found.subset),
            gr.update(choices=[("All", ""), *((name, name) for name in found.splits)], value=split),
            gr.update(choices=list(found.audio_columns)),
            gr.update(choices=list(found.columns)),
            fragment("note", found.describe_download(split, values[self.limit] or None)),
            self._button(True, "Download and preview"),
        )


def _repo(text: str) -> str:
    if not (repo := repo_in(text)):
        raise SourceError("Write the dataset's name as user/name.")
    return repo


def _step_into(chosen: str | None) -> Any:
    if not chosen:
        return gr.skip()
    return chosen, gr.update(choices=browse(Path(chosen)), value=None) if Path(chosen).is_dir() else gr.skip()
