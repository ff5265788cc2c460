# Prometheus rules for the metrics of `awaitscope serve`.
groups:
  - name: awaitscope
    rules:
      # A proof does not pass with time, so this does not wait.
      - alert: AsyncTasksStuck
        expr: awaitscope_findings{certainty="proven"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has a {{ $labels.kind }}"
          description: "`awaitscope why PID` names the cause."

      - alert: AsyncTasksMayBeStuck
        expr: awaitscope_findings{certainty="suspected"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} seems to have had a {{ $labels.kind }} for five minutes"
          description: "`awaitscope why PID` names the cause, and what would settle it."

      # Load comes and goes. Under a leak, even an hour's least count rises hour after hour.
      - alert: AsyncTasksPileUp
        expr: |
          min_over_time(awaitscope_tasks_by_site[1h])
            > min_over_time(awaitscope_tasks_by_site[1h] offset 1h) + 100
          or
          min_over_time(awaitscope_tasks{state="finished"}[1h])
            > min_over_time(awaitscope_tasks{state="finished"}[1h] offset 1h) + 100
        for: 12h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has had ever more tasks in {{ or $labels.function $labels.state }} for twelve hours"
          description: "`awaitscope why PID --watch 60` gives their stack and where they are spawned."
