# The frames of fetch.c: one coroutine awaits another, whose frame is embedded in its own.
version: 1
file: fetch.c
coroutines:
  - name: fetch
    line: 29
    size: 16
    resume: fetch_resume
    state: {offset: 0, size: 4}
    fields:
      - {name: key, type: int, offset: 4}
    states:
      - {name: created, value: 0, kind: start, line: 29}
      - name: connecting
        value: 1
        kind: await
        line: 33
        awaited: connect
        fields:
          - {name: host, type: const char *, offset: 8}
      - name: finished
        value: -1
        kind: done
        fields:
          - {name: result, type: int, offset: 8}

  - name: serve
    line: 41
    size: 24
    resume: serve_resume
    state: {offset: 0, size: 4}
    states:
      - {name: created, value: 0, kind: start, line: 41}
      - name: fetching
        value: 1
        kind: await
        line: 46
        fields:
          - {name: total, type: int, offset: 4}
          - {name: child, type: fetch_frame, offset: 8, role: awaits, artificial: true}
      - {name: finished, value: -1, kind: done}
