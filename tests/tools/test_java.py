"""The caches of Maven and Gradle."""

import contextlib
import os
import re
import select
import signal
from pathlib import Path

from archives import zipped
from finding import program
from registries import pom, publish_maven_artifact
from tool_case import KnownValues, SmallCache, ToolCase
from turns import wait_for_a_later_job

QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def wait_for_exit(pid: int) -> None:
    """A daemon outlives its client for a moment even if it was started for one build."""
    with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid), "rb") as process:
        select.select([process], [], [], 60)


class JavaCase(ToolCase):
    rounds = 2

    def setUp(self) -> None:
        super().setUp()
        java = Path(program("java")).resolve()
        self.environment |= {
            "JAVA_HOME": str(java.parents[1]),
            "JAVA_TOOL_OPTIONS": f"{QUICK_START} -Duser.home={self.environment['HOME']}"}


class Maven(JavaCase, SmallCache):
    """Resolves a parent and an extension, which takes none of Maven's plugins."""

    folder = ".m2/repository"
    needs = ("mvn", "java")

    def work(self, cache: Path, unit: int) -> bool:
        def place(name: str) -> str:
            return f"<groupId>test</groupId><artifactId>{name}</artifactId><version>1</version>"

        parent, extension = f"parent{unit}", f"extension{unit}"
        files = publish_maven_artifact(self.server, extension)
        publish_maven_artifact(self.server, parent, f"""<packaging>pom</packaging>
            <build><extensions><extension>{place(extension)}</extension></extensions></build>""")
        # Maven before 3.9 adds this to every extension.
        publish_maven_artifact(self.server, "plexus-utils", "", "org.codehaus.plexus", "1.1")
        project = self.fresh("project", {
            "pom.xml": pom("project", f"<parent>{place(parent)}<relativePath/></parent>"),
            "settings.xml": f"""<settings><mirrors><mirror><id>only</id><mirrorOf>*</mirrorOf>
                <url>{self.server.url}</url></mirror></mirrors></settings>""".encode()})
        self.call("mvn", "--batch-mode", "--strict-checksums", "--global-settings=settings.xml",
                  f"-Dmaven.repo.local={cache}", "validate", cwd=project)
        self.assert_holds(cache / "test" / extension / "1", {f"{extension}-1.jar": zipped(files)})
        return not self.server.served(".jar")


class Gradle(JavaCase, KnownValues):
    folder = ".gradle"
    values = "caches/*/groovy-dsl/*"
    needs = ("gradle", "java")
    one_value = True
    daemon = "--no-daemon"

    def work(self, cache: Path, unit: int) -> bool:
        files = publish_maven_artifact(self.server, f"library{unit}")
        project = self.fresh("project", {"settings.gradle": b"", "build.gradle": f"""
            println "pid ${{ProcessHandle.current().pid()}}"
            repositories {{ maven {{ url = '{self.server.url}' }} }}
            configurations {{ libraries }}
            dependencies {{ libraries 'test:library{unit}:1' }}
            tasks.register('unpack', Sync) {{
                from zipTree(configurations.libraries.singleFile)
                into 'out'
            }}""".encode()})
        output = self.call("gradle", self.daemon, "-Dorg.gradle.daemon.idletimeout=3600000",
                           "--gradle-user-home", cache, "unpack", cwd=project)
        self.built_by(int(re.findall(r"^pid (\d+)$", output, re.MULTILINE)[0]))
        self.assert_holds(project / "out", files)
        return not self.server.served(".jar")

    def built_by(self, pid: int) -> None:
        wait_for_exit(pid)


class GradleDaemon(Gradle):
    """One process writes all, outlives the builds, and remembers what it wrote."""

    daemon = "--daemon"

    def setUp(self) -> None:
        super().setUp()
        self.daemons: set[int] = set()

    def built_by(self, pid: int) -> None:
        self.daemons.add(pid)

    def stop_daemons(self) -> None:
        while self.daemons:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid := self.daemons.pop(), signal.SIGTERM)
                wait_for_exit(pid)

    def test_is_right_under_shuffled_cuts(self) -> None:
        mount = self.mount()
        self.addCleanup(self.stop_daemons)
        self.fill_in_four_goes(mount)
        for seed in range(3):
            # For a minute, the writer of a group that has left may not make it again.
            wait_for_a_later_job(61)
            self.cut_shuffled(mount, seed, (seed + 0.5) / 3)
        self.assertEqual(len(self.daemons), 1, "a cut has ended the daemon")
        self.stop_daemons()
        self.cut_shuffled(mount, 6, 0.5)
