"""A stand-in for the Hugging Face Hub on loopback, with enough of its API for the real clients."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

from tests.support import openid

TOKEN, READ_ONLY_TOKEN, USER = "hf_writer", "hf_reader", "me"
REPO = r"(?P<name>[^/]+/[^/]+)"


@dataclass
class Repo:
    private: bool
    commits: list = field(default_factory=lambda: [{}])
    secrets: dict = field(default_factory=dict)

    @property
    def files(self):
        return self.commits[-1]

    @property
    def sha(self):
        return hashlib.sha1(repr((len(self.commits), sorted(self.files.items()))).encode()).hexdigest()


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.downloads = {}, {}, []
        self.requests = []
        """(path, token)."""
        self.faults = []
        """(part of a path, status), each used once. "cut" hangs up in mid-request, and "mute" after doing the work."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def put(self, kind, name, files, *, private=False):
        self.repos[kind, name] = Repo(private, [dict(files)])

    def handle_error(self, request, client_address):
        pass


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def route(self):
        url = urlsplit(self.path)
        path, self.query = unquote(url.path), parse_qs(url.query)
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.user = USER if self.token in (TOKEN, READ_ONLY_TOKEN) else self.token.partition("hf_oauth_")[2]
        self.server.requests.append((path, self.token))
        self.fault = None
        if fault := next((fault for fault in self.server.faults if fault[0] in path), None):
            self.server.faults.remove(fault)
            self.fault, self.close_connection = fault[1], True
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)) // (2 if self.fault == "cut" else 1))
        if self.fault not in (None, "mute"):
            return None if self.fault == "cut" else self.reply({"error": "a fault"}, self.fault)
        for pattern, action in ROUTES:
            if found := re.fullmatch(pattern, path):
                parts = found.groupdict()
                if "name" in parts:
                    self.kind, self.name = parts.pop("kind") or "model", parts.pop("name")
                    self.repo = self.server.repos.get((self.kind, self.name))
                    if not self.repo or (self.repo.private and not self.name.startswith(f"{self.user}/")):
                        return self.reply({"error": "Repository not found"}, 404, {"X-Error-Code": "RepoNotFound"})
                if action in (Handler.create, Handler.preupload, Handler.commit, Handler.secret):
                    owner = json.loads(self.body).get("organization") if action is Handler.create else self.name
                    if (
                        self.token == READ_ONLY_TOKEN
                        or (owner or self.user).split("/")[0] != self.user
                        or not self.user
                    ):
                        return self.reply({"error": "No write access"}, 403 if self.user else 401)
                return action(self, **parts)
        return self.reply({"error": f"No route {path}"}, 404)

    do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = route

    def reply(self, content, status=200, headers=None):
        if self.fault == "mute":
            return
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), "Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def create(self):
        request = json.loads(self.body)
        kind, name = request.get("type") or "model", f"{request.get('organization') or self.user}/{request['name']}"
        answer = {"url": f"{self.server.url}/{f'{kind}s/' * (kind != 'model')}{name}"}
        if (kind, name) in self.server.repos:
            return self.reply(answer | {"error": "It exists"}, 409)
        self.server.repos[kind, name] = Repo(request.get("visibility") == "private")
        return self.reply(answer)

    def secret(self):
        request = json.loads(self.body)
        if self.command == "POST":
            self.repo.secrets[request["key"]] = request["value"]
        elif self.repo.secrets.pop(request["key"], None) is None:
            return self.reply({"error": "No such secret"}, 404)
        return self.reply({})

    def info(self):
        card = re.match(rb"---\n(.*?)\n---", self.repo.files.get("README.md", b""), re.DOTALL)
        siblings = [{"rfilename": name} for name in self.repo.files]
        facts = {"id": self.name, "sha": self.repo.sha, "private": self.repo.private, "siblings": siblings}
        self.reply(facts | {"cardData": card and yaml.safe_load(card[1])})

    def entries(self):
        folders = {name[: found.start()] for name in self.repo.files for found in re.finditer("/", name)}
        listed = [{"type": "directory", "path": name, "oid": "0" * 40, "size": 0} for name in sorted(folders)]
        for name, data in self.repo.files.items():
            listed.append({"type": "file", "path": name, "oid": hashlib.sha1(data).hexdigest(), "size": len(data)})
        return listed

    def tree(self, folder):
        prefix, recursive = f"{folder}/" if folder else "", self.query.get("recursive", [""])[0].lower() == "true"
        inside = [entry for entry in self.entries() if entry["path"].startswith(prefix)]
        if folder and not inside:
            return self.reply({"error": "No such folder"}, 404, {"X-Error-Code": "EntryNotFound"})
        return self.reply([entry for entry in inside if recursive or "/" not in entry["path"][len(prefix) :]])

    def paths_info(self):
        self.reply([entry for entry in self.entries() if entry["path"] in parse_qs(self.body.decode())["paths"]])

    def preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = ["lfs" if path.endswith((".safetensors", ".parquet", ".zip")) else "regular" for path in paths]
        self.reply(
            {"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in zip(paths, modes, strict=True)]}
        )

    def batch(self):
        objects = json.loads(self.body)["objects"]
        self.reply(
            {"objects": [o | {"actions": {"upload": {"href": f"{self.server.url}/blob/{o['oid']}"}}} for o in objects]}
        )

    def blob(self, oid):
        assert hashlib.sha256(self.body).hexdigest() == oid
        self.server.blobs[oid] = self.body
        self.reply({})

    def commit(self):
        files = dict(self.repo.files)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        self.repo.commits.append(files)
        url = f"{self.server.url}/{f'{self.kind}s/' * (self.kind != 'model')}{self.name}/commit/{self.repo.sha}"
        self.reply({"commitUrl": url, "commitOid": self.repo.sha})

    def resolve(self, file):
        headers = {"X-Repo-Commit": self.repo.sha}
        if (data := self.repo.files.get(file)) is None:
            return self.reply({"error": "No such file"}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        headers |= {"ETag": f'"{hashlib.sha1(data).hexdigest()}"', "Accept-Ranges": "bytes"}
        if self.command == "GET":
            self.server.downloads.append(file)
        if part := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            first, last = int(part[1]), min(int(part[2] or len(data)), len(data) - 1)
            return self.reply(
                data[first : last + 1], 206, headers | {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
            )
        return self.reply(data, 200, headers)


API = rf"/api/(?P<kind>model|dataset|space)s/{REPO}"
SITE = rf"/(?:(?P<kind>dataset|space)s/)?{REPO}"
ROUTES = [
    *openid.ROUTES,
    (rf"{API}/secrets", Handler.secret),
    ("/api/repos/create", Handler.create),
    ("/api/validate-yaml", lambda self: self.reply({"errors": [], "warnings": []})),
    ("/api/whoami-v2", lambda self: self.reply({"name": USER, "type": "user"})),
    ("/blob/(?P<oid>.+)", Handler.blob),
    (rf"{API}(?:/revision/[^/]+)?", Handler.info),
    (rf"{API}/tree/[^/]+/?(?P<folder>.*)", Handler.tree),
    (rf"{API}/paths-info/[^/]+", Handler.paths_info),
    (rf"{API}/preupload/[^/]+", Handler.preupload),
    (rf"{API}/commit/[^/]+", Handler.commit),
    (rf"{SITE}\.git/info/lfs/objects/batch", Handler.batch),
    (rf"{SITE}/resolve/[^/]+/(?P<file>.+)", Handler.resolve),
]
