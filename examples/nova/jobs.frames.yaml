version: 1
file: jobs.nova
types:
  - name: future
    kind: keyed
    size: 16
    fields:
      - {name: poll_code, type: void *, offset: 0, role: key}
      - {name: state, type: void *, offset: 8, role: frame}
coroutines:
  - name: sleep
    resume: nova_poll_sleep
    library: true
    size: 32
    state: {name: tag, offset: 0, size: 8}
    states:
      - {value: 0, kind: start}
      - {value: 1, kind: await}
  - name: join
    resume: nova_poll_join
    library: true
    size: 32
    state: {name: tag, offset: 0, size: 8}
    states:
      - {value: 0, kind: start}
      - {value: 1, kind: await}
  - name: yield_now
    resume: nova_poll_yield
    library: true
    size: 32
    state: {name: tag, offset: 0, size: 8}
    states:
      - {value: 0, kind: start}
      - {value: 1, kind: await}
  - name: timeout
    resume: nova_poll_timeout
    library: true
    size: 32
    state: {name: tag, offset: 0, size: 8}
    states:
      - {value: 0, kind: start}
      - value: 1
        kind: await
        fields: [{name: child, type: future *, offset: 24, role: awaits}]
  - name: fetch
    resume: poll_fetch
    line: 3
    size: 40
    state: {name: tag, offset: 0, size: 8}
    fields: [{name: key, type: i64, offset: 16}]
    states:
      - {value: 0, kind: start}
      - value: 1
        kind: await
        line: 4
        fields: [{name: child, type: future *, offset: 32, role: awaits}]
  - name: load
    resume: poll_load
    line: 8
    size: 40
    state: {name: tag, offset: 0, size: 8}
    fields: [{name: key, type: i64, offset: 16}]
    states:
      - {value: 0, kind: start}
      - value: 1
        kind: await
        line: 9
        fields: [{name: child, type: future *, offset: 32, role: awaits}]
  - name: guard
    resume: poll_guard
    line: 12
    size: 40
    state: {name: tag, offset: 0, size: 8}
    states:
      - {value: 0, kind: start}
      - value: 1
        kind: await
        line: 13
        fields: [{name: child, type: future *, offset: 32, role: awaits}]
  - name: follow
    resume: poll_follow
    line: 16
    size: 32
    state: {name: tag, offset: 0, size: 8}
    fields: [{name: other, type: i64, offset: 16}]
    states:
      - {value: 0, kind: start}
      - value: 1
        kind: await
        line: 17
        fields: [{name: child, type: future *, offset: 24, role: awaits}]
      - value: 2
        kind: await
        line: 18
        fields: [{name: child, type: future *, offset: 24, role: awaits}]
