# Each way in which a frame can lead to another, for a language with a garbage collector.
version: 1
file: crawler.lang
types:
  # A pointer to an object whose descriptor lies 8 bytes before it, in the collector's header.
  - name: any_object
    kind: keyed
    size: 0
    fields:
      - {name: descriptor, type: void *, offset: -8, role: key}
      - {name: object, type: frame_start, offset: 0, role: frame}

  # A fat pointer: the poll function says what the frame is.
  - name: future
    kind: keyed
    size: 16
    fields:
      - {name: poll, type: poll_function *, offset: 0, role: key}
      - {name: frame, type: void *, offset: 8, role: frame}
  - {name: poll_function, kind: function, returns: bool, parameters: [void *]}

  - name: futures
    kind: slice
    size: 24
    fields:
      - {name: items, type: future *, offset: 0, role: items}
      - {name: length, type: usize, offset: 8, role: count}
      - {name: capacity, type: usize, offset: 16}

  - name: worker
    kind: list
    size: 16
    fields:
      - {name: next, type: worker *, offset: 0, role: next}
      - {name: task, type: any_object *, offset: 8, role: item}

  # An operation of the runtime, which is looked through.
  - name: timeout
    kind: struct
    size: 24
    fields:
      - {name: deadline, type: u64, offset: 0}
      - {name: inner, type: future, offset: 8, role: awaits}

coroutines:
  - name: crawler.pages
    type: pages_frame
    line: 3
    size: 16
    keys: [pages_descriptor]
    state: {offset: 0, size: 4}
    fields:
      - {name: consumer, type: crawl_frame *, offset: 8, role: parent, artificial: true}
    states:
      - {value: 0, kind: start, line: 3}
      - value: 1
        kind: yield
        line: 5
        fields:
          - {name: number, type: i32, offset: 4}
      - {value: 2, kind: done}

  - name: crawler.crawl
    type: crawl_frame
    line: 9
    size: 48
    resume: crawl_poll
    keys: [crawl_descriptor, crawl_vtable+16]
    state: {offset: 0, size: 4}
    fields:
      - {name: pages, type: pages_frame *, offset: 8, role: owns}
    states:
      - {value: 0, kind: start, line: 9}
      - value: 1
        kind: await
        line: 12
        awaited: timeout
        fields:
          - {name: login, type: timeout, offset: 16, role: awaits}
      - value: 2
        kind: await
        line: 15
        awaited: select
        fields:
          - {name: mirrors, type: "future[2]", offset: 16, role: awaits}
      - value: 3
        kind: await
        line: 18
        awaited: join_all
        fields:
          - {name: downloads, type: futures, offset: 16, role: awaits}
      - value: 4
        kind: await
        line: 21
        fields:
          - {name: workers, type: worker *, offset: 16, role: awaits}
      - {value: 5, kind: done}
