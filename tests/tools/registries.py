"""Offers packages on a server, as each kind of registry does."""

import base64
import bz2
import hashlib
import json

from archives import Files, assets, tar, tar_gz, under, zipped
from server import Server


def publish_json(server: Server, path: str, page: object) -> str:
    return server.publish(path, json.dumps(page).encode(), "application/json")


def publish_npm_package(server: Server, name: str) -> Files:
    """Its command prints the hash of data/a, and its module exports its folder."""
    manifest = {"name": name, "version": "1.0.0", "bin": {name: "run.sh"}}
    # Large beside Deno's database, which grows by up to 24 KiB with each run, also one that hits.
    files = assets(name, 200_000) | {
        "package.json": json.dumps(manifest).encode(),
        "index.js": b"module.exports = __dirname;\n",
        "run.sh": b'#!/bin/sh\nsha256sum "$(dirname "$(readlink -f "$0")")/data/a"\n'}
    tarball = tar_gz(under("package", files))
    digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
    dist = {"tarball": server.publish(f"/{name}/-/{name}-1.0.0.tgz", tarball),
            "integrity": f"sha512-{digest}", "shasum": hashlib.sha1(tarball).hexdigest()}
    publish_json(server, f"/{name}", {"name": name, "dist-tags": {"latest": "1.0.0"},
                                      "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
                                      "versions": {"1.0.0": manifest | {"dist": dist}}})
    return files


def publish_python_package(server: Server, name: str, file: str, content: bytes) -> None:
    link = server.publish(f"/files/{file}", content)
    digest = hashlib.sha256(content).hexdigest()
    page = f'<!DOCTYPE html><a href="{link}#sha256={digest}">{file}</a>'
    server.publish(f"/simple/{name}/", page.encode(), "text/html")


def pom(name: str, body: str = "", group: str = "test", version: str = "1") -> bytes:
    return (f"<project><modelVersion>4.0.0</modelVersion><groupId>{group}</groupId><artifactId>"
            f"{name}</artifactId><version>{version}</version>{body}</project>").encode()


def publish_maven_artifact(server: Server, name: str, body: str = "", group: str = "test",
                           version: str = "1") -> Files:
    """Returns what its jar holds. `body` is the rest of its POM."""
    files = under(name, assets(name))
    base = f"/{group.replace('.', '/')}/{name}/{version}/{name}-{version}"
    for suffix, content in ((".pom", pom(name, body, group, version)), (".jar", zipped(files))):
        server.publish(base + suffix, content)
        server.publish(f"{base}{suffix}.sha1", hashlib.sha1(content).hexdigest().encode())
    return files


def publish_conda_channel(server: Server, channel: str, packages: dict[str, Files]) -> str:
    records = {}
    for name, files in packages.items():
        index = {"name": name, "version": "1", "build": "0", "build_number": 0, "depends": [],
                 "noarch": "generic", "subdir": "noarch"}
        paths = [{"_path": path, "path_type": "hardlink", "size_in_bytes": len(content),
                  "sha256": hashlib.sha256(content).hexdigest()} for path, content in files.items()]
        archive = bz2.compress(tar(files | under("info", {
            "index.json": json.dumps(index).encode(), "files": "\n".join(files).encode(),
            "paths.json": json.dumps({"paths": paths, "paths_version": 1}).encode()})))
        server.publish(f"/{channel}/noarch/{name}-1-0.tar.bz2", archive)
        records[f"{name}-1-0.tar.bz2"] = index | {
            "size": len(archive), "md5": hashlib.md5(archive).hexdigest(),
            "sha256": hashlib.sha256(archive).hexdigest()}
    publish_json(server, f"/{channel}/noarch/repodata.json",
                 {"info": {"subdir": "noarch"}, "packages": records})
    return f"{server.url}/{channel}"
