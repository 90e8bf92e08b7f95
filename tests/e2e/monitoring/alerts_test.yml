# For `promtool test rules`. Each alert is silent after half an hour, and fires after a whole one.
rule_files: [../../../config/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="paddock"}', values: 1x30 0x30}
    alert_rule_test:
      - {alertname: PaddockDown, eval_time: 30m}
      - alertname: PaddockDown
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: page, job: paddock}
            exp_annotations: {summary: "The daemon does not answer."}
  - interval: 1m
    input_series:
      - {series: 'paddock_check_ok{check="launcher"}', values: 1x30 0x30}
      - {series: 'paddock_check_ok{check="sinks"}', values: 0x60}
    alert_rule_test:
      - {alertname: PaddockCannotStartJails, eval_time: 30m}
      - alertname: PaddockCannotStartJails
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: page, check: launcher}
            exp_annotations: {summary: "No jail can start: the check launcher fails."}
  - interval: 1m
    input_series:
      - {series: 'paddock_check_ok{check="sinks"}', values: 1x30 0x30}
      - {series: 'paddock_check_ok{check="disk"}', values: 0x60}
    alert_rule_test:
      - {alertname: PaddockCheckFails, eval_time: 30m}
      - alertname: PaddockCheckFails
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket, check: sinks}
            exp_annotations: {summary: "The check sinks fails."}
  - interval: 1m
    input_series:
      - {series: 'paddock_events_total{kind="jail.failed"}', values: 3x30 3+1x30}
    alert_rule_test:
      - {alertname: PaddockStartsFail, eval_time: 30m}
      - alertname: PaddockStartsFail
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket, kind: jail.failed}
            exp_annotations: {summary: "Jails keep failing to start."}
  - interval: 1m
    input_series:
      - {series: 'paddock_disk_free_bytes', values: 11x30 9x30}
      - {series: 'paddock_disk_size_bytes', values: 100x60}
    alert_rule_test:
      - {alertname: PaddockDiskLow, eval_time: 30m}
      - alertname: PaddockDiskLow
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "Less than a tenth of the disk is free."}
  - interval: 1m
    input_series:
      - {series: 'paddock_audit_lag_seconds{sink="file"}', values: 1x30 0+60x30}
    alert_rule_test:
      - {alertname: PaddockAuditLags, eval_time: 30m}
      - alertname: PaddockAuditLags
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: page, sink: file}
            exp_annotations: {summary: "The sink file is over five minutes behind."}
  - interval: 1m
    input_series:
      - {series: 'paddock_daily_cost_usd{caller="ci"}', values: 7x30 9x30}
      - {series: 'paddock_daily_cost_cap_usd{caller="ci"}', values: 10x60}
    alert_rule_test:
      - {alertname: PaddockNearDailyCap, eval_time: 30m}
      - alertname: PaddockNearDailyCap
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket, caller: ci}
            exp_annotations: {summary: "ci has used four fifths of its daily cap."}
  - interval: 1m
    input_series:
      - {series: 'paddock_cost_usd_total{caller="ci"}', values: 0+1x30 30+5x30}
    alert_rule_test:
      - {alertname: PaddockSpendsFast, eval_time: 30m}
      - alertname: PaddockSpendsFast
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket, caller: ci}
            exp_annotations: {summary: "ci has spent over $100 in an hour."}
  - interval: 1m
    input_series:
      - {series: 'paddock_model_call_seconds_bucket{le="60"}', values: 0+1x30 30x30}
      - {series: 'paddock_model_call_seconds_bucket{le="120"}', values: 0+1x60}
      - {series: 'paddock_model_call_seconds_bucket{le="+Inf"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: PaddockModelsSlow, eval_time: 30m}
      - alertname: PaddockModelsSlow
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "Half of the model calls take over a minute."}
  - interval: 1m
    input_series:
      - {series: 'paddock_runs_oldest_seconds{trigger="issues"}', values: 1000+60x60}
    alert_rule_test:
      - {alertname: PaddockRunsPileUp, eval_time: 30m}
      - alertname: PaddockRunsPileUp
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket, trigger: issues}
            exp_annotations: {summary: "A run of issues has been open for an hour."}
  - interval: 1m
    input_series:
      - {series: 'paddock_approvals_oldest_seconds', values: 60x30 200x30}
    alert_rule_test:
      - {alertname: PaddockApprovalWaits, eval_time: 30m}
      - alertname: PaddockApprovalWaits
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "An approval has waited for three minutes."}
  - interval: 1m
    input_series:
      - {series: 'paddock_auth_failures_total{kind="login"}', values: 0+1x30 30+5x30}
    alert_rule_test:
      - {alertname: PaddockAuthFailures, eval_time: 30m}
      - alertname: PaddockAuthFailures
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket, kind: login}
            exp_annotations: {summary: "Many requests have a bad login."}
  - interval: 1m
    input_series:
      - {series: 'paddock_reloads_total{result="failed"}', values: 0x55 1x5}
    alert_rule_test:
      - {alertname: PaddockReloadFailed, eval_time: 30m}
      - alertname: PaddockReloadFailed
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: ticket, result: failed}
            exp_annotations: {summary: "A reload failed, and the old configuration stays."}
