"""A C or C++ project, built through ccache."""

from __future__ import annotations

import os
from dataclasses import dataclass

from .. import machine
from ..places import Place
from ..process import expect, run
from ..row import PLAIN, Row, Samples, within
from ..scale import Scale
from ..trial import Trial


@dataclass(frozen=True)
class Language:
    compiler: str
    suffix: str
    headers: str
    function: str  # each file has five


C = Language("cc", ".c", "math.h stdio.h stdlib.h string.h", """
double parse_{file}_{index}(const char* text) {{
  double sum = 0;
  for (size_t i = 0; i < strlen(text); ++i) sum += sqrt(atof(text + i) * {file}) / (i + {index});
  printf("%f\\n", sum);
  return sum;
}}
""")

CPP = Language("c++", ".cpp", "algorithm map sstream string vector", """
struct Row_{index} {{ std::string name; int count; }};
std::string report_{file}_{index}(std::vector<Row_{index}> rows) {{
  std::stable_sort(rows.begin(), rows.end(), [](auto& a, auto& b) {{ return a.count < b.count; }});
  std::map<std::string, std::vector<Row_{index}>> by_name;
  for (const auto& row : rows) by_name[row.name].push_back(row);
  std::ostringstream text;
  for (const auto& named : by_name) text << named.first << named.second.size() * {file};
  return text.str();
}}
""")


def rows(scale: Scale) -> list[Row]:
    return [Row("ccache", f"Rebuild of {scale.sources} files, all ccache hits", _rebuild,
                [within(1.15, of=PLAIN)])]


class Project:
    """Its sources and objects are in a plain directory. Only ccache's folder varies."""

    def __init__(self, trial: Trial, language: Language, files: int) -> None:
        trial.programs.require("ccache")
        self._compiler = language.compiler
        self._folder = trial.folder / "project"
        self._folder.mkdir()
        self._sources = [self._folder / f"{file}{language.suffix}" for file in range(files)]
        self._objects: list[bytes] | None = None
        includes = "".join(f"#include <{header}>\n" for header in language.headers.split())
        for file, source in enumerate(self._sources):
            functions = (language.function.format(file=file, index=index) for index in range(1, 6))
            source.write_text(includes + "".join(functions))
            os.utime(source, (0, 0))  # ccache distrusts a file that has just changed
        (self._folder / "sources").write_text("".join(f"{each.name}\n" for each in self._sources))

    def _build(self, place: Place, outcome: str) -> float:
        """Times a build from clean, in which ccache must count `outcome` for each file."""
        log = self._folder / "outcomes"
        objects = [source.with_suffix(".o") for source in self._sources]
        for path in (log, *objects):
            path.unlink(missing_ok=True)

        build = place.time(
            ["xargs", "-a", "sources", "-n", 1, "-P", machine.cores(),
             "ccache", self._compiler, "-O2", "-c"],
            cwd=self._folder,
            env={"CCACHE_DIR": str(place.root / "ccache"), "CCACHE_STATSLOG": str(log)})

        counted = log.read_text().splitlines().count(outcome)
        expect(counted == len(objects), f"{place.name}: {counted} of {len(objects)} were {outcome}")
        built = [path.read_bytes() for path in objects]
        self._objects = self._objects or built
        expect(built == self._objects, f"{place.name} gave wrong object files")
        return build.seconds

    def compile(self, place: Place) -> float:
        return self._build(place, "cache_miss")

    def rebuild(self, place: Place) -> float:
        return self._build(place, "direct_cache_hit")


def _rebuild(trial: Trial) -> Samples:
    project = Project(trial, C, trial.scale.sources)
    first = trial.plain("first build")
    project.compile(first)
    places = trial.beside_peers()
    for place in places:
        run(["cp", "-r", first.root / "ccache", place.root])
    return trial.compare(places, lambda place, _: project.rebuild(place),
                         3 * trial.scale.rounds)  # the target is close to the noise
