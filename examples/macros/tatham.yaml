version: 1

roots:
  - {object: "&decompress::line", frame: decompress}
  - {array: counters, frame: count_runs}

frames:
  - name: decompress
    line: decompress::line
    locals: [decompress::left, decompress::letter]
  - name: count_runs
    line: line
