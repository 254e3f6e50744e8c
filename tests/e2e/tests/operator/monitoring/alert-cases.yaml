# For `promtool test rules`. Each case has series that must fire and others that must not.
rule_files: [../../../../../charts/pintle/files/alerts.yaml]
tests:
  - name: one replica is cut off, and then the other vanishes
    interval: 1m
    input_series:
      - {series: 'pintle_replica_ready{instance="a"}', values: 0x40}
      - {series: 'pintle_replica_ready{instance="b"}', values: 1x20 stale}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleReplicaNotReady", alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleReplicaNotReady", alertstate="firing", severity="warning", instance="a"}'
            value: 1
      - expr: ALERTS{alertname="PintleDown", alertstate="firing"}
        eval_time: 24m
        exp_samples: []
      - expr: ALERTS{alertname="PintleDown", alertstate="firing"}
        eval_time: 30m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleDown", alertstate="firing", severity="critical"}'
            value: 1
  - name: restarts count for Pintle alone
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{instance="loops"}', values: 1x3 2x3 3x3 4x3}
      - {series: 'pintle_build_info{instance="loops", version="1"}', values: 1x15}
      - {series: 'process_start_time_seconds{instance="once"}', values: 1x7 2x7}
      - {series: 'pintle_build_info{instance="once", version="1"}', values: 1x15}
      - {series: 'process_start_time_seconds{instance="other"}', values: 1+1x15}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleRestarting", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleRestarting", alertstate="firing", severity="warning", instance="loops"}'
            value: 1
  - name: a plugin is down only if no replica runs it
    interval: 1m
    input_series:
      - {series: 'pintle_plugin_running{instance="a", plugin="down"}', values: 0x40}
      - {series: 'pintle_plugin_ready{instance="a", plugin="down"}', values: 0x40}
      - {series: 'pintle_plugin_running{instance="a", plugin="moved"}', values: 1x5 0x35}
      - {series: 'pintle_plugin_running{instance="b", plugin="moved"}', values: 0x7 1x33}
      - {series: 'pintle_plugin_ready{instance="a", plugin="moved"}', values: 1x40}
      - {series: 'pintle_plugin_running{instance="a", plugin="old"}', values: 1x40}
      - {series: 'pintle_plugin_ready{instance="a", plugin="old"}', values: 0x40}
    promql_expr_test:
      - expr: ALERTS{alertname="PintlePluginDown", alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: 'ALERTS{alertname="PintlePluginDown", alertstate="firing", severity="critical", plugin="down"}'
            value: 1
      - expr: ALERTS{alertname="PintleUpgradeStuck", alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleUpgradeStuck", alertstate="firing", severity="warning", plugin="old"}'
            value: 1
  - name: a backlog that clears is no alert
    interval: 1m
    input_series:
      - {series: 'pintle_queue_longest_wait_seconds{plugin="behind"}', values: 0+60x30}
      - {series: 'pintle_queue_longest_wait_seconds{plugin="restarted"}', values: 0+60x15 0x15}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleQueueBehind", alertstate="firing"}
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleQueueBehind", alertstate="firing", severity="warning", plugin="behind"}'
            value: 1
  - name: a few failures wake nobody
    interval: 1m
    input_series:
      - {series: 'pintle_objects{plugin="broken"}', values: 10x20}
      - {series: 'pintle_objects_not_ready{plugin="broken", state="failed"}', values: 3x20}
      - {series: 'pintle_objects{plugin="large"}', values: 100x20}
      - {series: 'pintle_objects_not_ready{plugin="large", state="failed"}', values: 20x20}
      - {series: 'pintle_objects{plugin="small"}', values: 2x20}
      - {series: 'pintle_objects_not_ready{plugin="small", state="failed"}', values: 2x20}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleObjectsFailing", alertstate="firing"}
        eval_time: 20m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleObjectsFailing", alertstate="firing", severity="critical", plugin="broken"}'
            value: 1
  - name: waiting and paused objects are not stuck
    interval: 1m
    input_series:
      - {series: 'pintle_objects_not_ready{plugin="a", state="stalled"}', values: 1x70}
      - {series: 'pintle_objects_not_ready{plugin="b", state="waiting"}', values: 1x70}
      - {series: 'pintle_objects_not_ready{plugin="b", state="paused"}', values: 1x70}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleObjectsStuck", alertstate="firing"}
        eval_time: 50m
        exp_samples: []
      - expr: ALERTS{alertname="PintleObjectsStuck", alertstate="firing"}
        eval_time: 70m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleObjectsStuck", alertstate="firing", severity="warning", plugin="a"}'
            value: 1
  - name: faults at the longest backoff fire, and a single one does not
    interval: 1m
    input_series:
      - {series: 'pintle_sandbox_faults_total{plugin="a", reason="Trapped"}', values: 0x4 1x4 2x4 3x4 4x4 5x4 6x4 7x4 8x4}
      - {series: 'pintle_sandbox_faults_total{plugin="b", reason="Timeout"}', values: 0x4 1x40}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleSandboxFaults", alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleSandboxFaults", alertstate="firing", severity="warning", plugin="a", reason="Trapped"}'
            value: 1
  - name: denials at the longest backoff fire, and other failures do not
    interval: 1m
    input_series:
      - {series: 'pintle_gate_calls_total{plugin="a", interface="kube", verdict="denied"}', values: 0x9 1x9 2x9 3x9 4x9}
      - {series: 'pintle_gate_calls_total{plugin="b", interface="kube", verdict="failed"}', values: 0+1x49}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleCallsDenied", alertstate="firing"}
        eval_time: 45m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleCallsDenied", alertstate="firing", severity="warning", plugin="a", interface="kube"}'
            value: 1
  - name: one failed sign-in is no alert
    interval: 1m
    input_series:
      - {series: 'pintle_arm_sign_in_failing{identity="expired"}', values: 1x30}
      - {series: 'pintle_arm_sign_in_failing{identity="once"}', values: 0x4 1x15 0x10}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleAzureSignInFailing", alertstate="firing"}
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleAzureSignInFailing", alertstate="firing", severity="critical", identity="expired"}'
            value: 1
  - name: a 404 is an ordinary answer from ARM
    interval: 1m
    input_series:
      - {series: 'pintle_arm_requests_total{cluster="a", code="200"}', values: 0+3x30}
      - {series: 'pintle_arm_requests_total{cluster="a", code="503"}', values: 0+2x30}
      - {series: 'pintle_arm_requests_total{cluster="a", code="<error>"}', values: 0+2x30}
      - {series: 'pintle_arm_requests_total{cluster="b", code="404"}', values: 0+9x30}
      - {series: 'pintle_arm_requests_total{cluster="b", code="429"}', values: 0+1x30}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleArmFailing", alertstate="firing"}
        eval_time: 30m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleArmFailing", alertstate="firing", severity="warning", cluster="a"}'
            value: 1
  - name: a burst of writes is no alert
    interval: 1m
    input_series:
      - {series: 'pintle_arm_budget_wait_seconds{identity="a", class="reads"}', values: 90x40}
      - {series: 'pintle_arm_budget_wait_seconds{identity="a", class="writes"}', values: 900-60x15 0x25}
    promql_expr_test:
      - expr: ALERTS{alertname="PintleArmBudgetExhausted", alertstate="firing"}
        eval_time: 35m
        exp_samples:
          - labels: 'ALERTS{alertname="PintleArmBudgetExhausted", alertstate="firing", severity="warning", identity="a", class="reads"}'
            value: 1
