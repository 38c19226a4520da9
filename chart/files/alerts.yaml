# Prometheus loads this file as it is, if its job for the sidecar is named "revkeeper".
# The last three alerts have the workload's namespace, which takes --metrics-by-namespace. Where the scrape has a label
# `namespace` of its own, Prometheus stores the workload's as `exported_namespace`.
# The replicas watch the same objects, so their gauges are combined by max, never by sum.
groups:
  - name: revkeeper
    rules:
      - alert: RevkeeperDown
        expr: absent(revkeeper_ready{job="revkeeper"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No revkeeper sidecar is being scraped. Look at its pods and their logs.
      - alert: RevkeeperNotReady
        expr: max by (job, namespace) (revkeeper_ready{job="revkeeper"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica has its watches in sync. Run revkeeper doctor.
      - alert: RevkeeperWatchStale
        # A healthy watch is silent for up to four minutes.
        expr: max by (job, namespace, kind) (revkeeper_watch_age_seconds{job="revkeeper"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A watch on {{ $labels.kind }} has been silent for over ten minutes. Check the API server.
      - alert: RevkeeperNoLeader
        expr: |
          max by (job, namespace) (revkeeper_enforcing{job="revkeeper"}) == 1
          and max by (job, namespace) (revkeeper_leader{job="revkeeper"}) == 0
          unless max by (job, namespace) (revkeeper_stopped{job="revkeeper"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica holds the Lease, so nothing is enforced. Run revkeeper doctor --enforce.
      - alert: RevkeeperStopped
        expr: max by (job, namespace) (revkeeper_stopped{job="revkeeper"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The stop switch has been on for an hour. To resume, remove revkeeper/stop from the Lease.
      - alert: RevkeeperBreakerOpen
        expr: max by (job, namespace) (revkeeper_breaker_open{job="revkeeper"}) == 1
        labels: {severity: warning}
        annotations:
          summary: So many live pods were removed that further removals are held back. Read the log before they resume.
      - alert: RevkeeperSettingsInvalid
        expr: min by (job, namespace) (revkeeper_settings_valid{job="revkeeper"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The settings file is refused. The last good one holds only until a restart. The log names the key.
      - alert: RevkeeperWritesFailing
        expr: sum by (job, namespace, rule) (rate(revkeeper_actions_total{job="revkeeper", outcome="failed"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Writes for {{ $labels.rule }} keep failing. Run revkeeper doctor --enforce.
      - alert: RevkeeperPolicyFailing
        expr: sum by (job, namespace) (rate(revkeeper_evaluation_errors_total{job="revkeeper"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The policy keeps giving no usable plan for some workloads. The log names them.
      - alert: RevkeeperWorkloadStuck
        expr: |
          max by (job, namespace, rule) (label_replace(
            revkeeper_findings{job="revkeeper", rule=~"stalled-rollout|failing-revision|blocking-pod|missing-config|stuck-terminating|pod-storm"},
            "namespace", "$1", "exported_namespace", "(.+)")) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: revkeeper reports {{ $labels.rule }}, which it never clears by itself. Run revkeeper scan {{ with $labels.namespace }}-n {{ . }}{{ else }}-A{{ end }}.
      - alert: RevkeeperRestartBlocked
        expr: |
          max by (job, namespace) (label_replace(
            revkeeper_restart_blocked_seconds{job="revkeeper"}, "namespace", "$1", "exported_namespace", "(.+)")) > 1800
        labels: {severity: warning}
        annotations:
          summary: A restart, on request or for a change of config, has not advanced for half an hour. Run revkeeper status {{ with $labels.namespace }}-n {{ . }}{{ else }}-A{{ end }}.
      - alert: RevkeeperCanaryFailed
        expr: |
          max by (job, namespace) (label_replace(
            revkeeper_failed_canaries{job="revkeeper"}, "namespace", "$1", "exported_namespace", "(.+)")) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A changed ConfigMap or Secret has failed on its canary, and is held back from other workloads. Run revkeeper status {{ with $labels.namespace }}-n {{ . }}{{ else }}-A{{ end }}.
