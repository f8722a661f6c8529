"""What the remote saves a cold machine, and what it costs a warm one."""

from __future__ import annotations

import time
from functools import partial

from ..places import Lrufs
from ..process import expect, run, wait_until
from ..row import LRUFS, Bound, Row, Samples, Target
from ..s3 import Bucket
from ..scale import Scale
from ..trial import Trial, Turn
from ..units import Unit
from .builds import CPP, C, Language, Project

SHARED, FETCHED, ALONE, CURL = "with --remote", "with fetch", "without", "curl"
_SHARED_SUFFIX = f"-{'0' * 64}-cache"  # as JAX's names end, which the default rules share
_SHARED_FILES = 200
_NARROW = {"round_trip_ms": 20, "bytes_per_second": 40_000_000}


def rows(scale: Scale) -> list[Row]:
    return [
        Row("remote-build", f"A cold machine's ccache build of {scale.sources} files", _build_cold,
            [Target(SHARED, Bound.BELOW, 1, over=ALONE)]),
        Row("far-build", f"A cold build of {scale.cpp_sources} C++ files, 50 ms from the server",
            _build_far,
            [Target(way, Bound.AT_MOST, 1 / 3, over=ALONE) for way in (SHARED, FETCHED)]),
        Row("far-download", f"{Unit.BYTES.show(scale.large)} downloaded, 50 ms from the server",
            _download_far, [Target(CURL, Bound.AT_LEAST, 0.8, over=LRUFS)]),
        Row("narrow-download", f"{Unit.BYTES.show(scale.large)} downloaded at 40 MB/s a connection",
            partial(_download_far, **_NARROW), [Target(CURL, Bound.AT_LEAST, 4, over=LRUFS)]),
        Row("narrow-upload", f"{Unit.BYTES.show(scale.large)} uploaded at 40 MB/s a connection",
            _upload_narrow, [Target(CURL, Bound.AT_LEAST, 4, over=LRUFS)]),
        Row("remote-hit", "Local hit of a shared file", _hit,
            [Target(SHARED, Bound.AT_MOST, 1.05, over=ALONE)]),
    ]


def _wait_for_uploads(place: Lrufs, count: int) -> None:
    def are_done() -> bool:
        time.sleep(0.02)  # or asking would take a core from the uploads
        return place.count("remote_uploads") >= count

    wait_until(are_done, f"{count} uploads", seconds=60)


def _cold_builds(trial: Trial, bucket: Bucket, language: Language, files: int) -> dict[str, Turn]:
    """Fills the bucket, and gives the ways in which an empty cache can build the same."""
    project = Project(trial, language, files)
    neighbour = bucket.new_machine("neighbour")
    project.compile(neighbour)
    _wait_for_uploads(neighbour, 2 * files)  # a manifest and a result for each
    neighbour.close()

    def rebuild(place: Lrufs) -> float:
        seconds = project.rebuild(place)
        expect(place.count("remote_hits") >= files, "the hits were not remote")
        place.close()
        return seconds

    def fetched(_: int) -> float:
        place = bucket.new_machine(FETCHED)
        seconds = place.time([trial.programs.lrufs, "fetch", place.root]).seconds
        cpu_of_fetch = place.cpu or 0
        place.expect_count("remote_hits", 2 * files)
        seconds += rebuild(place)
        place.cpu = cpu_of_fetch + (place.cpu or 0)
        return seconds

    def alone(_: int) -> float:
        place = trial.lrufs(name=ALONE)
        seconds = project.compile(place)
        place.close()
        return seconds

    return {SHARED: lambda _: rebuild(bucket.new_machine(SHARED)), FETCHED: fetched, ALONE: alone}


def _build_cold(trial: Trial) -> Samples:
    turns = _cold_builds(trial, Bucket(trial), C, trial.scale.sources)
    del turns[FETCHED]
    return trial.interleave(turns, trial.scale.slow_rounds, warm_ups=0)


def _build_far(trial: Trial) -> Samples:
    bucket = Bucket(trial)
    turns = _cold_builds(trial, bucket, CPP, trial.scale.cpp_sources)
    bucket.move_far_away()
    return trial.interleave(turns, trial.scale.slow_rounds, warm_ups=0)


def _download_far(trial: Trial, **link: int) -> Samples:
    file = {"size": trial.scale.large, "suffix": _SHARED_SUFFIX}
    bucket = Bucket(trial)
    neighbour = bucket.new_machine("neighbour")
    trial.load(neighbour, "put", **file)
    path = run(["find", neighbour.root, "-type", "f", "-printf", "%P"])
    _wait_for_uploads(neighbour, 1)
    trial.discard(neighbour)
    bucket.move_far_away(**link)

    def lrufs(_: int) -> float:
        place = bucket.new_machine(LRUFS)
        # open() returns once all is verified and stored.
        seconds = place.time(["head", "-c", 1, place.root / path]).seconds
        trial.load(place, "read", **file)
        trial.discard(place)
        return seconds

    def curl(_: int) -> float:
        copy = trial.folder / "copy"
        start = time.perf_counter()
        bucket.curl(path, copy)
        seconds = time.perf_counter() - start
        expect(copy.stat().st_size > trial.scale.large, "curl got too little")
        copy.unlink()
        return seconds

    return trial.interleave({LRUFS: lrufs, CURL: curl}, trial.scale.slow_rounds, warm_ups=0)


def _upload_narrow(trial: Trial) -> Samples:
    bucket = Bucket(trial)
    bucket.move_far_away(**_NARROW)
    plain = trial.plain()
    trial.load(plain, "put", size=trial.scale.large)
    source = plain.root / run(["find", plain.root, "-type", "f", "-printf", "%P"])

    def lrufs(_: int) -> float:
        place = bucket.new_machine(LRUFS)
        run(["cp", source, place.root / "draft"])
        place.settle()
        with place.timed_work():
            start = time.perf_counter()
            (place.root / "draft").rename(place.root / f"value{_SHARED_SUFFIX}")
            _wait_for_uploads(place, 1)
            seconds = time.perf_counter() - start
        trial.discard(place)
        return seconds

    def curl(_: int) -> float:
        start = time.perf_counter()
        bucket.curl_upload(source)
        return time.perf_counter() - start

    return trial.interleave({LRUFS: lrufs, CURL: curl}, trial.scale.slow_rounds, warm_ups=0)


def _hit(trial: Trial) -> Samples:
    places = [Bucket(trial).new_machine(SHARED), trial.lrufs(name=ALONE)]
    for place in places:
        trial.load(place, "put", count=_SHARED_FILES, suffix=_SHARED_SUFFIX)
    _wait_for_uploads(places[0], _SHARED_FILES)

    def turn(place: Lrufs, _: int) -> float:
        return trial.time_each(place, "hit", trial.scale.reads // 2, held=_SHARED_FILES,
                               suffix=_SHARED_SUFFIX)

    return trial.compare(places, turn, 3 * trial.scale.rounds)  # 5% is close to the noise
