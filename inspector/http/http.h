/// The module that speaks HTTP. `serve` loads it, so that no other command loads its libraries.
#ifndef INSPECTOR_HTTP_HTTP_H
#define INSPECTOR_HTTP_HTTP_H

#include <stddef.h>

/// A GET or a HEAD. The module refuses any other.
struct http_request {
    const char *path;
    const char *host;  ///< the header, or NULL
    const char *debug; ///< the parameter of that name, or NULL
};

enum http_status {
    HTTP_OK = 200,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_UNAVAILABLE = 503,
};

#define HTTP_PLAIN_TEXT "text/plain; charset=utf-8"

struct http_reply {
    enum http_status status;
    const char *type;
    const char *body; ///< it is copied before the next request
    size_t size;
};

struct http_handler {
    /// Called on the server's thread, for one request at a time.
    struct http_reply (*answer)(void *context, const struct http_request *request);
    void *context;
};

struct http_operations {
    /// Takes over a socket that listens, and starts a thread. Returns the server, or NULL.
    void *(*start)(int listener, struct http_handler *handler);
    /// Waits for the request at hand.
    void (*stop)(void *server);
};

extern const struct http_operations ascope_http_operations;

#endif
