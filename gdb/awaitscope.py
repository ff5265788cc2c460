"""Loads awaitscope into gdb. Name this file in a `source` line of ~/.gdbinit."""

import importlib
import sys

sys.path.insert(0, __file__.rpartition("/")[0] or ".")
try:
    importlib.import_module("awaitscope_gdb.registration")
finally:
    del sys.path[0]
