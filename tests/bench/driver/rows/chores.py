"""Commands and everyday work that have no target, each on a small and on a big input."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from .. import machine
from ..places import Lrufs, Place
from ..process import expect, run
from ..row import Row, Samples
from ..scale import Scale
from ..trial import Trial
from ..units import KIB, MIB, Unit

Chore = Callable[[Trial, Place, int], float]  # from the size of the input to its seconds

_PAGE = 4 * KIB
_FILES_IN_FOLDER = 100
_TRANSACTIONS = 10

_DEEP = """set -e
mkdir -p "$1"
path=.
for _ in $(seq "$2"); do path=$path/d; echo x >"$path/f"; done
find d -type f -exec cat {} +
rm -r d"""

_INSERT = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
INSERT INTO t SELECT randomblob(16), randomblob(200) FROM n"""


def rows(scale: Scale) -> list[Row]:
    files = {size: f"{size:,} files" for size in (100, scale.tree_files)}
    file = {size: Unit.BYTES.show(size) for size in (8 * MIB, scale.large)}
    chores: list[tuple[str, str, Chore, dict[int, str]]] = [
        ("clear", "lrufs clear of", _clear, files),
        ("check", "lrufs check of", _check, files),
        ("entries", "lrufs ls of", _list_entries, files),
        ("ls-r", "ls -lR of", _list, files),
        ("rm", "rm -r of", _remove, files),
        ("cp-tree", "cp -r of", _copy_tree, files),
        ("cp-file", "cp of", _copy_file, file),
        ("deep", "Making, reading and removing", _deep,
         {size: f"{size} nested folders" for size in (10, 500)}),
        ("sqlite", "SQLite, inserting", _sqlite,
         {size: f"{size:,} rows" for size in (1_000, scale.many // 2)}),
        ("random", "Random 4 KiB read by 8 processes, in a cold", _read_at_random, file),
        ("mapped", "4 processes at different offsets map a cold", _read_mapped, file),
    ]
    return [Row(f"{name}-{word}", f"{title} {shown}", partial(_measure, chore, size), [],
                on_request=True)
            for name, title, chore, sizes in chores
            for word, (size, shown) in zip(("small", "big"), sizes.items())]


def _measure(chore: Chore, size: int, trial: Trial) -> Samples:
    def turn(place: Place, _: int) -> float:
        seconds = chore(trial, place, size)
        run(["find", place.root, "-mindepth", 1, "-delete"])
        place.settle()
        machine.flush(place.home)
        return seconds

    # By default the whole tree would be one entry, and these commands work entry by entry.
    flags = ["--no-default-rules"] if chore in (_clear, _list_entries) else []
    places = [*trial.every_lrufs(*flags), *trial.ext4()]
    for place in places:
        trial.callback(trial.discard, place)
    return trial.compare(places, turn, trial.scale.slow_rounds, warm_ups=0)


def _tree(trial: Trial, place: Place, work: str, files: int, name: str = "tree") -> None:
    """Puts or reads the files of a tree."""
    run(["mkdir", "-p", place.root / name])
    run([trial.programs.load, work, place.root / name, f"count={files}",
         f"folders={files // _FILES_IN_FOLDER}"])
    place.settle()
    machine.flush(place.home)


def _expect_no_files(place: Place) -> None:
    expect(not run(["find", place.root, "-type", "f"]), f"{place.name} left files behind")


def _clear(trial: Trial, place: Place, files: int) -> float:
    _tree(trial, place, "put", files)
    seconds = place.time([*place.program, "clear", place.root] if isinstance(place, Lrufs)
                         else ["find", place.root, "-mindepth", 1, "-delete"]).seconds
    _expect_no_files(place)
    return seconds


def _check(trial: Trial, place: Place, files: int) -> float:
    _tree(trial, place, "put", files)
    place.close()
    machine.forget_contents(place.backing)
    start = time.perf_counter()
    run([*place.program, "check", place.backing] if isinstance(place, Lrufs)
        else ["find", place.root, "-type", "f", "-exec", "cksum", "{}", "+"])
    seconds = time.perf_counter() - start
    place.open()
    return seconds


def _list_entries(trial: Trial, place: Place, files: int) -> float:
    _tree(trial, place, "put", files)
    listing = place.time(
        [*place.program, "ls", place.root] if isinstance(place, Lrufs)
        else ["sh", "-c", r'find "$0" -type f -printf "%A@ %s %P\n" | sort -n', place.root])
    expect(listing.output.count("tree/") == files, f"{place.name} gave a wrong listing")
    return listing.seconds


def _list(trial: Trial, place: Place, files: int) -> float:
    _tree(trial, place, "put", files)
    listing = place.time(["ls", "-lR", place.root])
    expect(listing.output.count("\n-") == files, f"{place.name} gave a wrong listing")
    return listing.seconds


def _remove(trial: Trial, place: Place, files: int) -> float:
    _tree(trial, place, "put", files)
    seconds = place.time(["rm", "-r", place.root / "tree"]).seconds
    _expect_no_files(place)
    return seconds


def _copy_tree(trial: Trial, place: Place, files: int) -> float:
    _tree(trial, place, "put", files)
    seconds = place.time(["cp", "-r", place.root / "tree", place.root / "copy"]).seconds
    _tree(trial, place, "read", files, "copy")
    return seconds


def _copy_file(trial: Trial, place: Place, size: int) -> float:
    trial.load(place, "put-fsync", size=size)
    original = run(["find", place.root, "-type", "f"]).removesuffix("\n")
    seconds = place.time(["cp", original, f"{original}.copy"]).seconds
    trial.load(place, "read", size=size, suffix=".copy")
    return seconds


def _deep(_: Trial, place: Place, depth: int) -> float:
    done = place.time(["env", "--chdir", place.root, "sh", "-c", _DEEP, "sh", "d/" * depth, depth])
    expect(done.output == "x\n" * depth, f"{place.name} gave wrong bytes")
    return done.seconds


def _sqlite(trial: Trial, place: Place, count: int) -> float:
    trial.programs.require("sqlite3")
    done = place.time([
        "sqlite3", "-init", "/dev/null", "-bail", place.root / "db", "PRAGMA journal_mode = WAL",
        "CREATE TABLE t (key PRIMARY KEY, value)",
        *[_INSERT.format(count // _TRANSACTIONS)] * _TRANSACTIONS,
        "PRAGMA integrity_check", "SELECT count(*) FROM t"])
    expect(done.output.split() == ["wal", "ok", str(count)], f"{place.name} gave a wrong database")
    return done.seconds


def _read_at_random(trial: Trial, place: Place, size: int) -> float:
    """Reads an eighth of the pages, so that most reads find theirs cold."""
    processes = 8
    pages = size // _PAGE // 8 // processes
    trial.load(place, "put-fsync", size=size)
    place.make_cold()
    with place.timed_work(processes * pages):
        measured = trial.load(place, "read-random", size=size, count=processes,
                              processes=processes, pages=pages)
    return measured["seconds"] / (processes * pages)


def _read_mapped(trial: Trial, place: Place, size: int) -> float:
    trial.load(place, "put-fsync", size=size)
    place.make_cold()
    with place.timed_work():
        return trial.load(place, "skim-apart", size=size, count=4, processes=4)["seconds"]
