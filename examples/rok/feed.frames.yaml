version: 1
file: feed.rok
types:
  # A reference to any frame: the word before it is the last of the collector's header.
  - name: any_frame
    kind: keyed
    size: 4
    fields:
      - {name: type, type: void *, offset: -8, role: key}
      - {name: frame, type: frame_start, offset: 0, role: frame}
coroutines:
  - name: count
    line: 3
    size: 24
    keys: [count_type]
    state: {offset: 0, size: 4}
    fields:
      - {name: limit, type: i64, offset: 8}
    states:
      - {value: 0, kind: start, line: 3}
      - value: 1
        kind: yield
        line: 5
        fields:
          - {name: i, type: i64, offset: 16}
      - {value: -1, kind: done}
  - name: ticks
    line: 9
    size: 48
    keys: [ticks_type]
    state: {offset: 0, size: 4}
    fields:
      - {name: period, type: i64, offset: 16}
    states:
      - {value: 0, kind: start, line: 9}
      - value: 1
        kind: await
        line: 11
        fields:
          - {name: tick, type: i64, offset: 24}
          - {name: source, type: any_frame *, offset: 40, role: owns}
      - value: 2
        kind: yield
        line: 12
        fields:
          - {name: source, type: any_frame *, offset: 40, role: owns}
      - {value: -1, kind: done}
  - name: total
    line: 16
    size: 40
    keys: [total_type]
    state: {offset: 0, size: 4}
    states:
      - {value: 0, kind: start, line: 16}
      - value: 1
        kind: await
        line: 18
        fields:
          - {name: sum, type: i64, offset: 24}
          - {name: stream, type: any_frame *, offset: 32, role: awaits}
      - {value: -1, kind: done}
  - name: report
    line: 22
    size: 16
    keys: [report_type]
    state: {offset: 0, size: 4}
    states:
      - {value: 0, kind: start, line: 22}
      - {value: 1, kind: await, line: 23}
      - {value: -1, kind: done}
  - name: listen
    line: 27
    size: 4
    keys: [listen_type]
    state: {offset: 0, size: 4}
    states:
      - {value: 0, kind: start, line: 27}
      - {value: 1, kind: await, line: 28}
      - {value: 2, kind: await, line: 29}
      - {value: -1, kind: done}
  - name: linger
    line: 32
    size: 8
    keys: [linger_type]
    state: {offset: 0, size: 4}
    fields:
      - {name: waits, type: bool, offset: 4}
    states:
      - {value: 0, kind: start, line: 32}
      - {value: 1, kind: await, line: 33}
      - {value: -1, kind: done}
