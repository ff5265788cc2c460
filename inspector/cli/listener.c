#include "listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOW_TO_LISTEN "give a port, or an address such as 127.0.0.1:9740 or [::1]:9740"

static bool is_port(const char *text)
{
    return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

/// Copies the host of "HOST:PORT" or "[HOST]:PORT". Returns the port, which is empty if there is
/// none; or NULL if the text has neither form.
static const char *split_address(const char *text, char name[NI_MAXHOST])
{
    bool has_brackets = *text == '[';
    text += has_brackets;
    size_t length = strcspn(text, has_brackets ? "]" : ":");
    if (length >= NI_MAXHOST || (has_brackets && !text[length]))
        return NULL;
    *(char *)mempcpy(name, text, length) = 0;
    const char *rest = text + length + has_brackets;
    return !*rest ? rest : *rest == ':' && is_port(rest + 1) ? rest + 1 : NULL;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    const struct in6_addr *wide = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(wide) ||
           (IN6_IS_ADDR_V4MAPPED(wide) && wide->s6_addr[12] == IN_LOOPBACKNET);
}

static bool listen_at(struct listener *listener, const struct addrinfo *place)
{
    int descriptor = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        return false;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char name[NI_MAXHOST], port[NI_MAXSERV];
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(descriptor, place->ai_addr, place->ai_addrlen) || listen(descriptor, SOMAXCONN) ||
        getsockname(descriptor, (struct sockaddr *)&bound, &size) ||
        getnameinfo((struct sockaddr *)&bound, size, name, sizeof name, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV)) {
        int cause = errno;
        close(descriptor);
        errno = cause;
        return false;
    }
    listener->socket = descriptor;
    listener->is_loopback = is_loopback(place->ai_addr);
    snprintf(listener->address, sizeof listener->address,
             place->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s", name, port);
    return true;
}

bool listener_open(struct listener *listener, const struct command_host *host, const char *address)
{
    *listener = (struct listener){-1};
    const char *port = is_port(address) ? address : split_address(address, listener->name);
    if (!port || !*port)
        return command_refuse(host, HOW_TO_LISTEN, "\"%s\" is not an address to listen on",
                              address);
    // Prometheus takes "localhost" for the IPv4 address first.
    bool is_default = !*listener->name || !strcasecmp(listener->name, "localhost");
    struct addrinfo *places;
    int failure = getaddrinfo(is_default ? "127.0.0.1" : listener->name, port,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (failure)
        return command_refuse(host, HOW_TO_LISTEN, "cannot find the address of \"%s\": %s",
                              listener->name, gai_strerror(failure));
    bool is_open =
        listen_at(listener, places) ||
        command_refuse(host, "choose another with --listen", "cannot listen on %s: %m", address);
    freeaddrinfo(places);
    return is_open;
}

bool listener_answers_to(const struct listener *listener, const char *header)
{
    // Every browser sends the header.
    if (!listener->is_loopback || !header)
        return true;
    char name[NI_MAXHOST];
    if (!split_address(header, name))
        return false;
    if (!strcasecmp(name, "localhost") || (*name && !strcasecmp(name, listener->name)))
        return true;
    struct addrinfo *places;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &places))
        return false;
    bool is_own = is_loopback(places->ai_addr);
    freeaddrinfo(places);
    return is_own;
}
