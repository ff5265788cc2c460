/// The loop that joins a feed, a browser and a terminal.
#ifndef INSPECTOR_TUI_SESSION_H
#define INSPECTOR_TUI_SESSION_H

#include "commands.h"
#include "feed.h"
#include "terminal.h"

/// Returns the exit status. A signal that ends it is raised again once the terminal is restored.
int run_session(const struct command_host *host, const struct terminal *terminal,
                const struct feed_options *options, struct ascope_browser *browser);

#endif
