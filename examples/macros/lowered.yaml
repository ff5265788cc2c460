version: 1

roots:
  - {array: series::all, frame: squares}

frames:
  - name: squares
    function: series::Squares::resume
    state: state
    locals: [root]
    states:
      - {value: series::Squares::AtStart, kind: start}
      - {value: series::Squares::InLoop, kind: yield, line: 40, awaits: {object: source, frame: range}}
      - {value: series::Squares::Done, kind: done}
  - name: range
    function: series::Range::resume
    state: state
    states:
      - {value: series::Range::State::AtStart, kind: start}
      - {value: series::Range::State::InLoop, kind: yield, line: 19}
      - {value: series::Range::State::Done, kind: done}
