"""The Explore tab: a map of the corpus, and a grid of clips to confirm or reject."""

from pathlib import Path
from typing import Any

import gradio as gr

from spectro.errors import ProjectError, SpectroError
from spectro.ui.parts import static
from spectro.ui.workspace import Workspace
from spectro.workflows.desk import Reply
from spectro.workflows.explorer import Explorer, Screenful


def build(workspace: Workspace, uploads: Path) -> None:
    def explore(request: dict[str, Any]) -> Reply:
        try:
            opened = workspace.get(request["project"])
            explorer = Explorer(opened.session)
            match request["name"]:
                case "media":
                    return opened.desk.media(request["clip"], {})
                case "grid":
                    return explorer.grid(like=request["like"], seek=request["seek"])
                case "judge":
                    return explorer.judge(Screenful.model_validate(request))
                case "undo":
                    return explorer.undo()
                case "example":
                    if not (path := Path(request["path"]).resolve()).is_relative_to(uploads.resolve()):
                        raise ProjectError("Upload the example again.")
                    return explorer.example(path)
            return explorer.map(request["colour_by"])
        except SpectroError as error:
            return {"error": str(error)}

    gr.HTML(
        workspace.default,
        html_template=static("explore.html"),
        js_on_load=static("common.js", "stage.js", "explore.js"),
        server_functions=[explore],
        apply_default_css=False,
        elem_id="explore",
        elem_classes="sp-screen",
    )
