#include "session.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct session {
    const struct terminal *terminal;
    struct ascope_browser *browser;
    struct feed *feed;
    sigset_t usual_mask; ///< the handled signals are let in only while it waits
    struct ascope_error *failure;
    bool lacks_memory;
};

static volatile sig_atomic_t ending_signal, must_suspend;

static void note_signal(int number)
{
    if (number == SIGTSTP)
        must_suspend = true;
    else if (number != SIGWINCH)
        ending_signal = number;
}

/// ncurses leaves alone the signals that have a handler already.
static void catch_signals(sigset_t *usual_mask)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        sigaddset(&handled, numbers[i]);
        signal(numbers[i], note_signal);
    }
    pthread_sigmask(SIG_BLOCK, &handled, usual_mask);
    // Past a limit on the size of files, a save is to fail, and not to end the program.
    signal(SIGXFSZ, SIG_IGN);
}

static void obey_signal(const struct session *session, int number)
{
    sigset_t mask;
    signal(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_SETMASK, &session->usual_mask, &mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    signal(number, note_signal);
}

static void suspend(const struct session *session)
{
    must_suspend = false;
    session->terminal->release();
    feed_hold(session->feed);
    obey_signal(session, SIGTSTP);
    feed_release(session->feed);
}

/// Takes all that is waiting before the next drawing, so that a held key never lags. False to quit.
static bool take_keys(const struct session *session)
{
    for (struct ascope_input input; session->terminal->read(&input);) {
        enum ascope_demand demand = ascope_browser_press(session->browser, input);
        if (demand == ASCOPE_DEMAND_QUIT)
            return false;
        if (demand == ASCOPE_DEMAND_CAPTURE)
            feed_hurry(session->feed, session->browser);
        if (demand == ASCOPE_DEMAND_SAVE) {
            ascope_browser_say(session->browser, false, "Saving…");
            feed_save(session->feed);
        }
    }
    return true;
}

static void run_loop(struct session *session)
{
    while (!ending_signal && !(session->failure = feed_deliver(session->feed, session->browser))) {
        int width, height;
        session->terminal->measure(&width, &height);
        const struct ascope_screen *screen = ascope_browser_draw(session->browser, width, height);
        session->lacks_memory = !screen;
        if (!screen)
            return;
        session->terminal->draw(screen);
        struct pollfd sources[1 + FEED_DESCRIPTORS] = {{STDIN_FILENO, POLLIN}};
        feed_list_descriptors(session->feed, sources + 1);
        ppoll(sources, 1 + FEED_DESCRIPTORS, NULL, &session->usual_mask);
        if (sources[0].revents & ~POLLIN || !take_keys(session))
            return;
        if (must_suspend)
            suspend(session);
    }
}

int run_session(const struct command_host *host, const struct terminal *terminal,
                const struct feed_options *options, struct ascope_browser *browser)
{
    struct session session = {terminal, browser};
    catch_signals(&session.usual_mask);
    if (!terminal->open(host->colour)) {
        command_refuse(host, "set TERM, for example to xterm, or use `awaitscope dump`",
                       "top cannot draw on a terminal of the type \"%s\"",
                       getenv("TERM") ? getenv("TERM") : "");
        return EXIT_CANNOT;
    }
    session.feed = feed_start(options);
    int obstacle = session.feed ? 0 : errno;
    if (session.feed)
        run_loop(&session);
    terminal->close();
    int status = session.failure ? command_fail(host, session.failure) : EXIT_SUCCESS;
    if (obstacle || session.lacks_memory) {
        command_refuse(host, NULL, "top cannot go on: %s", strerror(obstacle ? obstacle : ENOMEM));
        status = EXIT_CANNOT;
    }
    bool has_stopped = !session.feed || feed_stop(session.feed);
    if (ending_signal)
        obey_signal(&session, ending_signal);
    // The capture still uses the options, and what exit() would tear down.
    if (!has_stopped)
        _exit(status);
    return status;
}
