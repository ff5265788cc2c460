/// The kernel side: one program for every site, whose cookie says what has happened there, and one
/// for samples.
#include "call_events.bpf.h"
#include "cpu_samples.bpf.h"

#include <linux/bpf_perf_event.h>

char licence[] SEC("license") = "Dual MIT/GPL";

int on_site(struct pt_regs *registers);
int on_sample(struct bpf_perf_event_data *event);

SEC("uprobe")
int on_site(struct pt_regs *registers)
{
    // The trap costs as much while the probes are going on or coming off.
    __sync_fetch_and_add(&counts.hits, 1);
    if (!attachment)
        return 0;
    uint64_t cookie = bpf_get_attach_cookie(registers);
    uint8_t role = cookie;
    if (!has_hooks) {
        follow_call(role, registers->rdi, registers->rsp, cookie >> ASCOPE_PROBE_ROLE_BITS);
        return 0;
    }
    if (streams)
        stream(role, registers->rdi, registers->rsi);
    if (keeps_accounts())
        account_for_hook(role, registers->rdi, registers->rsi, registers->rdx);
    return 0;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *event)
{
    take_sample(event->sample_period, (int64_t)event->regs.rip < 0);
    return 0;
}
