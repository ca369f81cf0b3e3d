"""The Team tab: how many clips are shared, how far the reviewers agree, and the disputes."""

from typing import Any

import gradio as gr

from spectro.ui.parts import QUIET, fragment, panel, shown
from spectro.ui.workspace import Workspace


def build(workspace: Workspace, tab: gr.Tab) -> None:
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            panel(
                fragment(
                    "heading", "Shared clips", "Several reviewers hear these, without a hint or each other's answers."
                )
            )
            with gr.Row():
                share = gr.Number(0, label="Share of clips (%)", minimum=0, maximum=100, min_width=100)
                reviewers = gr.Number(2, label="Reviewers for each", minimum=2, precision=0, min_width=100)
            choose = gr.Button("Set the share")
            panel(fragment("heading", "Disputes", "Until it is decided, a disputed clip is unsure and has no label."))
            decide = gr.Button("Decide the disputes", variant="primary", interactive=False)
        with gr.Column(scale=5):
            found = panel(elem_id="agreement")

    def refresh(request: gr.Request) -> Any:
        agreement = workspace.led(request).project.agreement()
        return (
            fragment("agreement", agreement),
            round(100 * agreement.share, 4),
            agreement.reviewers_per_clip,
            gr.update(interactive=agreement.disputes > 0),
        )

    def set_share(percent: float | None, each: int | None, request: gr.Request) -> Any:
        workspace.led(request).project.set_overlap((percent or 0) / 100, reviewers=each or 2)
        return refresh(request)

    tab.select(shown(refresh), None, [found, share, reviewers, decide], **QUIET)
    choose.click(shown(set_share), [share, reviewers], [found, share, reviewers, decide], **QUIET)
    decide.click(None, js="() => dispatchEvent(new CustomEvent('spectro:order', { detail: 'disputes' }))", **QUIET)
