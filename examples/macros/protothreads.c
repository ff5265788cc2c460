/// Protothreads on an intrusive list. Two of them take two locks in opposite orders.
#include "../announce.h"
#include "protothread.h"

#include <stdbool.h>
#include <stddef.h>

struct link {
    struct link *next;
};

struct lock {
    struct job *owner;
};

struct transfer {
    struct pt pt;
    struct lock *wanted;
};

struct job {
    struct pt pt;
    int amount;
    const char *name;
    struct lock *first, *second;
    struct transfer transfer;
    struct link link;
};

struct link jobs = {&jobs};
struct lock stock, ledger;
static int round_number;

static bool try_lock(struct lock *lock, struct job *job)
{
    lock->owner = lock->owner ? lock->owner : job;
    return lock->owner == job;
}

static enum pt_status run_transfer(struct transfer *self, struct job *job)
{
    PT_BEGIN(&self->pt);
    PT_WAIT_UNTIL(&self->pt, try_lock(self->wanted, job)); // @run_transfer
    printf("%s %d\n", job->name, job->amount);
    self->wanted->owner = NULL;
    PT_END(&self->pt);
}

static enum pt_status run_job(struct job *self)
{
    PT_BEGIN(&self->pt);
    PT_WAIT_UNTIL(&self->pt, self->amount); // @job-idles
    PT_WAIT_UNTIL(&self->pt, try_lock(self->first, self));
    PT_WAIT_UNTIL(&self->pt, round_number % 2);
    self->transfer.wanted = self->second;
    PT_SPAWN(&self->pt, &self->transfer.pt, run_transfer(&self->transfer, self)); // @run_job
    self->first->owner = NULL;
    PT_END(&self->pt);
}

static void start(struct job *job)
{
    job->link.next = jobs.next;
    jobs.next = &job->link;
}

static void run_rounds(int count)
{
    for (; count--; round_number++) {
        for (struct link *before = &jobs; before->next != &jobs;) {
            if (run_job((struct job *)((char *)before->next - offsetof(struct job, link))))
                before->next = before->next->next;
            else
                before = before->next;
        }
    }
}

int main(void)
{
    static struct job all[] = {{{0}, 10, "opened", &stock, &ledger},
                               {{0}, 20, "restock", &stock, &ledger},
                               {{0}, 30, "settle", &ledger, &stock},
                               {{0}, 0, "spare"}};
    start(&all[0]);
    run_rounds(2);
    for (size_t i = 1; i < sizeof all / sizeof *all; i++)
        start(&all[i]);
    run_rounds(4);
    announce();
    pause();
}
