"""A Hugging Face hub on loopback, with one repository and faults on demand."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

REPO = "owner/toy"
OLD_NAME = "owner/renamed"


def is_lfs(path):
    return path.endswith((".safetensors", ".gguf", ".bin", ".onnx"))


def blob_name(path, data):
    if is_lfs(path):
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, code, body=b"", headers=None, length=None):
        self.send_response(code)
        self.send_header("Content-Length", len(body) if length is None else length)
        for name, values in (self.server.extra_headers | (headers or {})).items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        hub = self.server
        url = urlsplit(self.path)
        path = unquote(url.path)
        hub.tokens.append(self.headers["Authorization"])
        hub.encodings.add(self.headers["Accept-Encoding"])
        if hub.refusal:
            self.reply(hub.refusal, b"<html>no</html>")
        elif OLD_NAME in path:
            self.reply(307, headers={"Location": self.path.replace(OLD_NAME, REPO)})
        elif hub.lists_only_branches and path.endswith(f"/tree/{hub.commit}"):
            self.reply(404)
        elif path.startswith(f"/api/models/{REPO}/tree/"):
            self.send_page(int(parse_qs(url.query).get("cursor", [0])[0]), url.path)
        elif path.startswith(f"/api/models/{REPO}"):
            self.reply(200, json.dumps({"id": REPO, "sha": hub.commit}).encode())
        elif path.startswith(f"/{REPO}/resolve/") and hub.storage:
            self.reply(302, b"moved", {"Location": hub.storage.url + self.path})
        elif path.startswith(f"/{REPO}/resolve/"):
            self.send_file(path.split("/", 5)[5])
        else:
            self.reply(404)

    do_HEAD = do_GET

    def send_page(self, first, path):
        hub = self.server
        entries = [{"type": "directory", "path": "onnx", "oid": "0" * 40, "size": 0}]
        for name, data in hub.files.items():
            oid = hub.listed_checksum or blob_name(name, data)
            entry = {"type": "file", "path": name, "size": len(data), "oid": oid}
            if is_lfs(name):
                entry |= {"oid": "0" * 40, "lfs": {"oid": oid, "size": len(data), "pointerSize": 1}}
            entries.append(entry)
        end = first + hub.page_size
        following = f"{hub.url}{path}?recursive=true&cursor={end}"
        link = {"Link": [form.format(following) for form in hub.link_forms]}
        self.reply(200, json.dumps(entries[first:end]).encode(), link if entries[end:] else {})

    def send_file(self, name):
        hub = self.server
        data = hub.files[name]
        headers = {"ETag": f'"{blob_name(name, data)}"', "X-Repo-Commit": hub.commit}
        start = int((self.headers["Range"] or "bytes=0-")[len("bytes=") : -1])
        fault = None
        if self.command == "GET":
            hub.downloads.append((name, start))
            fault = hub.faults.pop(0) if hub.faults else None
        if isinstance(fault, int):
            return self.reply(fault, b"<html>no</html>")
        code = 200
        if start and fault != "ignore range":
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            code, data = 206, data[start:]
        if fault in ("cut", "stall", "stall midway"):
            self.reply(
                code, data[: len(data) // 2] if fault != "stall" else b"", headers, len(data)
            )
            if fault != "cut":
                self.rfile.read()  # until the client gives up
            return
        self.reply(code, {"corrupt": data[::-1], "too long": data + b"!"}.get(fault, data), headers)


class MockHub(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.extra_headers = {}  # of every response
        self.link_forms = ['<{}>; rel="next"']  # a header each
        self.commit = "a" * 40
        self.files = {}
        self.faults = []  # for the coming downloads, one each: a status code or a word
        self.page_size = 4
        self.lists_only_branches = False
        self.refusal = None  # a status code for every request
        self.listed_checksum = None  # in place of the true ones
        self.storage = None  # another MockHub that downloads are redirected to
        self.downloads = []  # (file, first byte asked for)
        self.tokens = []  # of every request
        self.encodings = set()  # that requests accepted
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
