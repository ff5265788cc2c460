version: 1
file: orders.tiny
coroutines:
  - name: reserve
    line: 3
    size: 8
    resume: reserve_resume
    state: {offset: 0, size: 4}
    fields:
      - {name: sku, type: int, offset: 4}
    states:
      - {value: 0, kind: start, line: 3}
      - {value: 1, kind: await, line: 4, awaited: stock_arrived}
      - {value: 2, kind: done}
  - name: checkout
    line: 7
    size: 16
    resume: checkout_resume
    state: {offset: 0, size: 4}
    fields:
      - {name: order, type: int, offset: 4}
    states:
      - {value: 0, kind: start, line: 7}
      - value: 1
        kind: await
        line: 9
        fields:
          - {name: child, type: reserve_frame, offset: 8, role: awaits}
      - {value: 2, kind: done}
