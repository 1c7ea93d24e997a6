"""Real Nextflow releases for the tests, put together from the makers' jars by Maven and kept under .cache/.

`python -m tests.pipeline.releases` fetches them and prints their launchers.
"""

import fcntl
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache" / "nextflow"
OLDEST, MAIN, STRICT = "22.10.7", "24.10.0", "25.04.4"

POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>epiloom</groupId><artifactId>nextflow</artifactId><version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.nextflow</groupId><artifactId>nextflow</artifactId><version>{version}</version>
      <exclusions><exclusion><groupId>io.seqera</groupId><artifactId>lib-trace</artifactId></exclusion></exclusions>
    </dependency>
    {parser}
  </dependencies>
</project>"""
# The strict parser's jar was not published for that patch release, nor was lib-trace, which the core never calls.
PARSER = (
    "<dependency><groupId>io.nextflow</groupId><artifactId>nf-lang</artifactId><version>25.04.0</version></dependency>"
)
OPENED = [
    *("java.lang", "java.io", "java.nio", "java.net", "java.util", "java.util.regex", "java.nio.file.spi"),
    *("java.util.concurrent.locks", "java.util.concurrent.atomic", "sun.nio.ch", "sun.nio.fs"),
    *(f"sun.net.www.protocol.{scheme}" for scheme in ("http", "https", "ftp", "file")),
    *("jdk.internal.misc", "jdk.internal.vm"),
]


def launcher(version: str) -> Path | None:
    """An executable that behaves as `nextflow` of this release. Without Maven, an installed one is the main release."""
    script = CACHE / version / "nextflow"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not script.exists() and shutil.which("mvn"):
            _fetch(version, script)
    if script.exists() and shutil.which("java"):
        return script
    installed = shutil.which("nextflow")
    return Path(installed) if installed and version == MAIN else None


def _fetch(version: str, script: Path) -> None:
    jars = script.with_name("jars")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pom.xml").write_text(POM.format(version=version, parser=PARSER * (version == STRICT)))
        copy = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", f"-DoutputDirectory={jars}"]
        subprocess.run(copy, cwd=folder, check=True)
    java = ["java", "-Dfile.encoding=UTF-8", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    java += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
    script.write_text(
        "#!/bin/sh\n"
        "export NXF_OFFLINE=true NXF_PLUGINS_DEFAULT=false NXF_DISABLE_CHECK_LATEST=true "
        f"{'NXF_SYNTAX_PARSER=v2' * (version == STRICT)}\n"
        f'exec {shlex.join(java)} -cp "$(dirname "$0")/jars/*" nextflow.cli.Launcher "$@"\n'
    )
    script.chmod(0o755)


if __name__ == "__main__":
    for release in (OLDEST, MAIN, STRICT):
        print(launcher(release))
