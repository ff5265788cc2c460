# The model of Nova by raw offsets: the program needs its symbols, and no debug info.
version: 1

types:
  - name: task
    size: 16
    fields:
      - {name: future, type: ptr, offset: 0}
  - name: park
    size: 24
    fields:
      - {name: id, type: i64, offset: 0}
      - {name: deadline, type: i64, offset: 8}
      - {name: joined, type: i64, offset: 16}

# A vector is its items, capacity, length and head. Tasks are shown with ids from 1.
roots:
  - array: (task *)ptr(&NOVA_TASKS)
    count: u64(&NOVA_TASKS + 16)
    where: future
    id: index + 1
    running_if: index == i64(&NOVA_CURRENT)
  - ring: (i64 *)ptr(&NOVA_QUEUE)
    capacity: u64(&NOVA_QUEUE + 8)
    count: u64(&NOVA_QUEUE + 16)
    head: u64(&NOVA_QUEUE + 24)
    item: (task *)ptr(&NOVA_TASKS) + this
    queue: QUEUE
  - array: (park *)ptr(&NOVA_PARKED)
    count: u64(&NOVA_PARKED + 16)
    item: (task *)ptr(&NOVA_TASKS) + id
    wait:
      - {task_id: joined + 1, where: joined >= 0}
      - {timer: deadline, where: deadline >= 0, unit: ns, clock: monotonic}

task:
  start: future

frames:
  - key: ptr(this)
    at: ptr(this + 8)
    state: u64(this)
    states:
      - {value: 0, kind: start}
    coroutines:
      - {key: nova_poll_sleep, function: sleep, library: true}
      - {key: nova_poll_join, function: join, library: true}
      - {key: nova_poll_yield, function: yield_now, library: true}
      - {key: nova_poll_timeout, function: timeout, library: true, awaits: ptr(this + 24)}
      - key: poll_fetch
        function: fetch
        file: jobs.nova
        locals: [{name: key, value: i64(this + 16)}]
        states: [{value: 1, line: 4, awaits: ptr(this + 32)}]
      - key: poll_load
        function: load
        file: jobs.nova
        locals: [{name: key, value: i64(this + 16)}]
        states: [{value: 1, line: 9, awaits: ptr(this + 32)}]
      - key: poll_guard
        function: guard
        file: jobs.nova
        states: [{value: 1, line: 13, awaits: ptr(this + 32)}]
      - key: poll_follow
        function: follow
        file: jobs.nova
        locals: [{name: other, value: i64(this + 16)}]
        states:
          - {value: 1, line: 17, awaits: ptr(this + 24)}
          - {value: 2, line: 18, awaits: ptr(this + 24)}
