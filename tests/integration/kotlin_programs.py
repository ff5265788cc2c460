"""The Kotlin subjects, which are compiled in one call, and heap dumps of them."""

import fcntl
import functools
import hashlib
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from subject_process import PATIENCE_SECONDS, Subject
from toolchains import BUILT_SUBJECTS, CONDA_ENVIRONMENTS, SUBJECTS, require_file

SOURCES = sorted((SUBJECTS / "kotlin").glob("*.kt"))
# The variables name other versions to test with.
KOTLIN = Path(os.environ.get("KOTLIN_HOME") or CONDA_ENVIRONMENTS / "kotlin/libexec/kotlin")
JDK = Path(os.environ.get("SUBJECT_JDK") or CONDA_ENVIRONMENTS / "kotlin/lib/jvm")
COROUTINES = Path(
    os.environ.get("COROUTINES_JAR") or KOTLIN / "lib/kotlinx-coroutines-core-jvm.jar"
)
LIBRARIES = (KOTLIN / "lib/kotlin-stdlib.jar", COROUTINES)
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


@functools.cache
def compiled_jar() -> Path:
    compiler = require_file(KOTLIN / "bin/kotlinc")
    key = hashlib.sha256()
    for file in (*SOURCES, *LIBRARIES):
        key.update(file.read_bytes())
    jar = BUILT_SUBJECTS / f"kotlin-{key.hexdigest()[:12]}" / "shop.jar"
    jar.parent.mkdir(parents=True, exist_ok=True)
    with jar.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jar.exists():
            partial = jar.with_name("partial.jar")
            flags = [*(f"-J{flag}" for flag in QUICK_START), "-nowarn", "-cp", str(COROUTINES)]
            environment = {**os.environ, "JAVA_HOME": str(JDK)}
            subprocess.run([compiler, *flags, *SOURCES, "-d", partial], check=True, env=environment)
            partial.rename(jar)
    return jar


@functools.cache
def marked_lines() -> dict[str, tuple[str, int]]:
    return {
        found[1]: (source.name, number)
        for source in SOURCES
        for number, line in enumerate(source.read_text().splitlines(), start=1)
        if (found := re.search(r"// @(\S+)$", line))
    }


def probe_options(output: Path) -> tuple[str, ...]:
    """With these, a subject has DebugProbes write a dump to `output` whenever it is asked."""
    return (
        f"-javaagent:{COROUTINES}",
        "-Dkotlinx.coroutines.debug.enable.creation.stack.trace=false",
        f"-Dprobes={output}",
    )


@contextmanager
def running_scene(
    directory: Path,
    *arguments: str,
    options: Sequence[str] = QUICK_START,
    classes: Path | None = None,
    main: str = "shop.StageKt",
) -> Iterator[Subject]:
    class_path = ":".join(map(str, [classes or compiled_jar(), *LIBRARIES]))
    java = require_file(JDK / "bin/java")
    with Subject(java, *options, "-cp", class_path, main, *arguments, directory=directory) as jvm:
        yield jvm.wait_until_ready()


def heap_dump(jvm: Subject, name: str, *options: str) -> Path:
    path = jvm.directory / name
    jcmd = [str(JDK / "bin/jcmd"), *(f"-J{flag}" for flag in QUICK_START), str(jvm.pid)]
    subprocess.run(
        [*jcmd, "GC.heap_dump", *options, str(path)],
        check=True,
        stdout=subprocess.DEVNULL,
        timeout=PATIENCE_SECONDS,
    )
    return path
