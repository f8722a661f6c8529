"""Makes an installed tree independent of the conda environment that its program was built in.

Usage: bundle.py TREE ENVIRONMENT GLIBC PACKAGE...

Copies the libraries that TREE/bin/lrufs needs, with their licences and those of the PACKAGEs, whose
headers are compiled in. Fails if the result needs more from a system than that release of glibc.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

LIBRARY_FOLDER = "lib/lrufs"
GLIBC_PART = re.compile(r"(ld-linux[\w-]*|ld64|lib(c|dl|m|pthread|resolv|rt|util))\.so\.\d+")
# The exception that comes with GCC's libraries is to this text, which they leave out.
GPL_3 = "binutils_impl_*/info/licenses/COPYING3"


class Unfit(Exception):
    """The tree would not run everywhere, or may not be handed on."""


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.packages = [json.loads(path.read_text()) for path in folder.glob("conda-meta/*.json")]

    def run(self, tool: str, *arguments: str | Path) -> str:
        """Runs a tool, whose name may start with that of the compiler's target."""
        program = min(self.folder.glob(f"bin/*{tool}"))
        return subprocess.check_output([program, *arguments], text=True)

    def owner(self, file: Path) -> str:
        name = str(file.resolve().relative_to(self.folder.resolve()))
        return next(str(package["name"]) for package in self.packages if name in package["files"])


def find_libraries(program: Path, environment: Environment) -> dict[str, Path]:
    """All that the program needs beyond glibc, by the name that the loader looks for."""
    found: dict[str, Path] = {}
    unread = [program]
    while unread:
        for name in environment.run("patchelf", "--print-needed", unread.pop()).split():
            if name in found or GLIBC_PART.fullmatch(name):
                continue
            found[name] = environment.folder / "lib" / name
            if not found[name].exists():
                raise Unfit(f"{name} is not conda-forge's; add it to LIBRARIES in packages.sh")
            unread.append(found[name])
    return found


def replace_prefix(code: bytes, prefix: bytes) -> bytes:
    """Has the C strings that name `prefix` name /usr, and moves nothing after them."""
    return re.sub(
        re.escape(prefix) + rb"[^\0]*",
        lambda string: string[0].replace(prefix, b"/usr").ljust(len(string[0]), b"\0"),
        code,
    )


def relocate(file: Path, libraries: str, environment: Environment) -> None:
    environment.run("-gnu-strip", "--strip-unneeded", file)
    # Unlike a RUNPATH, an RPATH outranks LD_LIBRARY_PATH, which on a GPU node is seldom empty.
    environment.run("patchelf", "--force-rpath", "--set-rpath", libraries, file)
    # libfuse would run fusermount3 from the environment's path, and OpenSSL load settings and code
    # from there. On another machine, anyone might own that path.
    file.write_bytes(replace_prefix(file.read_bytes(), bytes(environment.folder)))


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def versions_beyond(glibc: str, listing: str) -> list[str]:
    """Of glibc's symbol versions in readelf's listing, those that this release does not promise."""
    return [
        f"GLIBC_{version}"
        for version in re.findall(r"Name: GLIBC_(\S+)", listing.partition("Version needs")[2])
        if not version[0].isdigit() or numbers(version) > numbers(glibc)
    ]


def copy_licences(names: set[str], environment: Environment, folder: Path) -> None:
    index = ["lrufs contains these packages of conda-forge. Each one's recipe names its source.\n"]
    for package in sorted(environment.packages, key=lambda package: str(package["name"])):
        if package["name"] not in names:
            continue
        unpacked = Path(package["extracted_package_dir"])
        texts = [path for path in unpacked.glob("info/licenses/**/*") if path.is_file()]
        texts += [unpacked / name for name in package["files"] if "share/licenses/" in name]
        if "GCC-exception" in package["license"]:
            texts += sorted(unpacked.parent.glob(GPL_3))[:1]
        if not texts or not unpacked.exists():
            raise Unfit(f"{unpacked} has no licence; remove {environment.folder}, and try again")
        (folder / package["name"]).mkdir(parents=True)
        for text in texts:
            shutil.copyfile(text, folder / package["name"] / text.name)
        index.append("{name} {version} {build}: {license}".format_map(package))
    (folder / "README").write_text("\n".join(index) + "\n")


def bundle(tree: Path, environment: Environment, glibc: str, packages: list[str]) -> None:
    program = tree / "bin/lrufs"
    libraries = find_libraries(program, environment)
    (tree / LIBRARY_FOLDER).mkdir(parents=True)
    files = {program: f"$ORIGIN/../{LIBRARY_FOLDER}"}
    for name, source in libraries.items():
        files[shutil.copyfile(source, tree / LIBRARY_FOLDER / name)] = "$ORIGIN"
    for file, search_path in files.items():
        relocate(file, search_path, environment)
        listing = environment.run("-gnu-readelf", "--version-info", "--wide", file)
        if newer := versions_beyond(glibc, listing):
            raise Unfit(f"{file.name} needs {', '.join(newer)}, which glibc {glibc} lacks")
    owners = {environment.owner(source) for source in libraries.values()}
    copy_licences(owners | set(packages), environment, tree / "share/doc/lrufs/licenses")


if __name__ == "__main__":
    try:
        bundle(Path(sys.argv[1]), Environment(Path(sys.argv[2])), sys.argv[3], sys.argv[4:])
    except Unfit as cause:
        sys.exit(f"package: {cause}")
