"""Go's build cache and module cache."""

import shlex
from pathlib import Path

from archives import under, write_files, zipped
from finding import program
from mount import LRUFS, lrufs
from soak_job import run_job
from tool_case import KnownValues, OrderedCuts


class Go(OrderedCuts, KnownValues):
    """Builds packages that import nothing of the standard library, which is slow to compile."""

    folder = ".cache/go"
    values = "modules/*.test"  # each holds one module
    go = ""

    @classmethod
    def find(cls) -> None:
        cls.go = program("go")

    def setUp(self) -> None:
        super().setUp()
        write_files(Path(self.environment["HOME"]), {".config/go/telemetry/mode": b"off"})
        self.environment |= {"GOPROXY": self.server.url, "GOSUMDB": "off", "GOTOOLCHAIN": "local",
                             "GOFLAGS": "-mod=mod", "CGO_ENABLED": "0"}

    def publish(self, module: str, unit: int) -> None:
        manifest = f"module {module}\ngo 1.18\n".encode()
        # Without its second file the package still compiles, to something else.
        files = {"go.mod": manifest, "a.go": b"package library\nvar Text string\n",
                 "b.go": f'package library\nfunc init() {{ Text = "text {unit}." }}\n'.encode()}
        self.server.publish(f"/{module}/@v/v1.0.0.info", b'{"Version": "v1.0.0"}')
        self.server.publish(f"/{module}/@v/v1.0.0.mod", manifest)
        self.server.publish(f"/{module}/@v/v1.0.0.zip", zipped(under(f"{module}@v1.0.0", files)))

    def work(self, cache: Path, unit: int) -> bool:
        module = f"library{unit}.test/library"
        self.publish(module, unit)
        project = self.fresh("project", {
            "go.mod": f"module project\ngo 1.18\nrequire {module} v1.0.0\n".encode()})
        self.server.downloads.clear()
        output = self.call(self.go, "build", "-v", "-o", "library.a", module, cwd=project,
                           GOCACHE=cache / "build", GOMODCACHE=cache / "modules")
        self.assertIn(f"text {unit}.".encode(), (project / "library.a").read_bytes())
        return module not in output and not self.server.downloads

    def checked_by_stat(self, cache: Path, unit: int) -> Path:
        return cache / f"modules/library{unit}.test/library@v1.0.0"

    def test_soak_excuses_only_a_job_that_lost_its_module_and_passes_when_repeated(self) -> None:
        cache = self.mount().root
        module, unrelated = (shlex.quote(str(self.checked_by_stat(cache, n))) for n in (0, 1))
        own, other = (f"{shlex.quote(LRUFS)} clear {path} >&2" for path in (module, unrelated))
        # Go runs the hook before each of its tools, when it has already looked for the module.
        hook = self.scratch / "hook"
        self.environment["GOFLAGS"] += f" -toolexec={hook}"

        def outcome(first: str, later: str = ":", before: str = ":") -> str:
            write_files(self.scratch, {"hook": b'#!/bin/sh\nexec "$@"'})
            self.assertNotIn("failed", [run_job(self, cache, unit) for unit in (0, 1)])
            self.call("sh", "-ec", before)
            hook.write_text(f'#!/bin/sh\nif mkdir "{self.fresh("once")}/x" 2>/dev/null\n'
                            f'then {first}; else {later}; fi; exec "$@"')
            return run_job(self, cache, 0, report=lambda *_: None)

        self.assertEqual(outcome(f"chmod -R u+w {module}; rm -r {module}"), "failed")
        self.assertEqual(outcome(own), "raced")
        self.assertEqual(outcome(own, later="exit 1"), "failed")
        self.assertEqual(outcome(f"{other}; exit 1"), "failed")
        self.assertEqual(outcome(f"{own}; exit 1", before=own), "failed")


class GoRun(Go):
    """Adds the one test that has to compile the standard library."""

    def test_program_is_run_from_the_cache_and_linked_again_when_it_has_left(self) -> None:
        mount = self.mount()
        project = self.fresh("project", {
            "go.mod": b"module project\ngo 1.18\n",
            "main.go": b'package main\nfunc main() { print("ran") }\n'})
        for _ in range(2):
            for _ in range(2):
                self.assertEqual(self.call(self.go, "run", ".", cwd=project, GOCACHE=mount.root),
                                 "ran")
                mount.remount()
            for entry in mount.line():
                if (mount.root / entry).is_dir():
                    lrufs("clear", mount.root / entry)
