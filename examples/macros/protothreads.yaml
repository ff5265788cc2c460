version: 1

roots:
  - list: jobs.next
    next: next
    end: jobs
    item: container_of(this, struct job, link)
    name: name
    frame: job

frames:
  - name: job
    type: struct job
    function: run_job
    line: pt.lc
    awaits: {object: transfer, frame: transfer}
    locals: [amount]
  - name: transfer
    type: struct transfer
    function: run_transfer
    line: pt.lc
    wait: {mutex: wanted, holder: wanted->owner}
