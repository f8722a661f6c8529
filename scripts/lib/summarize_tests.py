"""Reads Meson's testlog.json, shows each failed or skipped GoogleTest case, and counts them all."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

CASE = re.compile(
    r"^\[ RUN      \] (?P<name>\S+)\n(?P<output>.*?)"
    r"\[ +(?P<result>OK|FAILED|SKIPPED) +\] (?P=name)\b",
    re.MULTILINE | re.DOTALL,
)
LINES_SHOWN = 60


def summarize(name: str, result: str, stdout: str, stderr: str) -> Counter[str]:
    """Counts the cases of one program. One that fails outside any case is one failure more."""
    counts: Counter[str] = Counter()
    for case in CASE.finditer(stdout):
        counts[case["result"]] += 1
        if case["result"] != "OK":
            print(f"{case['result']}: {case['name']}")
            show(case["output"].splitlines()[:LINES_SHOWN])
    if result not in ("OK", "SKIP") and not counts["FAILED"]:
        counts["FAILED"] += 1
        print(f"FAILED: {name} ({result})")
        show(stdout.splitlines()[-5:] + stderr.splitlines()[:LINES_SHOWN])
    elif "[==========]" not in stdout:
        counts["OK" if result == "OK" else "SKIPPED"] += 1
    return counts


def show(lines: list[str]) -> None:
    for line in lines:
        print(f"    {line}")


def main(log: Path) -> int:
    total: Counter[str] = Counter()
    for line in log.read_text().splitlines():
        run = json.loads(line)
        total += summarize(run["name"], run["result"], run["stdout"], run.get("stderr", ""))
    print(f"{total['OK']} passed, {total['FAILED']} failed, {total['SKIPPED']} skipped")
    return 1 if total["FAILED"] or not total else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
