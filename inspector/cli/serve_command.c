/// `awaitscope serve`.
#include "../http/http.h"
#include "listener.h"
#include "own_commands.h"
#include "own_files.h"
#include "reading_options.h"
#include "served_pages.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define SUMMARY "Serve a process's metrics and profiles over HTTP, for Prometheus and pprof"

#define DEFAULT_ADDRESS "127.0.0.1:9740"

enum key { KEY_LISTEN = 256 };

static const struct argp_option option_list[] = {
    {"listen", KEY_LISTEN, "[HOST:]PORT",
     .doc = "Listen there, and not on " DEFAULT_ADDRESS
            ". With no HOST it is loopback, and port 0 is any that is free"},
    {0},
};

struct service {
    const struct command_host *host;
    const char *pid;
    const char *address;
    struct ascope_source_options reading;
    struct listener listener;
    struct served_pages served;
    bool has_failed; ///< the last capture
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct service *service = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &service->reading;
        break;
    case KEY_LISTEN:
        service->address = text;
        break;
    case ARGP_KEY_ARG:
        service->pid = text;
        break;
    case ARGP_KEY_END:
        if (state->arg_num != 1 || !is_process_id(service->pid))
            argp_error(state, "give the id of one running process");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static struct http_reply say(enum http_status status, const char *text)
{
    return (struct http_reply){status, HTTP_PLAIN_TEXT, text, strlen(text)};
}

static struct http_reply give_page(struct service *service, enum page_id id, const char *type)
{
    if (served_pages_are_stale(&service->served)) {
        struct ascope_error *err = served_pages_refresh(&service->served);
        if (err && !service->has_failed)
            service->host->complain(service->host, true, err);
        service->has_failed = err;
        ascope_error_destroy(err);
    }
    const struct page *page = &service->served.pages[id];
    return service->has_failed || !page->bytes
               ? say(HTTP_UNAVAILABLE, "the process could not be read; the server's log says why\n")
               : (struct http_reply){HTTP_OK, type, page->bytes, page->size};
}

static struct http_reply answer(void *context, const struct http_request *request)
{
    struct service *service = context;
    if (!listener_answers_to(&service->listener, request->host))
        return say(HTTP_FORBIDDEN,
                   "on loopback, the Host header must be localhost or a loopback address\n");
    if (!strcmp(request->path, "/metrics"))
        return give_page(service, PAGE_METRICS, "text/plain; version=0.0.4; charset=utf-8");
    if (!strcmp(request->path, "/debug/pprof/goroutine"))
        return request->debug && strcmp(request->debug, "0") != 0
                   ? give_page(service, PAGE_DUMP, HTTP_PLAIN_TEXT)
                   : give_page(service, PAGE_PROFILE, "application/octet-stream");
    return say(strcmp(request->path, "/") ? HTTP_NOT_FOUND : HTTP_OK,
               "/metrics\n/debug/pprof/goroutine\n/debug/pprof/goroutine?debug=1\n");
}

static const struct http_operations *load_http(const struct command_host *host)
{
    const char *cause;
    const struct http_operations *http =
        load_own_module("inspector/http", "http.so", "ascope_http_operations", &cause);
    if (!http)
        command_refuse(host, "install libmicrohttpd, and all of awaitscope", "%s", cause);
    return http;
}

static void warn(void *context, const struct ascope_error *warning)
{
    const struct service *service = context;
    service->host->complain(service->host, true, warning);
}

static void announce(const struct service *service)
{
    const struct command_host *host = service->host;
    fprintf(stderr, "%s: serving process %s on http://%s\n", host->name, service->pid,
            service->listener.address);
    if (!service->listener.is_loopback)
        host->complain(host, true,
                       &(struct ascope_error){
                           ASCOPE_NOT_PERMITTED,
                           "anyone who can reach that address can read the process's stacks",
                           "keep it to a private network"});
}

/// Until the process ends, or a signal says to stop. `process` is a pidfd.
static bool serve_until_end(struct service *service, const struct http_operations *http,
                            int process)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    struct pollfd ends[] = {{process, POLLIN}, {signalfd(-1, &signals, SFD_CLOEXEC), POLLIN}};
    struct http_handler handler = {answer, service};
    void *server = ends[1].fd < 0 ? NULL : http->start(service->listener.socket, &handler);
    if (!server)
        return command_refuse(service->host, NULL, "cannot start the server: %m");
    announce(service);
    while (poll(ends, sizeof ends / sizeof *ends, -1) < 0 && errno == EINTR)
        continue;
    http->stop(server);
    if (ends[0].revents)
        fprintf(stderr, "%s: process %s has ended\n", service->host->name, service->pid);
    return true;
}

static int serve(struct service *service)
{
    const struct command_host *host = service->host;
    struct served_pages *served = &service->served;
    // With a heap for each thread, the holes that one capture leaves are of no use to the next.
    mallopt(M_ARENA_MAX, 1);
    const struct http_operations *http = load_http(host);
    if (!http)
        return EXIT_CANNOT;
    struct ascope_error *err = ascope_source_open(service->pid, &service->reading, &served->source);
    if (err)
        return command_fail(host, err);
    // With this, the server ends before another process can take the id.
    int process = pidfd_open((pid_t)strtol(service->pid, NULL, 10), 0);
    if (process < 0)
        command_refuse(host, "give the id of a process, and not of one of its threads",
                       "cannot follow process %s: %m", service->pid);
    if (process < 0 || !listener_open(&service->listener, host, service->address))
        return EXIT_CANNOT;
    // A process that cannot be read is refused now, and its warnings are told once.
    served->warn = warn;
    served->context = service;
    if ((err = served_pages_refresh(served)))
        return command_fail(host, err);
    served->warn = NULL;
    return serve_until_end(service, http, process) ? EXIT_SUCCESS : EXIT_CANNOT;
}

static int run(const struct command_host *host, int argc, char **argv)
{
    struct service service = {host, .address = DEFAULT_ADDRESS};
    const struct argp_child children[] = {{&reading_parser}, {0}};
    const struct argp parser = {option_list, parse_option, "PID", SUMMARY, children};
    int status = argp_parse(&parser, argc, argv, 0, NULL, &service) ? EXIT_CANNOT : serve(&service);
    served_pages_deinit(&service.served);
    reading_options_deinit(&service.reading);
    return status;
}

const struct own_command serve_command = {"serve", SUMMARY, run};
