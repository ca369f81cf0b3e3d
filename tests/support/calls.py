"""Calling the running app as its page would, with a browser's cookies."""

import json
import re
import uuid

SERVER_FUNCTION = re.compile(r'case "([\w-]+)"')


class Caller:
    def __init__(self, context, url, config=None):
        self.http, self.url, self.page = context.request, url.rstrip("/"), uuid.uuid4().hex
        self.config = config or self.http.get(f"{self.url}/config").json()
        self.components = {part["id"]: part for part in self.config["components"]}

    def server_functions(self):
        return [(key, name) for key, part in self.components.items() for name in part["props"].get("server_fns") or ()]

    def server(self, function, **data):
        key = next(key for key, name in self.server_functions() if name == function)
        body = {"data": data, "component_id": key, "fn_name": function, "session_hash": self.page}
        return self.http.post(f"{self.url}/gradio_api/component_server/", data=body)

    def callbacks(self):
        return [event for event in self.config["dependencies"] if event["backend_fn"]]

    def callback_of(self, text):
        """Those that the component with this label, or the button with this text, sets off."""
        keys = {key for key, part in self.components.items() if text in map(part["props"].get, ("label", "value"))}
        return [event for event in self.callbacks() if keys & {key for key, _ in event["targets"]}]

    def join(self, event, project="", values=None):
        """`values` are by label. The other inputs are as on a new page."""
        props = [self.components[key]["props"] for key in event["inputs"]]
        data = [(values or {}).get(own.get("label"), own.get("value")) for own in props]
        body = {"data": data, "fn_index": event["id"], "session_hash": self.page}
        return self.http.post(f"{self.url}/gradio_api/queue/join?project={project}", data=body)

    def run(self, event, project="", values=None):
        """Whether it succeeded, and all that came back."""
        if not (joined := self.join(event, project, values)).ok:
            return False, joined.text()
        text = self.http.get(f"{self.url}/gradio_api/queue/data?session_hash={self.page}", timeout=120_000).text()
        messages = [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]
        return next(message["success"] for message in messages if message["msg"] == "process_completed"), text

    def upload(self, path):
        file = {"name": path.name, "mimeType": "application/octet-stream", "buffer": path.read_bytes()}
        return as_file(self.http.post(f"{self.url}/gradio_api/upload", multipart={"files": file}).json()[0])


def as_file(path):
    return {"path": str(path), "meta": {"_type": "gradio.FileData"}}
