"""A real Nextflow for the tests, put together from the makers' jars by Maven and kept under .cache/.

`python -m studies.releases` fetches it and prints its launcher.
"""

import fcntl
import hashlib
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
POM = Path(__file__).with_name("pom.xml")
S3_PATHS = POM.with_name("S3Paths.java")
# Named by those two, so that a change to either fetches anew.
CACHE = ROOT / ".cache" / "nextflow" / hashlib.sha256(POM.read_bytes() + S3_PATHS.read_bytes()).hexdigest()[:8]
CLASSIC, STRICT = "v1", "v2"  # as NXF_SYNTAX_PARSER names them

OPENED = [
    *("java.lang", "java.io", "java.nio", "java.net", "java.util", "java.util.regex", "java.nio.file.spi"),
    *("java.util.concurrent.locks", "java.util.concurrent.atomic", "sun.nio.ch", "sun.nio.fs"),
    *(f"sun.net.www.protocol.{scheme}" for scheme in ("http", "https", "ftp", "file")),
    *("jdk.internal.misc", "jdk.internal.vm"),
]


def launcher() -> Path | None:
    """An executable that behaves as `nextflow`. Without Maven, an installed one."""
    script = CACHE / "nextflow"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not script.exists() and shutil.which("mvn"):
            _fetch(script)
    if script.exists() and shutil.which("java"):
        return script
    installed = shutil.which("nextflow")
    return Path(installed) if installed else None


def _fetch(script: Path) -> None:
    shutil.copy(POM, CACHE)  # Maven writes beside it
    goals = ["validate", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
    subprocess.run(["mvn", "--batch-mode", "--quiet", *goals], cwd=CACHE, check=True)
    subprocess.run(["javac", "-proc:none", "-cp", "jars/*", "-d", "own", S3_PATHS], cwd=CACHE, check=True)
    (CACHE / "own" / "META-INF").mkdir(exist_ok=True)
    (CACHE / "own" / "META-INF" / "extensions.idx").write_text(f"{S3_PATHS.stem}\n")
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    java += ["--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow"]
    java += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
    script.write_text(
        "#!/bin/sh\n"
        "export NXF_OFFLINE=true NXF_PLUGINS_DEFAULT=false NXF_DISABLE_CHECK_LATEST=true\n"
        f'exec {shlex.join(java)} -cp "$(dirname "$0")/jars/*:$(dirname "$0")/own" nextflow.cli.Launcher "$@"\n'
    )
    script.chmod(0o755)


if __name__ == "__main__":
    print(launcher())
