"""Tries each wire against a server that is not ours, on 127.0.0.1.

pip install 'litellm[proxy]' && python scripts/wires.py target/release/jev-planner

LiteLLM's proxy takes our requests in all four forms, and translates them for a scripted chat model. That model reads a
file and then repeats what it was sent, so each wire has to carry a tool call, its result, an image and an earlier turn.
"""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

WIRES = {"chat": "/v1", "responses": "/v1", "messages": "", "gemini": ""}
SIGNS = {"the file": "SOURCE = 1", "the image": "UElYRUxT", "the earlier turn": "I was sent"}
FLOW = """workflow w {
    ask a text="{{ task }}" into=x
    ask b text="And now?" into=y
    finish f output="{{ y[agents[0]] }}"
}"""


def deltas(messages: list[Json]) -> tuple[list[Json], str]:
    if not any(message["role"] == "tool" for message in messages):
        start = {"index": 0, "id": "call_1", "type": "function", "function": {"name": "read_file", "arguments": ""}}
        rest = [{"index": 0, "function": {"arguments": part}} for part in ['{"path":', ' "api.py"}']]
        return [{"role": "assistant", "tool_calls": [piece]} for piece in [start, *rest]], "tool_calls"
    seen = [name for name, sign in SIGNS.items() if sign in json.dumps(messages)]
    return [{"role": "assistant", "content": "I was sent "}, {"content": ", ".join(seen)}], "stop"


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        parts, finish = deltas(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"])
        chunks: list[Json] = [{"choices": [{"index": 0, "delta": delta}]} for delta in parts]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        chunks.append({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for chunk in chunks:
            event = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", **chunk}
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: Any) -> None:
        pass


def start_proxy(folder: Path, model_port: int) -> tuple[subprocess.Popen[bytes], int]:
    model = {"model": "lm_studio/m", "api_base": f"http://127.0.0.1:{model_port}/v1", "api_key": "none"}
    settings = {"model_list": [{"model_name": "m", "litellm_params": model}], "litellm_settings": {"drop_params": True}}
    (folder / "proxy.yaml").write_text(json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = shutil.which("litellm") or sys.exit("litellm is not on PATH")
    # Without the second it would fetch its price list.
    environment = {"HOME": str(folder), "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": "sk-only-for-this-trial"}
    command = [program, "--config", "proxy.yaml", "--host", "127.0.0.1", "--port", str(port)]
    proxy = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while proxy.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return proxy, port
        time.sleep(0.5)
    sys.exit("the proxy did not start")


def try_wire(binary: Path, wire: str, url: str, folder: Path) -> bool:
    repository = folder / wire
    repository.mkdir()
    (repository / "api.py").write_text("SOURCE = 1\n")
    (repository / "flow.kdl").write_text(FLOW)
    (folder / "mock.png").write_text("PIXELS")
    entry = f'chat tried wire={wire} url="{url}" model=m key-env=KEY images=#true detect-truncation=#false'
    (folder / "providers.kdl").write_text(entry)
    flags = ["-w", "flow.kdl", "-a", "tried", "--providers", "../providers.kdl", "--context", "../mock.png", "--json", "-q"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "KEY": "sk-only-for-this-trial"}
    ran = subprocess.run([binary, *flags, "Read the API"], cwd=repository, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    result: Json = json.loads(ran.stdout) if ran.returncode == 0 else {"output": ran.stderr, "cost": {"usage": None}}
    print(f"{wire}: {result['output']}; {result['cost']['usage']}")
    return all(name in result["output"] for name in SIGNS)


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as name:
        proxy, port = start_proxy(Path(name), model.server_port)
        try:
            passed = [try_wire(binary, wire, f"http://127.0.0.1:{port}{path}", Path(name)) for wire, path in WIRES.items()]
        finally:
            proxy.terminate()
            proxy.wait()
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
