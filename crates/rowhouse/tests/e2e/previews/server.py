"""A dev server that shows what it is sent. It takes the port in its argument, or one of its own choice."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.headers["upgrade"]:
            return self.echo()
        sent = self.rfile.read(int(self.headers["content-length"] or 0))
        seen = {name.lower(): value for name, value in self.headers.items()}
        about = {"path": self.path, "headers": seen, "pid": os.getpid(), "folder": os.getcwd()}
        body = sent or json.dumps(about).encode()
        self.send_response(200)
        # The query names the headers of the answer, and gives `x-filler` by its length.
        for name, value in parse_qsl(urlsplit(self.path).query):
            self.send_header(name, "a" * int(value) if name == "x-filler" else value)
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def echo(self):
        self.send_response(101)
        self.send_header("connection", "upgrade")
        self.send_header("upgrade", "websocket")
        self.end_headers()
        while piece := self.rfile.read1():
            self.wfile.write(piece)
        self.close_connection = True


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0), Handler)
print("\x1b[32mready\x1b[0m")
server.serve_forever()
