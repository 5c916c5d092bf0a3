"""GitHub, its git server and a model that answers at once, all on one loopback port."""

import json
import queue
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

REPOSITORY = {"id": 1, "full_name": "bench/app"}
Call = tuple[str, dict[str, str]]


class Fakes(ThreadingHTTPServer):
    """The model makes `calls` one a turn, then reports, and structures that as `draft`."""

    def __init__(self, origin: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = origin
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reports: dict[int, str] = {}
        self.calls: list[Call] = []
        self.draft: dict[str, Any] = {"affected_files": []}
        self.turn_times: list[float] = []
        self.comments: queue.Queue[tuple[float, str]] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def model_settings(self) -> dict[str, str]:
        return {"BUGSLEUTH_EXPLORER": "chat:instant", "BUGSLEUTH_EXPLORER_URL": f"{self.url}/v1"}

    def chat(self, request: dict[str, Any]) -> dict[str, Any]:
        if "tools" not in request:
            return {"content": json.dumps(self.draft)}
        self.turn_times.append(time.perf_counter())
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        if turn == len(self.calls):
            return {"content": "The report."}
        name, arguments = self.calls[turn]
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"tool_calls": [{"id": f"call{turn}", "function": function}]}

    def api(self, path: str, body: bytes) -> object:
        if path.endswith("/chat/completions"):
            return {"choices": [{"message": self.chat(json.loads(body))}]}
        if path.endswith("/access_tokens"):
            return {"token": "ghs_bench", "expires_at": "2100-01-01T00:00:00Z"}
        if path.endswith("/comments") and body:
            self.comments.put((time.perf_counter(), json.loads(body)["body"]))
            return {"id": 1}
        if path.endswith("/comments"):
            return []
        if path.endswith("/issues"):
            return [self.issue(number) for number in self.reports]
        if "/issues/" not in path:
            return REPOSITORY
        return self.issue(int(path.partition("/issues/")[2].partition("/")[0]))

    def issue(self, number: int) -> object:
        title, _, text = self.reports[number].partition("\n")
        return {"number": number, "title": title, "body": text}

    def git(self, request: bytes) -> bytes:
        listing = [] if request else ["--advertise-refs"]
        command = ["git", "upload-pack", "--stateless-rpc", *listing, str(self.origin)]
        answer = subprocess.run(command, input=request, capture_output=True, check=True).stdout
        return answer if request else b"001e# service=git-upload-pack\n0000" + answer


class Handler(BaseHTTPRequestHandler):
    server: Fakes
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def do_POST(self) -> None:
        path, body = self.path.partition("?")[0], self.read_body()
        if ".git/" in path:
            kind = "application/x-git-upload-pack-" + ("result" if body else "advertisement")
            answer = self.server.git(body)
        else:
            kind, answer = "application/json", json.dumps(self.server.api(path, body)).encode()
        self.send_response(404 if "/contents/" in path or "/bench/.github" in path else 200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST

    def log_message(self, format: str, *args: object) -> None:
        pass
