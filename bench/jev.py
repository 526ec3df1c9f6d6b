"""A scripted Jev on 127.0.0.1 that answers at once, and never asks for another pass."""

from __future__ import annotations

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


def answer(question: dict[str, Any]) -> dict[str, Any]:
    if question["type"] == "choice":
        return {"type": "choice", "probabilities": {next(iter(question["criteria"])): 1}}
    return {"type": question["type"], "noul": 0.1, "score": 1, "confidence": 1}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        questions = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["questions"]
        body = json.dumps({"model": "scripted", "answers": {k: answer(q) for k, q in questions.items()}}).encode()
        try:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        except ConnectionError:
            pass  # The run was killed.

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve() -> dict[str, str]:
    """Starts it, and gives the environment that points a run at it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return {"TYPESAFE_API_KEY": "scripted", "TYPESAFE_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
