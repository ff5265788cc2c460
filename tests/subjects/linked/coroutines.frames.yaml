version: 1
file: coroutines.c
coroutines:
  - name: wrapped
    line: 100
    size: 16
    keys: [wrapped_descriptor]
    state: {offset: 8, size: 4}
    states: [{value: 1, kind: await, line: 110}]
  - name: split
    line: 200
    size: 16
    resume: split_resume
    keys: [split_descriptor]
    state: {offset: 8, size: 4}
    states: [{value: 1, kind: await, line: 210}]
