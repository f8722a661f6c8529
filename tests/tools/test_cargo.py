"""cargo's caches of crates, git repositories and build results."""

import hashlib
import json
import subprocess
from pathlib import Path

from archives import Files, payload, tar_gz, under
from finding import Missing, program
from tool_case import KnownValues, OrderedCuts, ToolCase

UNITS = range(5)
DATA_SIZE = 50_000


def crate(name: str) -> Files:
    """Without its build script the crate still builds, with a SIZE of 0."""
    return {
        "Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\n'.encode(),
        "build.rs": b'fn main() { println!("cargo:rustc-cfg=whole"); }',
        "src/lib.rs": b'#[cfg(whole)] pub const SIZE: usize = include_bytes!("data").len();\n'
                      b'#[cfg(not(whole))] pub const SIZE: usize = 0;\n',
        "src/data": payload(name, DATA_SIZE),
    }


class CargoCase(ToolCase):
    tools = Path()

    @classmethod
    def find(cls) -> None:
        # Past rustup's proxies, which need the user's home.
        program("cargo")
        root = subprocess.run([program("rustc"), "--print", "sysroot"], capture_output=True,
                              text=True, check=True).stdout
        cls.tools = Path(root.strip(), "bin")

    def publish(self) -> Files:
        """Offers the crates of all units, and returns the registry's index."""
        index = {"config.json": json.dumps({"dl": f"{self.server.url}/crates"}).encode()}
        for name in (f"crate{unit}" for unit in UNITS):
            archive = tar_gz(under(f"{name}-1.0.0", crate(name)))
            self.server.publish(f"/crates/{name}/1.0.0/download", archive)
            index[f"cr/at/{name}"] = json.dumps({
                "name": name, "vers": "1.0.0", "deps": [], "features": {}, "yanked": False,
                "cksum": hashlib.sha256(archive).hexdigest()}).encode()
        return index

    def build(self, home: Path, index: str, dependencies: dict[str, str]) -> bool:
        manifest = '[package]\nname = "project"\nversion = "1.0.0"\nedition = "2021"\n'
        manifest += "[dependencies]\n"
        source = ""
        for name, place in dependencies.items():
            manifest += f"{name} = {{ {place} }}\n"
            source += f"const _: () = assert!({name}::SIZE == {DATA_SIZE});\n"
        project = self.fresh("project", {"Cargo.toml": manifest.encode(),
                                         "src/lib.rs": source.encode()})
        self.server.downloads.clear()
        self.call(self.tools / "cargo", "check", cwd=project, RUSTC=self.tools / "rustc",
                  CARGO_HOME=home, CARGO_REGISTRIES_LOCAL_INDEX=index, CARGO_INCREMENTAL=0,
                  CARGO_PROFILE_DEV_DEBUG=0, RUSTFLAGS="-Cprefer-dynamic")
        return not any(path.startswith("/crates/") for path in self.server.downloads)


class Cargo(CargoCase, OrderedCuts, KnownValues):
    """All of CARGO_HOME is on the mount. The index and one dependency are git repositories."""

    folder = ".cargo"
    values = "registry/src/*/*"

    def work(self, cache: Path, unit: int) -> bool:
        cloned = f"cloned{unit}"
        return self.build(cache, self.repository("index", self.publish()), {
            f"crate{unit}": 'version = "1", registry = "local"',
            cloned: f'git = "{self.repository(cloned, crate(cloned))}"'})


class CargoSparse(CargoCase, OrderedCuts):
    """Only CARGO_HOME/registry is on the mount, and the index is read over HTTP."""

    folder = ".cargo/registry"

    @classmethod
    def find(cls) -> None:
        super().find()
        version = subprocess.check_output([cls.tools / "cargo", "--version"], text=True).split()[1]
        if int(version.split(".")[1]) < 68:
            raise Missing("cargo 1.68 or newer")

    def test_is_right_when_values_leave_before_their_markers(self) -> None:
        self.check_cuts_of_the_reversed_line()

    def work(self, cache: Path, unit: int) -> bool:
        for name, content in self.publish().items():
            self.server.publish(f"/index/{name}", content)
        home = self.fresh("cargo")
        (home / "registry").symlink_to(cache)
        return self.build(home, f"sparse+{self.server.url}/index/",
                          {f"crate{unit}": 'version = "1", registry = "local"'})


class CargoTarget(CargoCase):
    """cargo takes a fingerprint as proof of all that a build script wrote."""

    folder = ".cache/target"
    one_value = True
    script = b"""fn main() {
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/data", include_bytes!("data")).unwrap()
    }"""

    def work(self, cache: Path, unit: int) -> bool:
        project = self.lasting(f"project{unit}", {
            "Cargo.toml": crate(f"project{unit}")["Cargo.toml"], "build.rs": self.script,
            "data": payload(unit), "src/lib.rs": b""})
        output = self.call(self.tools / "cargo", "check", "--offline", "--message-format=json",
                           "--quiet", cwd=project, RUSTC=self.tools / "rustc",
                           CARGO_TARGET_DIR=cache, RUSTFLAGS="-Cprefer-dynamic",
                           LD_LIBRARY_PATH=self.tools.parent / "lib")
        messages = [json.loads(line) for line in output.splitlines()]
        [out] = (message["out_dir"] for message in messages if "out_dir" in message)
        self.assert_holds(Path(out), {"data": payload(unit)})
        return all(message.get("fresh", True) for message in messages)
