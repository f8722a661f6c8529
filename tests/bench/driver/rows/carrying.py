"""A CI job whose package caches come from an archive, and go back into one."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path

from .. import machine
from ..places import Lrufs, Place
from ..process import expect, run
from ..row import Row, Samples, within
from ..scale import Scale
from ..trial import Trial
from .packages import Files, packages_of, write_npm_project, write_tarball, write_wheel

_TARBALL = "tarball"
# As GitHub's cache does it.
_ZSTD = "--use-compress-program=zstd -T0 --long=30"
# The files in each package. uv and cargo unpack theirs into the cache, and npm does not.
_IN_WHEEL, _IN_CRATE, _IN_NPM_PACKAGE = 600, 400, 100


def rows(scale: Scale) -> list[Row]:
    files = scale.packages * (_IN_WHEEL + _IN_CRATE)
    return [Row("carry", f"A CI job with uv, npm and cargo caches of over {files:,} files: "
                "restoring, and then the other steps", _carry, [within(0.5, of=_TARBALL)])]


def _set_aside(folder: Path) -> None:
    """ext4 is slow to make files where it has just deleted some, which a new runner has not."""
    folder.rename(folder.with_name(f"used-{time.monotonic_ns()}"))


def _without_twins(files: Files) -> Files:
    """Headers repeat in folders 0, 1..., and zstd would store them once. Each gets its own code."""
    def code(name: str) -> bytes:
        shift = int(name.partition("/")[0])
        return bytes(range(shift, 256)) + bytes(range(shift))

    return {name: content.translate(code(name)) for name, content in files.items()}


class Job:
    """Installs with uv and npm, and checks a Rust program that reads every file of its crates."""

    def __init__(self, trial: Trial) -> None:
        self._folder = trial.folder / "job"
        for name in ("wheels", "node", "registry/index/pa/ck", "rust/src"):
            (self._folder / name).mkdir(parents=True)
        count = trial.scale.packages
        sizes = [_IN_WHEEL] * count + [_IN_CRATE] * count + [_IN_NPM_PACKAGE] * count
        packages = [(name, _without_twins(files)) for name, files in packages_of(sizes).items()]
        self._wheels = [name for name, _ in packages[:count]]
        for name, files in packages[:count]:
            write_wheel(self._folder / "wheels", name, files)
        self._write_crates(dict(packages[count:2 * count]))
        write_npm_project(self._folder / "node", dict(packages[2 * count:]))

    def _write_crates(self, crates: dict[str, Files]) -> None:
        registry, project = self._folder / "registry", self._folder / "rust"
        manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
        for name, files in crates.items():
            source = "".join(f'const _: usize = include_bytes!(r"../{file}").len();\n'
                             for file in files)
            crate = registry / f"{name}-1.0.0.crate"
            write_tarball(crate, crate.stem, files | {"Cargo.toml": manifest.format(name).encode(),
                                                      "src/lib.rs": source.encode()})
            (registry / "index/pa/ck" / name).write_text(json.dumps({
                "name": name, "vers": "1.0.0", "deps": [], "features": {},
                "cksum": hashlib.sha256(crate.read_bytes()).hexdigest()}))
        (project / "src/lib.rs").touch()
        (project / "Cargo.toml").write_text(manifest.format("job") + "[dependencies]\n"
                                            + "".join(f'{name} = "1"\n' for name in crates))

    def run(self, cache: Path) -> None:
        folder, made = self._folder, self._folder / "made"
        # On a plain folder uv makes hard links. From a mount it has to copy.
        run(["uv", "pip", "install", "--no-config", "--offline", "--no-index", "--find-links",
             folder / "wheels", "--cache-dir", cache / "uv", "--target", made / "python",
             *self._wheels])
        run(["npm", "ci", "--prefix", folder / "node", "--cache", cache / "npm", "--offline",
             "--no-audit", "--no-fund", "--no-update-notifier"])
        run(["cargo", "check", "--offline", "--config", 'source.crates-io.replace-with="here"',
             "--config", f'source.here.local-registry="{folder / "registry"}"'],
            cwd=folder / "rust",
            env={"CARGO_HOME": str(cache / "cargo"), "CARGO_TARGET_DIR": str(made / "rust"),
                 "CARGO_INCREMENTAL": "0"})

    def remove_tarballs(self) -> None:
        """Or npm would read them, and not its cache."""
        for tarball in (self._folder / "node").glob("*.tgz"):
            tarball.unlink()

    def clean(self) -> None:
        _set_aside(self._folder / "made")
        _set_aside(self._folder / "node/node_modules")


def _carry(trial: Trial) -> Samples:
    trial.programs.require("uv", "put it on the PATH")
    for program in ("npm", "cargo", "zstd"):
        trial.programs.require(program)
    job = Job(trial)
    places = [trial.unmounted_lrufs("--compress"), trial.plain(_TARBALL)]

    def save(place: Place) -> None:
        if isinstance(place, Lrufs):
            run([*place.program, "clear", place.root, "--older-than", "7d"])
            place.close()
            run([*place.program, "pack", place.backing])
        run(["tar", _ZSTD, "-C", place.backing, "-cf", place.home / "archive", "."])

    def restore(place: Place) -> None:
        run(["tar", _ZSTD, "-C", place.backing, "-xf", place.home / "archive"])
        place.open()

    def start_afresh(place: Place) -> None:
        job.clean()
        _set_aside(place.backing)
        place.backing.mkdir(mode=0o700)
        machine.flush(trial.folder)

    for place in places:
        place.open()
        job.run(place.root)
        files = len(run(["find", place.root, "-type", "f", "-printf", "."]))
        expect(files > trial.scale.packages * (_IN_WHEEL + _IN_CRATE), "the caches lack files")
        save(place)
        start_afresh(place)
    job.remove_tarballs()

    others: Samples = {}

    def turn(place: Place, _: int) -> float:
        times = [time.perf_counter()]
        for step in (restore, lambda place: job.run(place.root), save):
            step(place)
            times.append(time.perf_counter())
        start_afresh(place)
        for part, (start, end) in {"work": (1, 2), "saving": (2, 3), "whole job": (0, 3)}.items():
            others.setdefault(f"{place.name}'s {part}", []).append(times[end] - times[start])
        return times[1] - times[0]

    restores = trial.compare(places, turn, trial.scale.slow_rounds, warm_ups=0)
    return restores | others
