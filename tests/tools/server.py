"""Serves packages and models from memory, on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server:
    def __init__(self) -> None:
        pages: dict[str, tuple[bytes, dict[str, str]]] = {}
        downloads: list[str] = []

        class Handler(BaseHTTPRequestHandler):
            def do_HEAD(self) -> None:
                self.answer()

            def do_GET(self) -> None:
                downloads.append(self.path)
                self.wfile.write(self.answer())

            def answer(self) -> bytes:
                page = pages.get(self.path.partition("?")[0])
                body, headers = page or (b"", {})
                self.send_response(200 if page else 404)
                for name, value in {"Content-Length": str(len(body)), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                return body

            def log_message(self, *_: object) -> None:
                pass

        self._pages = pages
        self.downloads = downloads
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, path: str, body: bytes, kind: str = "application/octet-stream",
                headers: dict[str, str] | None = None) -> str:
        """Offers a page that never changes, and returns its address."""
        self._pages[path] = body, {
            "Content-Type": kind,
            "Cache-Control": "public, max-age=31536000, immutable",
            "ETag": f'"{hashlib.sha256(body).hexdigest()}"',
            **(headers or {}),
        }
        return self.url + path

    def served(self, text: str) -> bool:
        """Whether a page with `text` in its path was downloaded since this was last asked."""
        found = any(text in path for path in self.downloads)
        self.downloads.clear()
        return found

    def close(self) -> None:
        self._http.shutdown()
        self._http.server_close()
