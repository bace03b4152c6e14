"""A real proxy for the tests. A request's `x-do` header, or the command line, makes it misbehave."""

import gzip
import json
import os
import signal
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

port, upstream, *modes = sys.argv[1:]
started = time.monotonic()
note = Path.home() / "note"


def forward(method, path, body, headers):
    connection = HTTPConnection(upstream.removeprefix("http://"))
    connection.request(method, path, body, headers)
    return connection.getresponse()


def wait_on_a_condition(clock, seconds):
    """As Python's threads wait for their lock. Returns how long that took."""
    import ctypes  # Here, or it would slow every start.

    libc, began = ctypes.CDLL(None), time.monotonic()
    attributes, condition, mutex = (ctypes.create_string_buffer(64) for _ in range(3))
    libc.pthread_condattr_setclock(attributes, clock)
    libc.pthread_cond_init(condition, attributes)
    deadline = divmod(time.clock_gettime_ns(clock) + int(seconds * 1e9), 10**9)
    libc.pthread_mutex_lock(mutex)
    libc.pthread_cond_timedwait(condition, mutex, (ctypes.c_long * 2)(*deadline))
    return time.monotonic() - began


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"content-length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.reply(200 if time.monotonic() - started > 0.3 else 503, b"")

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        action = self.headers.get("x-do", "")
        if "gateway" in modes and not (
            self.path.startswith("/gate/v1/messages") and self.headers["x-api-key"] == "master-secret"
        ):
            print("refused", self.headers["x-api-key"])
            self.reply(404, b"no such route")
        elif "chat-only" in modes and "/chat/" not in self.path:
            self.reply(404, b"no such route")
        elif "own-answers" in modes:
            self.reply(200, b"{}")
        elif action in ("", "cut", "shadow", "poll"):
            self.relay(body, action)
        else:
            getattr(self, action)()

    def relay(self, body, action):
        path = "/v1/chat/completions" if "translate" in modes else self.path
        path = "/v2/generate?key=hush" if "unknown-route" in modes else path
        arguments = ("POST", path, body, dict(self.headers))
        if action == "poll":
            assert forward("GET", "/v1/models", None, {}).status == 200
        if action == "shadow":
            self.server.late = arguments
        elif late := vars(self.server).pop("late", None):
            assert forward(*late).status == 200
        response = forward(*arguments)
        self.send_response(response.status)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        while chunk := response.read1():
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if action == "cut":
                response.close()
                return self.drop()
        return self.wfile.write(b"0\r\n\r\n")

    def report(self):
        facts = {"pid": os.getpid(), "env": dict(os.environ), "time": time.time(), "upstream": upstream}
        facts |= {"monotonic": time.monotonic(), "child": child and child.pid}
        facts["note_age"] = time.time() - note.stat().st_mtime if note.exists() else None
        self.reply(200, json.dumps(facts).encode())

    def write(self):
        note.write_text("kept")
        self.reply(200, b"{}")

    def wait(self):
        time.sleep(0.01)
        threading.Event().wait(0.01)
        waited = [wait_on_a_condition(clock, 0.02) for clock in (time.CLOCK_MONOTONIC, time.CLOCK_REALTIME)]
        self.reply(200 if min(waited) > 0.01 else 500, b"{}")

    def back_off(self):
        forward("POST", self.path, b"{}", {}).read()
        began = time.monotonic()
        while time.monotonic() < began + 1:
            time.sleep(0.02)
        self.reply(200, b"{}")

    def compress(self):
        self.reply(200, gzip.compress(b"inflated"), content_encoding="gzip")

    def drop(self):
        self.close_connection = True

    def die(self):
        print("last \x1b[31mwords")
        os._exit(3)

    def hang(self):
        print("stuck")
        time.sleep(100)


child = None
if "stubborn" in modes:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "100"])
ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
