"""Classes of the Kotlin subjects, alone and in jars."""

import zipfile
from pathlib import Path

from kotlin_programs import compiled_jar

CLASSES = ["IncidentsKt", "IncidentsKt$post$1", "Teller", "WaitsKt$pipeline$$inlined$map$1$2"]


def write_seeds(folder: Path) -> None:
    with zipfile.ZipFile(compiled_jar()) as jar:
        for name in CLASSES:
            (folder / name).write_bytes(jar.read(f"shop/{name}.class"))
    with zipfile.ZipFile(folder / "inner.jar", "w", zipfile.ZIP_DEFLATED) as jar:
        jar.write(folder / "Teller", "BOOT-INF/classes/shop/Teller.class")
    with zipfile.ZipFile(folder / "outer.jar", "w") as jar:
        jar.write(folder / "inner.jar", "BOOT-INF/lib/inner.jar")
        jar.write(folder / "IncidentsKt$post$1", "shop/Frame.class")
