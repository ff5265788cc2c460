// A small HTTP server in async C, with a deadlock that can be switched on.
//
//     awaitscope-cc -O2 -g shop.c -o shop
//     ./shop              serves /buy, /restock and /stock on a free port of 127.0.0.1
//     ./shop --deadlock   restocks with its locks in the wrong order, and sends itself customers
#include <arpa/inet.h>
#include <awaitscope/async.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CUSTOMERS = 20, PATIENCE_MS = 5000, RETRY_MS = 20 };

#define GUARD __attribute__((cleanup(ascope_release))) struct ascope_guard
#define SOCKET __attribute__((cleanup(close_socket))) int

static struct ascope_mutex stock_lock, ledger_lock;
static int stock = 100, ledger_entries;
static bool has_deadlock;

// These stage the deadlock, so that it does not depend on luck.
static struct ascope_event restock_began, restock_is_stuck;
static struct ascope_semaphore arrivals;

static void close_socket(const int *descriptor)
{
    if (*descriptor >= 0)
        ascope_close(*descriptor);
}

static async void post_to_ledger(void)
{
    GUARD ledger = {0};
    await(ascope_mutex_guard(&ledger_lock, &ledger));
    ledger_entries++;
}

static async int buy(int quantity)
{
    GUARD shelf = {0};
    await(ascope_mutex_guard(&stock_lock, &shelf));
    await(post_to_ledger());
    stock -= quantity < stock ? quantity : stock;
    return stock;
}

static async int restock(int quantity)
{
    GUARD shelf = {0};
    await(ascope_mutex_guard(&stock_lock, &shelf));
    await(post_to_ledger());
    return stock += quantity;
}

// The bug: this takes the ledger before the stock, and buy() takes them the other way round.
static async int restock_in_a_hurry(int quantity)
{
    GUARD ledger = {0};
    await(ascope_mutex_guard(&ledger_lock, &ledger));
    ledger_entries++;

    ascope_event_set(&restock_began);
    await(ascope_semaphore_acquire(&arrivals, CUSTOMERS, NULL));
    ascope_event_set(&restock_is_stuck);

    GUARD shelf = {0};
    await(ascope_mutex_guard(&stock_lock, &shelf));
    return stock += quantity;
}

// Yields each line that arrives. It is valid until the next is asked for.
static async generator(char *) lines_from(int client)
{
    char buffer[1024];
    size_t used = 0;
    while (used < sizeof buffer) {
        ssize_t size = await(ascope_read(client, buffer + used, sizeof buffer - used));
        if (size <= 0)
            return;
        used += (size_t)size;
        for (char *end; (end = memchr(buffer, '\n', used)) != NULL;) {
            *end = '\0';
            yield(buffer);
            used -= (size_t)(end + 1 - buffer);
            memmove(buffer, end + 1, used);
        }
    }
}

static async bool read_request(int client, char path[static 64])
{
    char *line = NULL;
    for_each_yield (line, lines_from(client)) {
        if (!*path && sscanf(line, "GET %63s", path) != 1)
            return false;
        if (!line[strspn(line, "\r")])
            return true;
    }
    return false;
}

static async void serve_client(int accepted)
{
    SOCKET client = accepted;
    char path[64] = "";
    bool is_valid = false;
    if (await(ascope_timeout_ms(PATIENCE_MS, read_request(client, path), &is_valid)) || !is_valid)
        return;
    ascope_set_context("path", path);

    char reply[128] = "HTTP/1.0 404 Not Found\r\n\r\n";
    int left = -1;
    if (strcmp(path, "/buy") == 0) {
        ascope_semaphore_post(&arrivals, 1);
        left = await(buy(1));
    } else if (strcmp(path, "/restock") == 0) {
        left = has_deadlock ? await(restock_in_a_hurry(10)) : await(restock(10));
    } else if (strcmp(path, "/stock") == 0) {
        left = stock;
    }
    if (left >= 0)
        snprintf(reply, sizeof reply, "HTTP/1.0 200 OK\r\n\r\n%d in stock\n", left);
    await(ascope_write_all(client, reply, strlen(reply)));
}

static async void visit(struct sockaddr_in address, const char *request)
{
    SOCKET server = socket(AF_INET, SOCK_STREAM, 0);
    if (await(ascope_connect(server, (struct sockaddr *)&address, sizeof address)) == 0 &&
        await(ascope_write_all(server, request, strlen(request))) > 0)
        await(ascope_readable(server));
}

static async void open_shop(struct sockaddr_in address)
{
    if (has_deadlock) {
        spawn(visit(address, "GET /restock HTTP/1.0\r\n\r\n"));
        await(ascope_event_wait(&restock_began));
        for (int i = 0; i < CUSTOMERS; i++)
            spawn(visit(address, "GET /buy HTTP/1.0\r\n\r\n"));
        await(ascope_event_wait(&restock_is_stuck));
    }
    printf("shop (pid %d) is at http://127.0.0.1:%d/stock\n", getpid(), ntohs(address.sin_port));
    fflush(stdout);
}

static async int accept_clients(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    SOCKET listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        return errno;

    spawn(open_shop(address));
    for (;;) {
        int client = await(ascope_accept(listener));
        if (client >= 0)
            spawn(serve_client(client));
        else if (client == -EMFILE || client == -ENFILE)
            await(ascope_sleep_ms(RETRY_MS));
        else if (client != -ECONNABORTED)
            return -client;
    }
}

int main(int count, char **arguments)
{
    has_deadlock = count == 2 && strcmp(arguments[1], "--deadlock") == 0;
    if (count > 1 && !has_deadlock) {
        fputs("usage: shop [--deadlock]\n", stderr);
        return 2;
    }
    fprintf(stderr, "shop: %s\n", strerror(block_on(accept_clients())));
    return 1;
}
