# The model of CPC, with either way of returning values.
version: 1

roots:
  - object: cpc_scheduler.current
    state: running
  - list: cpc_scheduler.ready.head
    next: next
    queue: ready
  - heap: cpc_scheduler.sleeping.heap
    count: cpc_scheduler.sleeping.length
    item: continuation
    wait: {timer: time, unit: ms, clock: monotonic}
  - array: cpc_scheduler.fd_queues
    as: waiters
    each: {list: head, next: next}
    wait: {readable: waiters - cpc_scheduler.fd_queues}
  # Condition variables are on no list, so a program's own are named.
  - list: stock_arrived.head
    next: next
    wait: {event: stock_arrived}

task:
  packed: {base: c, length: length, align: 16}

frames:
  - type_from: cpc_arguments
