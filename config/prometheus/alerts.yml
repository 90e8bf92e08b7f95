# Example alerts for a Paddock service that is scraped as the job "paddock". The manual's page on
# the service says what to do for each.
groups:
  - name: paddock
    rules:
      - alert: PaddockDown
        expr: up{job="paddock"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "The daemon does not answer."}
      - alert: PaddockCannotStartJails
        expr: paddock_check_ok{check=~"launcher|database|disk"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No jail can start: the check {{ $labels.check }} fails."}
      - alert: PaddockCheckFails
        expr: paddock_check_ok{check!~"launcher|database|disk"} == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "The check {{ $labels.check }} fails."}
      - alert: PaddockStartsFail
        expr: increase(paddock_events_total{kind="jail.failed"}[15m]) > 5
        labels: {severity: ticket}
        annotations: {summary: "Jails keep failing to start."}
      - alert: PaddockDiskLow
        expr: paddock_disk_free_bytes / paddock_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Less than a tenth of the disk is free."}
      - alert: PaddockAuditLags
        expr: paddock_audit_lag_seconds > 300
        for: 5m
        labels: {severity: page}
        annotations: {summary: "The sink {{ $labels.sink }} is over five minutes behind."}
      - alert: PaddockNearDailyCap
        expr: >-
          paddock_daily_cost_usd / paddock_daily_cost_cap_usd > 0.8
          or paddock_daily_tokens / paddock_daily_tokens_cap > 0.8
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.caller }} has used four fifths of its daily cap."}
      - alert: PaddockSpendsFast
        expr: increase(paddock_cost_usd_total[1h]) > 100
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.caller }} has spent over $100 in an hour."}
      - alert: PaddockModelsSlow
        expr: histogram_quantile(0.5, rate(paddock_model_call_seconds_bucket[10m])) > 60
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Half of the model calls take over a minute."}
      - alert: PaddockRunsPileUp
        expr: paddock_runs_oldest_seconds > 3600
        labels: {severity: ticket}
        annotations: {summary: "A run of {{ $labels.trigger }} has been open for an hour."}
      - alert: PaddockApprovalWaits
        expr: paddock_approvals_oldest_seconds > 180
        labels: {severity: ticket}
        annotations: {summary: "An approval has waited for three minutes."}
      - alert: PaddockAuthFailures
        expr: increase(paddock_auth_failures_total[10m]) > 20
        labels: {severity: ticket}
        annotations: {summary: "Many requests have a bad {{ $labels.kind }}."}
      - alert: PaddockReloadFailed
        expr: increase(paddock_reloads_total{result="failed"}[15m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "A reload failed, and the old configuration stays."}
