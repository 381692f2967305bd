# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a fault alerts once it has lasted, and its effects, a passing hang, a note and a full GPU do not
    interval: 1m
    input_series:
      - series: gpuwhy_finding{instance="a", command="doctor", id="gpu-fell-off-bus", severity="error", confidence="certain"}
        values: 1x60
      - series: gpuwhy_finding{instance="a", command="doctor", id="gpu-missing", severity="error", confidence="certain", caused_by="gpu-fell-off-bus"}
        values: 1x60
      - series: gpuwhy_finding{instance="b", command="doctor", id="hang", severity="error", confidence="likely"}
        values: _x6 1x5 stale
      - series: gpuwhy_finding{instance="b", command="doctor", id="gpu-fault", severity="note", confidence="certain"}
        values: 1x60
      - series: gpuwhy_finding{instance="b", command="doctor", id="gpu-memory-held", severity="warning", confidence="certain"}
        values: 1x60
      - series: gpuwhy_finding{instance="b", command="explain", id="ecc-error", severity="error", confidence="certain"}
        values: 1x60
      - series: gpuwhy_finding{instance="c", command="doctor", id="throttling", severity="warning", confidence="certain", gpu="3"}
        values: 1x60
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
    alert_rule_test:
      - alertname: GPUFault
        eval_time: 11m
        exp_alerts:
          - exp_labels: {instance: a, command: doctor, id: gpu-fell-off-bus, severity: critical}
            exp_annotations: {summary: a has gpu-fell-off-bus, description: Run gpuwhy there for the evidence and the fix.}
      - alertname: GPUDegraded
        eval_time: 31m
        exp_alerts:
          - exp_labels: {instance: c, command: doctor, id: throttling, gpu: "3", severity: warning}
            exp_annotations: {summary: c has throttling, description: Run gpuwhy there for the evidence and the fix.}

  - name: GPUs that could not be examined are no pass
    interval: 1m
    input_series:
      - {series: 'gpuwhy_report_unfinished{instance="healthy", command="doctor"}', values: 0x60}
      - {series: 'gpuwhy_probes{instance="healthy", command="doctor", step="nvml", result="passed"}', values: 1x60}
      - {series: 'gpuwhy_probes{instance="healthy", command="doctor", step="init", result="passed"}', values: 1x60}
      - {series: 'gpuwhy_report_unfinished{instance="blind", command="doctor"}', values: 0x60}
      - {series: 'gpuwhy_probes{instance="blind", command="doctor", step="nvml", result="failed"}', values: 1x60}
      - {series: 'gpuwhy_report_unfinished{instance="hidden", command="doctor"}', values: 0x60}
      - {series: 'gpuwhy_probes{instance="hidden", command="doctor", step="nvml", result="passed"}', values: 1x60}
      - {series: 'gpuwhy_probes{instance="hidden", command="doctor", step="init", result="failed"}', values: 1x60}
      - {series: 'gpuwhy_report_unfinished{instance="cut", command="doctor"}', values: 1x60}
      - {series: 'gpuwhy_probes{instance="cut", command="doctor", step="nvml", result="passed"}', values: 1x60}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="GPUsNotChecked", alertstate="firing"})
        eval_time: 31m
        exp_samples:
          - {labels: '{instance="blind"}', value: 1}
          - {labels: '{instance="hidden"}', value: 1}
          - {labels: '{instance="cut"}', value: 1}

  - name: a report that is old or gone alerts, unless its node is down
    interval: 1m
    input_series:
      - {series: 'gpuwhy_report_timestamp_seconds{job="node", instance="fresh", command="doctor"}', values: 0+60x60}
      - {series: 'up{job="node", instance="fresh"}', values: 1x60}
      - {series: 'gpuwhy_report_timestamp_seconds{job="node", instance="fresh", command="bench"}', values: 0x60}
      - {series: 'gpuwhy_report_timestamp_seconds{job="node", instance="old", command="doctor"}', values: 0x60}
      - {series: 'gpuwhy_report_timestamp_seconds{job="node", instance="gone", command="doctor"}', values: 0x5 stale}
      - {series: 'up{job="node", instance="gone"}', values: 1x60}
      - {series: 'gpuwhy_report_timestamp_seconds{job="node", instance="down", command="doctor"}', values: 0x5 stale}
      - {series: 'up{job="node", instance="down"}', values: 1x5 0x55}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GPUReportStale", instance="old"}', value: 1}
          - {labels: '{alertname="GPUReportGone", instance="gone"}', value: 1}
