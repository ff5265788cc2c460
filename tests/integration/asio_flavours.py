"""The releases of Asio that subjects are built with."""

from dataclasses import dataclass
from pathlib import Path

from toolchains import CONDA_ENVIRONMENTS, require_file

SYSTEM_HEADERS = Path("/usr/include")
NEWEST_HEADERS = CONDA_ENVIRONMENTS / "asio" / "include"


@dataclass(frozen=True)
class Flavour:
    name: str
    headers: Path
    is_boost: bool

    def __str__(self) -> str:
        return self.name

    def flags(self) -> list[str]:
        require_file(self.headers / ("boost/asio.hpp" if self.is_boost else "asio.hpp"))
        flags = ["-DUSE_BOOST_ASIO"] if self.is_boost else []
        if self.headers != SYSTEM_HEADERS:
            flags += ["-isystem", str(self.headers)]
        return flags


STANDALONE = Flavour("asio", SYSTEM_HEADERS, is_boost=False)
BOOST = Flavour("boost", SYSTEM_HEADERS, is_boost=True)
NEWEST_STANDALONE = Flavour("asio_newest", NEWEST_HEADERS, is_boost=False)
NEWEST_BOOST = Flavour("boost_newest", NEWEST_HEADERS, is_boost=True)
