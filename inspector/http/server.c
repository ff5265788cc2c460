#include "http.h"

#include <microhttpd.h>
#include <stdbool.h>
#include <string.h>

enum { MOST_CONNECTIONS = 512, IDLE_SECONDS = 30 };

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct http_reply reply)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.size, (void *)reply.body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    bool is_queued =
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type) &&
        MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff") &&
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD") &&
        MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return is_queued ? MHD_YES : MHD_NO;
}

static enum MHD_Result take_request(void *context, struct MHD_Connection *connection,
                                    const char *path, const char *method, const char *version,
                                    const char *upload, size_t *upload_size, void **is_begun)
{
    (void)version, (void)upload;
    static const char refusal[] = "only GET and HEAD are served\n";
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return send_reply(connection, (struct http_reply){HTTP_BAD_METHOD, HTTP_PLAIN_TEXT, refusal,
                                                          sizeof refusal - 1});
    // A reply before the whole request has been read would close the connection.
    if (!*is_begun || *upload_size) {
        *is_begun = connection;
        *upload_size = 0;
        return MHD_YES;
    }
    const struct http_handler *handler = context;
    struct http_request request = {
        path, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST),
        MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "debug")};
    return send_reply(connection, handler->answer(handler->context, &request));
}

static void *start(int listener, struct http_handler *handler)
{
    return MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, take_request,
                            handler, MHD_OPTION_LISTEN_SOCKET, listener,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
}

static void stop(void *server)
{
    MHD_stop_daemon(server);
}

__attribute__((visibility("default")))
const struct http_operations ascope_http_operations = {start, stop};
