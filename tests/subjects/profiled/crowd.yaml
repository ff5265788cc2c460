version: 1
roots:
  - {list: tasks, next: next, id: id, start: frame, frame: any}
frames:
  - name: any
    key: function
    line: line
    awaits: {object: child}
    wait: {mutex: lock, where: child == 0}
    holds: {mutex: lock, where: child != 0}
