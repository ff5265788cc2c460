"""What `help` says of the extension's own commands and functions."""

COMMANDS = {
    "task": """Select a task, or say which is selected.
Usage: async task [ID]
ID is from `async list`, or is an expression for a handle or a frame pointer.
Until one is chosen, and after each stop, it is the task that the thread runs.""",
    "bt": """Print a task's async backtrace.
Usage: async bt [full] [EXPR]
EXPR is a task's id, a handle or a frame pointer; the default is the selected task.
With `full`, print each frame's locals too.""",
    "frame": """Select and print an async frame of the selected task.
Usage: async frame [N]""",
    "up": """Select and print the async frame that awaits this one.
Usage: async up [COUNT]""",
    "down": """Select and print the async frame that this one awaits.
Usage: async down [COUNT]""",
    "locals": """Print the parameters and live locals of the selected async frame.
Usage: async locals""",
    "print": """Print an expression over the selected async frame's locals.
Usage: async print [[OPTION]... --] [/FMT] EXPR
The options and formats are those of `print`. EXPR may assign to a local.""",
    "next": """Run to the next line of the selected async frame, over any await.
Usage: async next [COUNT]
It stops in the same task, on whichever thread that resumes. All threads run meanwhile.""",
    "finish": """Run until the selected async frame returns or yields to the one that awaits it.
Usage: async finish
In a task's outermost frame, run until the task ends.""",
    "break": """Set a breakpoint that stops for one task only.
Usage: async break LOCATION [task ID] [if CONDITION]
The default is the selected task. The breakpoint is deleted when the task ends.""",
}

FUNCTIONS = {
    "task": """$task - a pointer to a task's outermost frame.
Usage: $task ([ID])
The default is the selected task.""",
    "task_id": """$task_id - a task's id.
Usage: $task_id ([HANDLE])
The default is the selected task.""",
    "async_local": """$async_local - a local of the selected async frame.
Usage: $async_local ("NAME")""",
    "_in_task": """$_in_task - whether the selected thread is running a task.
Usage: $_in_task (ID)""",
}
