# For `promtool test rules`. Each alert stays quiet where it should, then fires. A value lasts a minute.
rule_files: [../files/alerts.yaml]
tests:
  # One replica is enough.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_ready{job="revkeeper", pod="a"}', values: 1x4 stale}
      - {series: 'revkeeper_ready{job="revkeeper", pod="b"}', values: 1x19 stale}
    alert_rule_test:
      - {alertname: RevkeeperDown, eval_time: 19m}
      - {alertname: RevkeeperDown, eval_time: 29m}
      - alertname: RevkeeperDown
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning}
            exp_annotations:
              summary: No revkeeper sidecar is being scraped. Look at its pods and their logs.
  # One replica is enough.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_ready{job="revkeeper", pod="a"}', values: 0x40}
      - {series: 'revkeeper_ready{job="revkeeper", pod="b"}', values: 1x19 0x20}
    alert_rule_test:
      - {alertname: RevkeeperNotReady, eval_time: 19m}
      - {alertname: RevkeeperNotReady, eval_time: 29m}
      - alertname: RevkeeperNotReady
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning}
            exp_annotations:
              summary: No replica has its watches in sync. Run revkeeper doctor.
  # Four minutes of silence are normal.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_watch_age_seconds{job="revkeeper", kind="Service"}', values: 240x30}
      - {series: 'revkeeper_watch_age_seconds{job="revkeeper", kind="Pod"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: RevkeeperWatchStale, eval_time: 15m}
      - alertname: RevkeeperWatchStale
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning, kind: Pod}
            exp_annotations:
              summary: A watch on Pod has been silent for over ten minutes. Check the API server.
  # Not while it only reports, has a leader, or is stopped.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_enforcing{job="revkeeper", pod="a"}', values: 0x9 1x40}
      - {series: 'revkeeper_leader{job="revkeeper", pod="a"}', values: 0x50}
      - {series: 'revkeeper_leader{job="revkeeper", pod="b"}', values: 0x9 1x9 0x30}
      - {series: 'revkeeper_stopped{job="revkeeper", pod="a"}', values: 0x19 1x9 0x20}
    alert_rule_test:
      - {alertname: RevkeeperNoLeader, eval_time: 9m}
      - {alertname: RevkeeperNoLeader, eval_time: 19m}
      - {alertname: RevkeeperNoLeader, eval_time: 29m}
      - {alertname: RevkeeperNoLeader, eval_time: 34m}
      - alertname: RevkeeperNoLeader
        eval_time: 36m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning}
            exp_annotations:
              summary: No replica holds the Lease, so nothing is enforced. Run revkeeper doctor --enforce.
  # A short stop is deliberate.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_stopped{job="revkeeper"}', values: 0x9 1x70}
    alert_rule_test:
      - {alertname: RevkeeperStopped, eval_time: 69m}
      - alertname: RevkeeperStopped
        eval_time: 71m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: info}
            exp_annotations:
              summary: The stop switch has been on for an hour. To resume, remove revkeeper/stop from the Lease.
  # At once, whichever replica leads.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_breaker_open{job="revkeeper", pod="a"}', values: 0x10}
      - {series: 'revkeeper_breaker_open{job="revkeeper", pod="b"}', values: 0x4 1x5}
    alert_rule_test:
      - {alertname: RevkeeperBreakerOpen, eval_time: 4m}
      - alertname: RevkeeperBreakerOpen
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning}
            exp_annotations:
              summary: So many live pods were removed that further removals are held back. Read the log before they resume.
  # On any replica.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_settings_valid{job="revkeeper", pod="a"}', values: 1x20}
      - {series: 'revkeeper_settings_valid{job="revkeeper", pod="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: RevkeeperSettingsInvalid, eval_time: 14m}
      - alertname: RevkeeperSettingsInvalid
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning}
            exp_annotations:
              summary: The settings file is refused. The last good one holds only until a restart. The log names the key.
  # Not for one failure, nor for a disruption budget.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_actions_total{job="revkeeper", rule="dead-pod", outcome="failed"}', values: 0x4 1x24 2+1x30}
      - {series: 'revkeeper_actions_total{job="revkeeper", rule="restart", outcome="blocked"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: RevkeeperWritesFailing, eval_time: 12m}
      - {alertname: RevkeeperWritesFailing, eval_time: 21m}
      - {alertname: RevkeeperWritesFailing, eval_time: 44m}
      - alertname: RevkeeperWritesFailing
        eval_time: 46m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning, rule: dead-pod}
            exp_annotations:
              summary: Writes for dead-pod keep failing. Run revkeeper doctor --enforce.
  # Not for one failure.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_evaluation_errors_total{job="revkeeper"}', values: 0x4 1x24 2+1x30}
    alert_rule_test:
      - {alertname: RevkeeperPolicyFailing, eval_time: 12m}
      - {alertname: RevkeeperPolicyFailing, eval_time: 21m}
      - {alertname: RevkeeperPolicyFailing, eval_time: 44m}
      - alertname: RevkeeperPolicyFailing
        eval_time: 46m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning}
            exp_annotations:
              summary: The policy keeps giving no usable plan for some workloads. The log names them.
  # Not for what revkeeper can clear.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_findings{job="revkeeper", rule="dead-pod"}', values: 9x40}
      - {series: 'revkeeper_findings{job="revkeeper", rule="stuck-terminating"}', values: 0x40}
      - {series: 'revkeeper_findings{job="revkeeper", rule="stalled-rollout", namespace="shop"}', values: 1x40}
    alert_rule_test:
      - {alertname: RevkeeperWorkloadStuck, eval_time: 29m}
      - alertname: RevkeeperWorkloadStuck
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: info, rule: stalled-rollout, namespace: shop}
            exp_annotations:
              summary: revkeeper reports stalled-rollout, which it never clears by itself. Run revkeeper scan -n shop.
  # Not for a slow restart that advances.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_restart_blocked_seconds{job="revkeeper"}', values: 0+60x24 0+60x40}
    alert_rule_test:
      - {alertname: RevkeeperRestartBlocked, eval_time: 24m}
      - {alertname: RevkeeperRestartBlocked, eval_time: 54m}
      - alertname: RevkeeperRestartBlocked
        eval_time: 57m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning}
            exp_annotations:
              summary: A restart, on request or for a change of config, has not advanced for half an hour. Run revkeeper status -A.
  # Not when a second canary soon proves the change. It names the workload's namespace, and not the sidecar's.
  - interval: 1m
    input_series:
      - {series: 'revkeeper_failed_canaries{job="revkeeper", namespace="revkeeper", exported_namespace="shop"}', values: 1x2 0x6 1x10}
    alert_rule_test:
      - {alertname: RevkeeperCanaryFailed, eval_time: 6m}
      - {alertname: RevkeeperCanaryFailed, eval_time: 14m}
      - alertname: RevkeeperCanaryFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: revkeeper, severity: warning, namespace: shop}
            exp_annotations:
              summary: A changed ConfigMap or Secret has failed on its canary, and is held back from other workloads. Run revkeeper status -n shop.
