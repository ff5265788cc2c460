version: 1
roots:
  - {list: tasks, next: next, id: id, start: root, frame: root}
frames:
  - name: root
    file: listed_tasks.c
    state: level.state
    states: [{value: 1, line: 1, awaits: {object: middle, frame: middle}}]
  - name: middle
    file: listed_tasks.c
    state: level.state
    states: [{value: 1, line: 2, awaits: {object: leaf, frame: leaf}}]
  - name: leaf
    file: listed_tasks.c
    state: level.state
    states: [{value: 1, line: 3, wait: {event: event}}]
