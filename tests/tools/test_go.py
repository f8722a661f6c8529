"""Go's build cache and module cache."""

from pathlib import Path

from archives import under, write_files, zipped
from finding import program
from mount import lrufs
from tool_case import OrderedCuts


class Go(OrderedCuts):
    """Builds packages that import nothing of the standard library, which is slow to compile."""

    folder = ".cache/go"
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
