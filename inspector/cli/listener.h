/// The socket that `serve` listens on, and the names that it answers to.
#ifndef INSPECTOR_CLI_LISTENER_H
#define INSPECTOR_CLI_LISTENER_H

#include "commands.h"

#include <netdb.h>

struct listener {
    int socket;
    bool is_loopback;
    char name[NI_MAXHOST];                     ///< as it was given
    char address[NI_MAXHOST + NI_MAXSERV + 4]; ///< in numbers, as a URL has it
};

/// `address` is "PORT" for loopback, "HOST:PORT" or "[IPV6]:PORT". Tells the host why it fails.
bool listener_open(struct listener *listener, const struct command_host *host, const char *address);

/// A web page can reach loopback through a name of its own that it points there. So a listener on
/// loopback answers only to names that are known to mean this machine. `header` may be NULL.
bool listener_answers_to(const struct listener *listener, const char *header);

#endif
