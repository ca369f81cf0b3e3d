"""Putting the tabs together, for each of the app's uses."""

from contextlib import suppress
from typing import Any

import gradio as gr

from spectro.errors import SpectroError
from spectro.ui import explore_tab, export_tab, model_tab, open_tab, predict_tab, project_tab, review_tab, team_tab
from spectro.ui.access import sign_in
from spectro.ui.access.callers import caller_of
from spectro.ui.parts import QUIET, fragment, panel
from spectro.ui.workspace import Workspace


def build(workspace: Workspace, source: str) -> gr.Blocks:
    hosting = workspace.hosting
    with gr.Blocks(title="spectro", analytics_enabled=False, fill_width=True) as page:
        if hosting.oauth or hosting.passwords:
            _who(workspace, page)
        first = "review" if workspace.default else "predict" if hosting.model else "open"
        with gr.Tabs(elem_id="tabs", selected=first) as tabs:
            if hosting.use == "demo":
                with gr.Tab("Predict", id="predict"):
                    predict_tab.build(workspace)
            else:
                _project_tabs(workspace, page, tabs, source)
    return page


def _project_tabs(workspace: Workspace, page: gr.Blocks, tabs: gr.Tabs, source: str) -> None:
    use = workspace.hosting.use
    if use != "team":
        with gr.Tab("Open", id="open"):
            open_tab.build(workspace, page, source)
    with gr.Tab("Review", id="review", render_children=True):
        review_tab.build(workspace)
    with gr.Tab("Explore", id="explore"):
        explore_tab.build(workspace)
    if use != "visitors":
        with gr.Tab("Team", id="team") as team:
            team_tab.build(workspace, team)
    with gr.Tab("Model", id="model") as training:
        timer = model_tab.build(workspace, training)
    with gr.Tab("Export", id="export") as export:
        export_tab.build(workspace, export)
    with gr.Tab("Predict", id="predict"):
        predict_tab.build(workspace)
    with gr.Tab("Project", id="project") as managing:
        project_tab.build(workspace, managing)

    def arrive(request: gr.Request) -> Any:
        """A corpus whose labels are all known opens at training."""
        if not caller_of(request).seat.leads:
            return gr.skip()
        with suppress(SpectroError):
            known = bool(workspace.of(request).session.review.labels().known.all())
            return {tabs: gr.Tabs(selected="model" if known else "review"), timer: gr.Timer(active=known)}
        return gr.skip()

    page.load(arrive, None, [tabs, timer], **QUIET)
    for tab in tabs.children:
        tab.select(lambda on=tab is training: gr.Timer(active=on), None, timer, **QUIET)


def _who(workspace: Workspace, page: gr.Blocks) -> None:
    if workspace.hosting.oauth:
        gr.LoginButton(visible=False)  # Gradio adds its OAuth routes only to a page that has one.

    def who(request: gr.Request) -> str:
        caller = caller_of(request)
        name = caller.seat.reviewer or caller.account
        return (
            fragment("who", name, "/logout" if workspace.hosting.oauth else sign_in.OUT)
            if name
            else fragment("who_not")
        )

    page.load(who, None, panel(elem_id="who"), **QUIET)


def theme() -> gr.themes.Base:
    """The system's own fonts, since a web font would be fetched from another host."""
    fonts = [gr.themes.Font(name) for name in ("Inter", "system-ui", "sans-serif")]
    return gr.themes.Default(
        primary_hue="teal", neutral_hue="slate", font=fonts, font_mono=[gr.themes.Font("monospace")]
    ).set(
        body_text_color_subdued="*neutral_500",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_600",
        button_primary_background_fill_dark="*primary_700",
        button_primary_border_color="*primary_700",
        button_large_text_size="*text_md",
        color_accent="*primary_600",
    )
