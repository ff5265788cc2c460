# The frames of links.cpp. A state's line is ten times its value, plus the coroutine's line.
version: 1
file: story.src
types:
  - name: future
    kind: keyed
    size: 16
    fields:
      - {name: key, type: void *, offset: 0, role: key}
      - {name: frame, type: void *, offset: 8, role: frame}
  - name: any_frame
    kind: keyed
    size: 8
    fields:
      - {name: key, type: void *, offset: 0, role: key}
      - {name: frame, type: frame_start, offset: 0, role: frame}
  - name: collected
    kind: keyed
    size: 8
    fields:
      - {name: header, type: void *, offset: -8, role: key}
      - {name: frame, type: frame_start, offset: 0, role: frame}
  - name: futures
    kind: slice
    size: 16
    fields:
      - {name: count, type: uint32_t, offset: 0, role: count}
      - {name: items, type: future *, offset: 8, role: items}
  - name: node
    kind: list
    size: 16
    fields:
      - {name: next, type: node *, offset: 0, role: next}
      - {name: item, type: leaf_frame *, offset: 8, role: item}
  - name: race
    kind: struct
    size: 16
    fields:
      - {name: left, type: leaf_frame *, offset: 0, role: awaits}
      - {name: right, type: leaf_frame *, offset: 8, role: awaits}
coroutines:
  - name: leaf
    line: 100
    size: 16
    keys: [leaf_key]
    state: {offset: 8, size: 1}
    fields:
      - {name: number, type: int, offset: 12}
    states:
      - {value: 0, kind: start, line: 100}
      - value: 1
        kind: await
        line: 110
        awaited: a letter
        fields:
          - {name: level, type: int, offset: 9, bit: 2, bits: 4}
          - {name: scratch, type: char, offset: 10, artificial: true}
      - {value: 2, kind: yield, line: 120}
      - {value: -1, kind: done}
  - name: tale::middle
    line: 200
    size: 32
    keys: [middle_key]
    state: {offset: 8, size: 4}
    states:
      - {value: 1, kind: await, line: 210, fields: [{name: a, type: leaf_frame, offset: 16, role: awaits}]}
      - {value: 2, kind: await, line: 220, fields: [{name: a, type: leaf_frame *, offset: 16, role: awaits}]}
      - {value: 3, kind: await, line: 230, fields: [{name: a, type: future, offset: 16, role: awaits}]}
      - {value: 4, kind: await, line: 240, fields: [{name: a, type: any_frame *, offset: 16, role: awaits}]}
      - {value: 5, kind: await, line: 250, fields: [{name: a, type: collected *, offset: 16, role: awaits}]}
      - {value: 6, kind: await, line: 260, fields: [{name: a, type: "leaf_frame *[2]", offset: 16, role: awaits}]}
      - {value: 7, kind: await, line: 270, fields: [{name: a, type: futures, offset: 16, role: awaits}]}
      - {value: 8, kind: await, line: 280, fields: [{name: a, type: node *, offset: 16, role: awaits}]}
      - {value: 9, kind: await, line: 290, fields: [{name: a, type: race, offset: 16, role: awaits}]}
      - {value: 10, kind: await, line: 300, fields: [{name: a, type: leaf_frame, offset: 16, role: owns}]}
      - {value: 11, kind: await, line: 310, fields: [{name: a, type: any_frame *, offset: 16, role: parent}]}
      - {value: 12, kind: await, line: 320}
  - name: twin
    size: 16
    keys: [twins_key]
    state: {offset: 8, size: 4}
    states: [{value: 1, kind: await, line: 1}]
  - name: other_twin
    size: 16
    keys: [folded_key]
    state: {offset: 8, size: 4}
    states: [{value: 1, kind: await, line: 2}]
