"""A bucket that looks empty, and takes one upload at a time, slowly, so that a queue builds up.

Usage: slow_bucket.py FOLDER [CERTIFICATE KEY]

Prints its port on loopback, and leaves a file in FOLDER for each upload.
"""

import contextlib
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

UPLOAD_SECONDS = 0.2
EMPTY_LISTING = b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
turn = threading.Lock()


class Bucket(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_HEAD(self):
        self.answer(404)

    def do_GET(self):
        if "list-type" in self.path:
            self.answer(200, EMPTY_LISTING)
        else:
            self.answer(404)

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with turn:
            time.sleep(UPLOAD_SECONDS)
        Path(sys.argv[1], self.path.replace("/", "_")).write_bytes(body)
        self.answer(200)

    def handle(self):
        # A client that distrusts the certificate hangs up.
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Bucket)
if len(sys.argv) > 2:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[2:])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
