"""The caches of Maven and Gradle."""

from pathlib import Path

from archives import zipped
from finding import program
from registries import pom, publish_maven_artifact
from tool_case import SmallCache, ToolCase

QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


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
