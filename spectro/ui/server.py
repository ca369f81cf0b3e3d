"""Starting the app in one of its uses, and serving it until it is stopped."""

import os
import signal
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import huggingface_hub
import threadpoolctl
import torch
from starlette.middleware import Middleware

from spectro import limits
from spectro.errors import ProjectError
from spectro.models.model import load_model
from spectro.ui import app
from spectro.ui.access.gate import Gate
from spectro.ui.access.hosting import Hosting
from spectro.ui.access.rooms import Rooms
from spectro.ui.parts import STATIC, static
from spectro.ui.workspace import Workspace

_SWEEP_S = 60
_NOTES = {
    "own": "Your labels are saved as you give them.",
    "team": "Only the team can sign in.",
    "visitors": "Nobody signs in, so all are visitors: none sees this computer's files or projects.",
    "demo": "Anyone who reaches it can use the model.",
}


def serve(
    hosting: Hosting,
    *,
    project: Path | None,
    source: str,
    port: int | None,
    browser: bool,
    tls: tuple[Path, Path] | None,
) -> None:
    # Small jobs on one thread each answer soonest, and leave the other cores to the worker.
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if is_public := hosting.use in ("visitors", "demo"):
        limits.current = limits.VISITORS
    with (
        tempfile.TemporaryDirectory(prefix="spectro-") as scratch,
        closing(Workspace(hosting, Rooms(Path(scratch).resolve(), rationed=is_public))) as workspace,
    ):
        os.environ["GRADIO_TEMP_DIR"] = str(workspace.rooms.files)  # Uploads and downloads go when the app ends.
        _furnish(workspace, None if is_public else project, Path(scratch))
        url = _launch(workspace, source if hosting.own else "", port, tls)
        url += f"?project={workspace.default}" * bool(project and hosting.own)
        print(f"spectro is at {url}\nPress Ctrl+C to stop. {_NOTES[hosting.use]}", flush=True)
        if browser and hosting.own:
            webbrowser.open(url)
        with suppress(KeyboardInterrupt):
            for second in count(1):
                threading.Event().wait(1)  # A wait without an end cannot be interrupted on Windows.
                if not hosting.own and second % _SWEEP_S == 0:
                    workspace.rooms.sweep(workspace.close, time.time())


def _furnish(workspace: Workspace, project: Path | None, scratch: Path) -> None:
    """Fetch what the server starts with. After this, no call on a shared server carries the owner's token unasked."""
    hosting, sync = workspace.hosting, None
    if hosting.use == "demo":
        workspace.model = load_model(hosting.model)
    if hosting.space and hosting.space.project:
        from spectro.workflows import packing, syncing

        repo, token = hosting.space.project, hosting.space.token
        packing.pull_project(repo, project := scratch / "team" / repo.split("/")[-1], token=token)
        every_s = float(os.environ.get("SPECTRO_SYNC_S") or syncing.EVERY_S)
        sync = syncing.Sync(project, repo, token=token, every_s=every_s)
    if not hosting.own:
        os.environ.pop("HF_TOKEN", None)
        os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"
        huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN = True
    if project:
        workspace.start_with(project, sync)


def _launch(workspace: Workspace, source: str, port: int | None, tls: tuple[Path, Path] | None) -> str:
    hosting, page = workspace.hosting, app.build(workspace, source)
    if missing := [path for path in tls or () if not path.is_file()]:
        raise ProjectError(f"{missing[0]} does not exist.")
    try:
        _, url, _ = page.queue(default_concurrency_limit=4).launch(
            server_name=hosting.host,
            server_port=port,
            ssl_certfile=tls and str(tls[0]),
            ssl_keyfile=tls and str(tls[1]),
            ssl_verify=False,  # Only of the call that Gradio makes to itself.
            share=False,
            prevent_thread_lock=True,
            quiet=True,
            ssr_mode=False,
            mcp_server=False,
            pwa=False,
            enable_monitoring=False,
            run_history=False,
            footer_links=[],
            max_file_size=limits.current.upload_bytes,
            app_kwargs={"middleware": [Middleware(Gate, hosting, workspace.rooms)]},
            theme=app.theme(),
            css=static("app.css", "review.css", "explore.css"),
            favicon_path=STATIC / "icon.svg",
        )
    except OSError as error:
        raise ProjectError(
            f"{hosting.host}, port {port or 7860}, is in use or not this computer's. Try --port."
        ) from error
    return str(url)
