"""The Export tab's third column. Nothing can be pushed before it has been shown what would leave."""

from typing import Any

import gradio as gr

from spectro.errors import ProjectError
from spectro.ui.access.callers import caller_of
from spectro.ui.parts import BUSY, LICENCES, QUIET, fragment, panel, shown
from spectro.ui.workspace import Workspace


class DatasetForm:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        panel(fragment("heading", "Dataset", "First you see exactly what would leave, and then you can push it."))
        self.repo = gr.Textbox("", label="Dataset repo", placeholder="user/name", max_lines=1)
        self.fields = gr.CheckboxGroup([], label="Fields to publish")
        with gr.Group():
            audio = gr.Checkbox(True, label="With the sound of each clip")
            names = gr.Checkbox(label="With the reviewers' names")
            public = gr.Checkbox(label="Make the dataset public")
        with gr.Accordion("Licence and credit", open=False):
            licence = gr.Dropdown(LICENCES, label="Dataset licence", allow_custom_value=True)
            credit = gr.Textbox("", label="Credit", info="Who made the recordings, and on what terms", lines=2)
        self._terms = {
            "public": public,
            "audio": audio,
            "fields": self.fields,
            "names": names,
            "license": licence,
            "credit": credit,
        }
        self._show = gr.Button("Show what would leave")
        self._shown = panel(elem_id="release")
        self._push = gr.Button("Push the dataset", variant="primary", visible=False)
        self._sent = panel(min_height=40)

    def connect(self, token: gr.Textbox, replace: gr.Checkbox) -> None:
        seen, terms = gr.State(), list(self._terms.values())
        self._show.click(
            shown(self._preview),
            terms,
            [self._shown, self._push, seen],
            show_progress_on=self._shown,
            scroll_to_output=True,
            **BUSY,
        )
        gr.on(
            [part.input for part in terms],
            lambda: ("", gr.update(visible=False)),
            None,
            [self._shown, self._push],
            **QUIET,
        )
        self._push.click(shown(self._send), [self.repo, token, replace, seen, *terms], self._sent, **BUSY)

    def _chosen(self, values: tuple[Any, ...]) -> dict[str, Any]:
        return {name: "" if value is None else value for name, value in zip(self._terms, values, strict=True)}

    def _preview(self, request: gr.Request, *values: Any) -> Any:
        release = self._workspace.led(request).project.release(**self._chosen(values))
        return fragment("release", release), gr.update(visible=True), values

    def _send(
        self,
        request: gr.Request,
        progress: gr.Progress = gr.Progress(),
        repo: str = "",
        secret: str = "",
        replace: bool = False,
        seen: tuple[Any, ...] | None = None,
        *values: Any,
    ) -> str:
        def report(done: int, total: int) -> None:
            if done % 50 == 0 or done == total:
                progress(done / total, "Packing and sending the clips")

        project = self._workspace.led(request).project
        if seen != values:
            raise ProjectError("Your choices have changed. Look again at what would leave.")
        token = caller_of(request).token(secret)
        url = project.push_dataset(repo, token=token, replace=replace, progress=report, **self._chosen(values))
        return fragment("link", "The dataset is at", url)
