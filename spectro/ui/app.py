"""Putting the tabs together, and serving them."""

import os
import signal
import sys
import tempfile
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import gradio as gr
import threadpoolctl
import torch
from starlette.middleware import Middleware

from spectro.errors import ProjectError, SpectroError
from spectro.limits import MAX_UPLOAD_BYTES
from spectro.ui import explore_tab, export_tab, model_tab, open_tab, predict_tab, project_tab, review_tab
from spectro.ui.guard import OwnPageOnly
from spectro.ui.parts import QUIET, STATIC, static
from spectro.ui.workspace import Workspace


def build(workspace: Workspace, downloads: Path, *, source: str = "", model: str = "") -> gr.Blocks:
    with gr.Blocks(title="spectro", analytics_enabled=False, fill_width=True) as page:
        with gr.Tabs(
            elem_id="tabs", selected="review" if workspace.default else "predict" if model else "open"
        ) as tabs:
            with gr.Tab("Open", id="open") as opening:
                open_tab.build(workspace, page, source)
            with gr.Tab("Review", id="review", render_children=True) as review:
                review_tab.build(workspace)
            with gr.Tab("Explore", id="explore") as explore:
                explore_tab.build(workspace, downloads.parent)
            with gr.Tab("Model", id="model") as training:
                timer = model_tab.build(workspace, training)
            with gr.Tab("Export", id="export") as export:
                export_tab.build(workspace, export, downloads)
            with gr.Tab("Predict", id="predict") as predict:
                predict_tab.build(workspace, model, downloads)
            with gr.Tab("Project", id="project") as managing:
                project_tab.build(workspace, managing)

        def arrive(request: gr.Request) -> Any:
            """A corpus whose labels are all known opens at training."""
            with suppress(SpectroError):
                labels = workspace.of(request).session.review.labels()
                return gr.Tabs(selected="model" if labels.known.all() else "review"), gr.Timer(
                    active=bool(labels.known.all())
                )
            return gr.skip()

        page.load(arrive, None, [tabs, timer], **QUIET)
        for tab in (opening, review, explore, training, export, predict, managing):
            tab.select(lambda on=tab is training: gr.Timer(active=on), None, timer, **QUIET)
    return page


def serve(*, project: Path | None, source: str, model: str, port: int | None, browser: bool) -> None:
    """Listen on loopback until interrupted."""
    # Small jobs on one thread each answer soonest, and leave the other cores to the worker.
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix="spectro-") as scratch, closing(Workspace()) as workspace:
        os.environ["GRADIO_TEMP_DIR"] = scratch  # Uploads and downloads are the user's alone, and go when the app ends.
        if project:
            workspace.default = workspace.add(project)
        page = build(workspace, Path(tempfile.mkdtemp(dir=scratch)), source=source, model=model)
        try:
            _, url, _ = page.launch(
                server_name="127.0.0.1",
                server_port=port,
                share=False,
                prevent_thread_lock=True,
                quiet=True,
                ssr_mode=False,
                run_history=False,
                footer_links=[],
                max_file_size=MAX_UPLOAD_BYTES,
                app_kwargs={"middleware": [Middleware(OwnPageOnly)]},
                theme=_theme(),
                css=static("app.css", "review.css", "explore.css"),
                favicon_path=STATIC / "icon.svg",
            )
        except OSError as error:
            raise ProjectError(f"Port {port or 7860} is in use. Choose another with --port.") from error
        url += f"?project={workspace.default}" * bool(project)
        print(f"spectro is at {url}\nPress Ctrl+C to stop. Your labels are saved as you give them.", flush=True)
        if browser:
            webbrowser.open(url)
        with suppress(KeyboardInterrupt):
            while not threading.Event().wait(1):  # A wait without an end cannot be interrupted on Windows.
                pass


def _theme() -> gr.themes.Base:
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
