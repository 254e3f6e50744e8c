# Each alert has an entry in docs/runbook.md. `namespace` is the host's, as the scrape labels it.
groups:
  - name: pintle
    rules:
      - alert: PintleDown
        expr: absent(pintle_replica_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No Pintle replica is ready, or none is scraped."
          runbook: docs/runbook.md#pintledown
      - alert: PintleReplicaNotReady
        expr: pintle_replica_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The replica {{ $labels.instance }} cannot use the API server."
          runbook: docs/runbook.md#pintlereplicanotready
      - alert: PintleRestarting
        expr: changes(process_start_time_seconds[30m]) > 2 and ignoring (version) pintle_build_info
        labels: {severity: warning}
        annotations:
          summary: "The replica {{ $labels.instance }} keeps restarting."
          runbook: docs/runbook.md#pintlerestarting
      - alert: PintlePluginDown
        expr: max by (cluster, namespace, plugin) (pintle_plugin_running) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "No version of {{ $labels.plugin }} runs on any replica."
          runbook: docs/runbook.md#pintleplugindown
      - alert: PintleUpgradeStuck
        expr: |-
          max by (cluster, namespace, plugin) (pintle_plugin_ready) == 0
          and max by (cluster, namespace, plugin) (pintle_plugin_running) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The new version of {{ $labels.plugin }} cannot start, and the old one runs on."
          runbook: docs/runbook.md#pintleupgradestuck
      - alert: PintleQueueBehind
        expr: max by (cluster, namespace, plugin) (pintle_queue_longest_wait_seconds) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Objects of {{ $labels.plugin }} wait over five minutes for a run."
          runbook: docs/runbook.md#pintlequeuebehind
      - alert: PintleObjectsFailing
        expr: |-
          sum by (cluster, namespace, plugin) (pintle_objects_not_ready{state="failed"})
          > clamp_min(sum by (cluster, namespace, plugin) (pintle_objects) / 4, 2)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} objects of {{ $labels.plugin }} keep failing, which is over a quarter."
          runbook: docs/runbook.md#pintleobjectsfailing
      - alert: PintleObjectsStuck
        expr: |-
          sum by (cluster, namespace, plugin) (pintle_objects_not_ready{state=~"failed|stalled"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plugin }} has had failed or stalled objects for an hour."
          runbook: docs/runbook.md#pintleobjectsstuck
      - alert: PintleSandboxFaults
        expr: |-
          sum by (cluster, namespace, plugin, reason) (increase(pintle_sandbox_faults_total[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Runs of {{ $labels.plugin }} keep ending with {{ $labels.reason }}."
          runbook: docs/runbook.md#pintlesandboxfaults
      - alert: PintleCallsDenied
        expr: |-
          sum by (cluster, namespace, plugin, interface) (increase(pintle_gate_calls_total{verdict="denied"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plugin }} keeps making {{ $labels.interface }} calls that it may not."
          runbook: docs/runbook.md#pintlecallsdenied
      - alert: PintleAzureSignInFailing
        expr: max by (cluster, namespace, identity) (pintle_arm_sign_in_failing) == 1
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "The AzureIdentity {{ $labels.identity }} cannot sign in."
          runbook: docs/runbook.md#pintleazuresigninfailing
      - alert: PintleArmFailing
        expr: |-
          sum by (cluster, namespace) (rate(pintle_arm_requests_total{code=~"5..|429|<error>"}[10m]))
          > sum by (cluster, namespace) (rate(pintle_arm_requests_total[10m])) / 2
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Most requests to Azure Resource Manager fail or are throttled."
          runbook: docs/runbook.md#pintlearmfailing
      - alert: PintleArmBudgetExhausted
        expr: max by (cluster, namespace, identity, class) (pintle_arm_budget_wait_seconds) > 60
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.class }} of the AzureIdentity {{ $labels.identity }} are put off for over a minute."
          runbook: docs/runbook.md#pintlearmbudgetexhausted
