"""Times the language server as someone types in an ejected `ultra`."""

from __future__ import annotations

import json
import statistics
import subprocess
import time
from collections import defaultdict
from typing import Any

from common import BINARY, Scratch

KEYSTROKES = 31
# The cursor goes just after the text.
REQUESTS = [
    ("completion", "completion", 'when="verdict.'),
    ("hover on a value", "hover", 'when="verd'),
    ("hover with the cost", "hover", "\nwork"),
    ("definition", "definition", 'when="verd'),
    ("outline", "documentSymbol", ""),
]


class Client:
    def __init__(self, s: Scratch) -> None:
        self.server = subprocess.Popen([BINARY, "lsp"], cwd=s.repo, env=s.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, method: str, params: Any, is_request: bool = False) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | ({"id": 1} if is_request else {}))
        self.server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.server.stdin.flush()

    def receive(self) -> Any:
        assert self.server.stdout
        length = int(self.server.stdout.readline().split()[1])
        self.server.stdout.readline()
        return json.loads(self.server.stdout.read(length))

    def exchange(self, method: str, params: Any, is_request: bool = False) -> tuple[Any, float]:
        """The next message from the server, and the seconds until it came."""
        began = time.perf_counter()
        self.send(method, params, is_request)
        return self.receive(), time.perf_counter() - began


def timings(s: Scratch) -> dict[str, float]:
    """Median seconds, by what was asked. Each request follows a change, so none is answered from memory."""
    s.measure([BINARY, "eject", "ultra", "--to", "flows"])
    path = s.repo / "flows/workflows/ultra.kdl"
    text, document, client = path.read_text(), {"uri": path.as_uri(), "version": 1}, Client(s)
    client.exchange("initialize", {"rootUri": s.repo.as_uri(), "capabilities": {}}, is_request=True)
    client.send("initialized", {})
    client.exchange("textDocument/didOpen", {"textDocument": document | {"languageId": "kdl", "text": text}})
    # After an opening or a save, the diagnostics come a second time, with rehearsal's.
    client.receive()
    samples: dict[str, list[float]] = defaultdict(list)
    for keystroke in range(KEYSTROKES):
        change = {"textDocument": document, "contentChanges": [{"text": f"{text}// {keystroke}"}]}
        samples["diagnostics"].append(client.exchange("textDocument/didChange", change)[1])
        for title, method, before in REQUESTS:
            lines = text[: text.index(before) + len(before)].split("\n")
            params = {"textDocument": document, "position": {"line": len(lines) - 1, "character": len(lines[-1])}}
            answer, seconds = client.exchange(f"textDocument/{method}", params, is_request=True)
            if not answer["result"]:
                raise SystemExit(f"{title} gave {answer}")
            samples[title].append(seconds)
        saved = time.perf_counter()
        samples["diagnostics on save"].append(client.exchange("textDocument/didSave", {"textDocument": document})[1])
        client.receive()
        samples["rehearsal on save"].append(time.perf_counter() - saved)
    client.server.terminate()
    client.server.wait()
    return {title: statistics.median(seconds) for title, seconds in samples.items()}
