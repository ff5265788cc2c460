/// This program, split at each call that may suspend, as CPC would split it:
///
///     cps int fetch(int key, int how) { wait in some way; return key * 2; }
///     cps void serve(char *client, int key, int how) { print(client, fetch(key, how)); }
///     cps void session(char *client, int key, int how) { serve(client, key, how); print("done"); }
#include "../announce.h"
#include "cpc.h"

#include <stdlib.h>

#define ARGUMENTS(function)                                                                        \
    struct function##_arglist *cpc_arguments = cpc_dealloc(cont, sizeof *cpc_arguments)

#define PUSH(function, ...)                                                                        \
    (*(struct function##_arglist *)cpc_alloc(&cont, sizeof(struct function##_arglist)) =           \
         (struct function##_arglist){__VA_ARGS__},                                                 \
     cont = cpc_continuation_push(cont, function))

enum how { BY_YIELD, BY_NAP, BY_SLEEP, BY_INPUT, BY_SIGNAL, BY_BLOCKING };

cpc_condvar stock_arrived;

struct fetch_done_arglist {
    int key;
};

static cpc_continuation *fetch_done(cpc_continuation *cont) // @fetch_done
{
    ARGUMENTS(fetch_done);
    cpc_continuation_patch(cont, sizeof(int), &(int){cpc_arguments->key * 2});
    return cont;
}

struct fetch_arglist {
    int key;
    enum how how;
};

static cpc_continuation *fetch(cpc_continuation *cont)
{
    ARGUMENTS(fetch);
    struct fetch_arglist own = *cpc_arguments;
    if (own.how == BY_BLOCKING) {
        announce();
        pause(); // @fetch
    }
    PUSH(fetch_done, own.key);
    return own.how == BY_YIELD    ? cpc_yield(cont)
           : own.how == BY_INPUT  ? cpc_io_wait(cont, STDIN_FILENO)
           : own.how == BY_SIGNAL ? cpc_wait(cont, &stock_arrived)
                                  : cpc_sleep(cont, own.how == BY_NAP ? 1 : 3600000);
}

#ifdef CPC_ECPC
struct serve_environment {
    int result;
    void *callers_retval;
};
#endif

struct serve_reply_arglist {
    const char *client;
#ifdef CPC_ECPC
    struct serve_environment *environment;
#else
    _Alignas(CPC_ALIGNMENT) int result;
#endif
};

static cpc_continuation *serve_reply(cpc_continuation *cont) // @serve_reply
{
    ARGUMENTS(serve_reply);
#ifdef CPC_ECPC
    int result = cpc_arguments->environment->result;
    cont->retval = cpc_arguments->environment->callers_retval;
    free(cpc_arguments->environment);
#else
    int result = cpc_arguments->result;
#endif
    printf("%s %d\n", cpc_arguments->client, result);
    return cont;
}

struct serve_arglist {
    const char *client;
    int key;
    enum how how;
};

static cpc_continuation *serve(cpc_continuation *cont)
{
    ARGUMENTS(serve);
    struct serve_arglist own = *cpc_arguments;
#ifdef CPC_ECPC
    struct serve_environment *environment = malloc(sizeof *environment);
    if (!environment)
        abort();
    *environment = (struct serve_environment){0, cont->retval};
    cont->retval = &environment->result;
    PUSH(serve_reply, own.client, environment);
#else
    PUSH(serve_reply, own.client);
#endif
    return PUSH(fetch, own.key, own.how);
}

static cpc_continuation *session_end(cpc_continuation *cont) // @session_end
{
    puts("done");
    return cont;
}

struct session_arglist {
    struct serve_arglist request;
};

static cpc_continuation *session(cpc_continuation *cont) // @session
{
    ARGUMENTS(session);
    struct serve_arglist own = cpc_arguments->request;
    cont = cpc_continuation_push(cont, session_end);
    return PUSH(serve, own.client, own.key, own.how);
}

static void spawn_session(const char *client, int key, enum how how)
{
    cpc_continuation *cont = NULL;
    cpc_prim_spawn(PUSH(session, {client, key, how}));
}

/// With any argument, one thread blocks the scheduler, and another is left in the ready queue.
int main(int argc, char **argv __attribute__((unused)))
{
    spawn_session("ada", 20, BY_NAP);
    spawn_session("bo", 21, BY_YIELD);
    cpc_main_loop(NULL);

    spawn_session("cy", 1, BY_SLEEP);
    spawn_session("di", 2, BY_INPUT);
    spawn_session("ed", 3, BY_SIGNAL);
    if (argc > 1) {
        spawn_session("flo", 4, BY_BLOCKING);
        spawn_session("gus", 5, BY_YIELD);
    }
    cpc_main_loop(announce);
}
