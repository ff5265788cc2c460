version: 1
file: totals.c

types:
  # A struct ascope_call, which is also how a struct ascope_branch and a timeout start.
  - name: call
    kind: keyed
    size: 24
    fields:
      - {name: type, type: void *, offset: 0, role: key}
      - {name: frame, type: void *, offset: 8, role: frame}

coroutines:
  - name: fetch
    line: 25
    size: 40
    resume: fetch_resume
    state: {offset: 0, size: 4}
    fields:
      - {name: key, type: int, offset: 4}
    states:
      - {value: 0, kind: start}
      - {value: 1, kind: done}
      - {value: 2, kind: await, name: asleep, line: 31, awaited: ascope_sleep}

  - name: total
    line: 64
    size: 56
    keys: [total_type]
    state: {offset: 0, size: 4}
    fields:
      - {name: count, type: int, offset: 4}
    states:
      - {value: 0, kind: start}
      - {value: 1, kind: done}
      - value: 2
        kind: await
        name: recursing
        line: 72
        fields:
          - {name: rest, type: call, offset: 16, role: awaits, artificial: true}
      - value: 3
        kind: await
        name: fetching
        line: 81
        fields:
          - {name: sum, type: int, offset: 8}
          - {name: fetch, type: fetch_frame, offset: 16, role: awaits, artificial: true}

  - name: report
    line: 125
    size: 88
    keys: [report_type]
    state: {offset: 0, size: 4}
    states:
      - {value: 0, kind: start}
      - {value: 1, kind: done}
      - value: 2
        kind: await
        name: waiting
        line: 133
        fields:
          - {name: limit, type: call, offset: 8, role: awaits, artificial: true}
