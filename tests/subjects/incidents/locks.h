// Locks of the usual designs. None knows its owner, and none has a name that a library uses.
#pragma once

#include "incidents/event_loop.h"

#include <atomic>
#include <list>
#include <mutex>

/// Calls `Leave` on its object, unless it has been moved from or has let go.
template <class Object, void (Object::*Leave)()>
class Pass
{
public:
    explicit Pass(Object &object) : issuer(&object) {}
    Pass(Pass &&other) noexcept : issuer(std::exchange(other.issuer, nullptr)) {}
    ~Pass() { let_go(); }

    void let_go()
    {
        if (issuer)
            (std::exchange(issuer, nullptr)->*Leave)();
    }

private:
    Object *issuer;
};

/// Queues handles in a `Queue`, and hands over through the run queue.
template <class Queue>
struct Turnstile {
    bool is_taken = false;
    Queue line;

    void leave()
    {
        if (line.empty()) {
            is_taken = false;
            return;
        }
        std::coroutine_handle<> next = line.front();
        line.erase(line.begin());
        loop::post(next);
    }

    using Ticket = Pass<Turnstile, &Turnstile::leave>;

    struct Entry {
        Turnstile &turnstile;

        bool await_ready() { return !std::exchange(turnstile.is_taken, true); }
        void await_suspend(std::coroutine_handle<> handle) { turnstile.line.push_back(handle); }
        Ticket await_resume() { return Ticket(turnstile); }
    };

    Entry enter() { return {*this}; }
};

/// Links its awaiters, which unlink themselves if they are destroyed, and resumes the next at once.
struct Baton {
    struct Entry;

    std::mutex inner;
    bool is_taken = false;
    Entry *first = nullptr;

    struct Ticket {
        Baton &baton;
        bool is_valid = true;

        explicit Ticket(Baton &object) : baton(object) {}
        Ticket(Ticket &&other) : baton(other.baton), is_valid(std::exchange(other.is_valid, false))
        {
        }
        ~Ticket() { let_go(); }

        void let_go()
        {
            if (std::exchange(is_valid, false))
                baton.leave();
        }
    };

    struct Entry {
        Baton &baton;
        Entry *next = nullptr;
        std::coroutine_handle<> sleeper;

        ~Entry()
        {
            for (Entry **link = &baton.first; sleeper && *link; link = &(*link)->next)
                if (*link == this) {
                    *link = next;
                    break;
                }
        }

        bool await_ready() { return false; }
        bool await_suspend(std::coroutine_handle<> handle)
        {
            std::lock_guard guard(baton.inner);
            if (!std::exchange(baton.is_taken, true))
                return false;
            sleeper = handle;
            Entry **link = &baton.first;
            while (*link)
                link = &(*link)->next;
            *link = this;
            return true;
        }
        Ticket await_resume() { return Ticket(baton); }
    };

    Entry enter() { return {*this}; }

    NOINLINE void leave()
    {
        std::unique_lock guard(inner);
        Entry *next = first;
        is_taken = next;
        if (!next)
            return;
        first = next->next;
        guard.unlock();
        std::exchange(next->sleeper, nullptr).resume();
    }
};

/// Shared or exclusive, in the order of arrival.
struct Library {
    int readers = 0;
    bool has_writer = false;
    std::deque<std::pair<std::coroutine_handle<>, bool>> line;

    bool admits(bool writes) const { return !has_writer && (!writes || !readers); }
    void admit(bool writes) { writes ? has_writer = true : ++readers; }

    void admit_next()
    {
        while (!line.empty() && admits(line.front().second)) {
            admit(line.front().second);
            loop::post(line.front().first);
            line.pop_front();
        }
    }
    void stop_reading()
    {
        readers--;
        admit_next();
    }
    void stop_writing()
    {
        has_writer = false;
        admit_next();
    }

    template <bool Writes, class Ticket>
    struct Entry {
        Library &library;

        bool await_ready()
        {
            bool is_free = library.line.empty() && library.admits(Writes);
            if (is_free)
                library.admit(Writes);
            return is_free;
        }
        void await_suspend(std::coroutine_handle<> handle)
        {
            library.line.push_back({handle, Writes});
        }
        Ticket await_resume() { return Ticket(library); }
    };

    Entry<false, Pass<Library, &Library::stop_reading>> read() { return {*this}; }
    Entry<true, Pass<Library, &Library::stop_writing>> write() { return {*this}; }
};

/// Counts permits. Its awaiter returns nothing, and the caller makes the guard.
struct Pool {
    std::atomic<long> spare;
    std::list<std::coroutine_handle<>> line;

    void give_back()
    {
        if (line.empty()) {
            spare++;
            return;
        }
        loop::post(line.front());
        line.pop_front();
    }

    using Loan = Pass<Pool, &Pool::give_back>;

    bool await_ready() { return spare > 0 && spare--; }
    void await_suspend(std::coroutine_handle<> handle) { line.push_back(handle); }
    void await_resume() {}
};

/// Can be closed, which waits until all who are inside have left.
struct Hall {
    unsigned inside = 0;
    std::coroutine_handle<> janitor;

    void leave()
    {
        if (!--inside && janitor)
            loop::post(std::exchange(janitor, nullptr));
    }

    Pass<Hall, &Hall::leave> enter()
    {
        inside++;
        return Pass<Hall, &Hall::leave>(*this);
    }

    struct Closing {
        Hall &hall;

        bool await_ready() { return !hall.inside; }
        void await_suspend(std::coroutine_handle<> handle) { hall.janitor = handle; }
        void await_resume() {}
    };

    Closing close() { return {*this}; }
};
