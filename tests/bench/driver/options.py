"""The command line."""

from __future__ import annotations

import argparse
import fnmatch
from pathlib import Path

from .row import LRUFS
from .rows import all_rows
from .scale import FULL

_PEERS = ("ext4", "floor", "bindfs", "rclone", "diskcache", "jax")


def _path(text: str) -> Path:
    return Path(text).resolve()


def parse() -> argparse.Namespace:
    rows = all_rows(FULL)
    listing = [f"  {row.name:<16}{row.title}{' (only if named)' if row.on_request else ''}"
               for row in rows]
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description="Measures lrufs beside its peers.", allow_abbrev=False,
        epilog="\n".join(["rows:", *listing]), formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW",
        help="the rows to measure, by name or by a pattern such as 'tree-*'; by default all")
    add("--quick", action="store_true", help="do less work, so that a row takes seconds")
    add("--binary", type=_path, metavar="PATH",
        help="build and install nothing, and measure this lrufs, which must be in its build folder")
    add("--baseline", type=_path, metavar="PATH",
        help="measure this lrufs too, such as an earlier release, and give the ratios to it")
    add("--unprivileged", action="store_true",
        help="measure lrufs without CAP_SYS_NICE too, scheduled as a plain user's is; needs root")
    add("--jax-python", metavar="PATH", help="a Python that has jax and filelock")
    add("--skip", action="append", default=[], choices=_PEERS, metavar="PEER",
        help=f"leave out one of {', '.join(_PEERS)}; repeatable")
    add("--only", action="append", choices=(LRUFS, *_PEERS), metavar="PEER",
        help="leave out all other peers, or with lrufs all of them; repeatable")
    add("--folder", type=_path, default=Path("/var/tmp"), metavar="DIR",
        help="work on the disk that holds DIR (default: %(default)s)")
    add("--fixtures", type=_path, metavar="DIR",
        help="keep the large stores and trees in DIR, and use those that are there")
    add("--results", type=_path, metavar="FILE",
        help="add the rows measured to FILE, and report on all that it holds")
    add("--report-only", action="store_true", help="measure nothing; needs --results")
    add("--markdown", type=_path, metavar="FILE", help="write the table and the hardware to FILE")
    add("--chart", type=_path, metavar="FILE", help="draw an SVG chart in FILE")
    add("--publish", action="store_true", help="update docs/performance.md and its chart")
    options = parser.parse_intermixed_args()

    patterns, options.rows = options.rows, []
    for pattern in patterns:
        if not (names := fnmatch.filter([row.name for row in rows], pattern)):
            parser.error(f"no row is called {pattern!r}; --help lists them")
        options.rows += names
    if options.only:
        options.skip += [peer for peer in _PEERS if peer not in options.only]
    if options.report_only and (options.rows or not options.results):
        parser.error("--report-only needs --results, and takes no rows")
    if options.publish and options.quick:
        parser.error("--publish takes only full-scale figures; leave out --quick")
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is no folder; make it, or name another with --folder")
    return options
