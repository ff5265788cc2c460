/// The terminal on the standard streams, as the module terminal.so offers it.
#ifndef INSPECTOR_TUI_TERMINAL_H
#define INSPECTOR_TUI_TERMINAL_H

#include <awaitscope/browser.h>

struct terminal {
    /// False if its type is unknown, or cannot move the cursor.
    bool (*open)(bool has_colour);
    /// Leaves it as it was found. Drawing takes it again.
    void (*release)(void);
    void (*close)(void);
    void (*measure)(int *width, int *height);
    void (*draw)(const struct ascope_screen *screen);
    /// False if no key is waiting.
    bool (*read)(struct ascope_input *input);
};

extern const struct terminal ascope_terminal;

#endif
