version: 1
file: parked_tasks.c
coroutines:
  - name: leaf
    size: 48
    resume: leaf_resume
    state: {offset: 0, size: 4}
    fields: [{name: key, type: int, offset: 4}]
    states:
      - {value: 0, kind: start}
      - {value: 1, kind: await, line: 43}
  - name: middle
    size: 56
    resume: middle_resume
    state: {offset: 0, size: 4}
    fields: [{name: key, type: int, offset: 4}]
    states:
      - {value: 0, kind: start}
      - value: 1
        kind: await
        line: 52
        fields: [{name: child, type: leaf_frame, offset: 8, role: awaits, artificial: true}]
  - name: root
    size: 64
    keys: [root_type]
    state: {offset: 0, size: 4}
    fields: [{name: key, type: int, offset: 4}]
    states:
      - {value: 0, kind: start}
      - value: 1
        kind: await
        line: 60
        fields: [{name: child, type: middle_frame, offset: 8, role: awaits, artificial: true}]
