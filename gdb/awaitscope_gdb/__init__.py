"""awaitscope's gdb extension: a thin layer over the engine, which does all reading of frames."""
