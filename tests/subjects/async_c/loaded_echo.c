/// An echo server in async C, which a child process keeps at full load over loopback. For each byte
/// of input it prints the time and how many requests it has served.
#include <arpa/inet.h>
#include <awaitscope/async.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { CONNECTIONS = 64, MESSAGE_BYTES = 64 };

static long served;

static async void echo(int connection)
{
    char message[MESSAGE_BYTES];
    for (ssize_t size; (size = await(ascope_read(connection, message, sizeof message))) > 0;) {
        await(ascope_write_all(connection, message, size));
        __atomic_store_n(&served, served + 1, __ATOMIC_RELAXED);
    }
}

static async void accept_all(int listener)
{
    for (int connection; (connection = await(ascope_accept(listener))) >= 0;)
        spawn(echo(connection));
}

static void keep_asking(struct sockaddr_in address)
{
    char message[MESSAGE_BYTES] = "";
    int connections[CONNECTIONS];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < CONNECTIONS; i++) {
        connections[i] = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(connections[i], (struct sockaddr *)&address, sizeof address) ||
            write(connections[i], message, sizeof message) < 0)
            _exit(1);
    }
    for (int i = 0;; i = (i + 1) % CONNECTIONS)
        if (read(connections[i], message, sizeof message) <= 0 ||
            write(connections[i], message, sizeof message) < 0)
            _exit(0);
}

int main(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, CONNECTIONS) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        return 1;
    if (!fork())
        keep_asking(address);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    spawn_on(ascope_executor_create("server", 1), accept_all(listener));
    for (char byte; puts("READY"), fflush(stdout), read(STDIN_FILENO, &byte, 1) == 1;)
        printf("served %lu %ld\n", ascope_now_ns(), __atomic_load_n(&served, __ATOMIC_RELAXED));
}
