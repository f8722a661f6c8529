"""Makes packages. The same files always give the same bytes."""

import base64
import gzip
import hashlib
import io
import random
import tarfile
import zipfile
from pathlib import Path

Files = dict[str, bytes]


def payload(seed: object, size: int = 50_000) -> bytes:
    return random.Random(str(seed)).randbytes(size)


def assets(seed: object, size: int = 10_000) -> Files:
    """The files of a package that does not notice when one of them is missing."""
    names = ("NOTICE", "data/a", "data/b", "data/more/c", "data/more/d")
    return {name: payload((seed, name), size) for name in names}


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        if content.startswith(b"#!"):
            (folder / name).chmod(0o755)


def tar(files: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(content), 0o755, 1_600_000_000
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def tar_gz(files: Files) -> bytes:
    return gzip.compress(tar(files), mtime=0)


def zipped(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def wheel(name: str, files: Files, version: str = "1.0") -> bytes:
    info = f"{name}-{version}.dist-info"
    files = files | under(info, {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(),
        "WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    })
    record = f"{info}/RECORD,,\n"
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(content)}\n"
    return zipped(files | {f"{info}/RECORD": record.encode()})
