"""A SeaweedFS server on loopback, with one bucket, and a distant way to it."""

from __future__ import annotations

import hashlib
import os
import random
import socket
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from .places import Lrufs
from .process import Command, Daemon, Failure, run, succeeds
from .trial import Trial

_LAUNCHER = Path(__file__).parents[2] / "sharing/seaweedfs.sh"
_PORTS = 10  # nine of SeaweedFS, the last of them with TLS, and the relay's
_KEY, _SECRET, _REGION, _BUCKET = "writer", "writer-secret", "us-east-1", "bench"


class Bucket:
    """Runs until the trial ends."""

    def __init__(self, trial: Trial) -> None:
        trial.programs.require(os.environ.get("WEED", "weed"), "put SeaweedFS's weed on the PATH")
        trial.programs.require("curl")
        self._trial = trial
        port = self._first_port = _free_ports()
        self._certificate = trial.folder / "s3/certificate.pem"
        self._endpoint = f"http://127.0.0.1:{port}"
        server = Daemon([_LAUNCHER, trial.folder / "s3", port], trial.folder / "s3.log")
        trial.callback(_remove_sockets, port)
        trial.callback(server.stop, seconds=0)  # nothing in it is worth its slow shutdown
        server.wait_until(partial(self._put, _BUCKET, ""), seconds=90)
        # A new server takes one object, and then holds up the next until it has warmed up.
        for name in ("first", "second"):
            server.wait_until(partial(self._put, f"{_BUCKET}/{name}", "ready"), seconds=90)

    def move_far_away(self, round_trip_ms: int = 50, bytes_per_second: int = 0) -> None:
        """Has all that follows go over TLS, through a relay. The speed is each connection's."""
        tls_port, port = self._first_port + 8, self._first_port + 9
        relay = Daemon([self._trial.programs.relay, port, tls_port, round_trip_ms,
                        bytes_per_second], self._trial.folder / "relay.log")
        self._trial.callback(relay.stop, seconds=0)
        self._endpoint = f"https://127.0.0.1:{port}"
        relay.wait_until(partial(self._put, f"{_BUCKET}/far", "ready"), seconds=90)

    def curl(self, path: str, to: Path) -> None:
        """Downloads the object of a shared file."""
        run([*self._request("GET", f"{_BUCKET}/cache/v1/{path}", ""), "--output", to])

    def curl_upload(self, file: Path) -> None:
        run([*self._request("PUT", f"{_BUCKET}/{file.name}", None), "--upload-file", file])

    def new_machine(self, name: str) -> Lrufs:
        """An empty cache in front of the bucket."""
        return self._mount(name, "--remote", f"s3://{_BUCKET}/cache")

    def new_mirror(self, name: str, *flags: object) -> Lrufs:
        """An empty cache with what `publish` has put in the bucket as its origin."""
        return self._mount(name, "--origin", f"s3://{_BUCKET}/origin", *flags)

    def publish(self, folder: Path) -> None:
        run([self._trial.programs.current_rclone, "copy", folder, *self.origin_for_rclone(),
             "--transfers", 8, "--s3-no-check-bucket"])

    def origin_for_rclone(self) -> Command:
        return [f":s3:{_BUCKET}/origin", "--config", "/dev/null", "--s3-provider", "SeaweedFS",
                "--s3-endpoint", self._endpoint, "--s3-region", _REGION, "--s3-access-key-id", _KEY,
                "--s3-secret-access-key", _SECRET, "--ca-cert", self._certificate]

    def _mount(self, name: str, *flags: object) -> Lrufs:
        place = self._trial.unmounted_lrufs(*flags, name=name)
        place.env = {"AWS_ENDPOINT_URL": self._endpoint, "AWS_REGION": _REGION,
                     "AWS_CA_BUNDLE": str(self._certificate),
                     "AWS_ACCESS_KEY_ID": _KEY, "AWS_SECRET_ACCESS_KEY": _SECRET,
                     "AWS_SHARED_CREDENTIALS_FILE": "/dev/null", "AWS_CONFIG_FILE": "/dev/null"}
        return self._trial.open(place)

    def _put(self, path: str, body: str) -> bool:
        time.sleep(0.2)
        return succeeds([*self._request("PUT", path, body), "--max-time", 20, "--data-binary", body,
                         "--header", "Content-Type: application/octet-stream"])

    def _request(self, method: str, path: str, body: str | None) -> Command:
        digest = "UNSIGNED-PAYLOAD" if body is None else hashlib.sha256(body.encode()).hexdigest()
        return ["curl", "--disable", "--fail", "--silent", "--request", method, "--http1.1",
                "--cacert", self._certificate,
                "--aws-sigv4", f"aws:amz:{_REGION}:s3", "--user", f"{_KEY}:{_SECRET}",
                "--header", f"x-amz-content-sha256: {digest}",
                f"{self._endpoint}/{path}"]


def _remove_sockets(first_port: int) -> None:
    """A killed SeaweedFS leaves one for each of its gRPC ports, always in /tmp."""
    for port in range(first_port, first_port + _PORTS):
        for path in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
            path.unlink(missing_ok=True)


def _free_ports() -> int:
    """The first of a run of free ports, below those that the kernel hands out."""
    for first in random.sample(range(12_000, 20_000, _PORTS), 100):
        with ExitStack() as sockets:
            try:
                for port in range(first, first + _PORTS):
                    sockets.enter_context(socket.socket()).bind(("127.0.0.1", port))
            except OSError:
                continue
        return first
    raise Failure("found no free ports for SeaweedFS")
