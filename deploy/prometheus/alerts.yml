# Alerts on what `gpuwhy health --textfile` or `gpuwhy --machine-only --textfile` leaves for node_exporter.
# They assume a check about every five minutes. Both commands label their series command="doctor".
groups:
  - name: gpuwhy
    rules:
      # The wait spans two checks, so a node that is booting or a driver that was busy once pages nobody.
      - alert: GPUFault
        expr: >-
          max without (confidence) (gpuwhy_finding{command="doctor", severity="error", caused_by="",
          id=~"gpu-fell-off-bus|gpu-missing|gpu-fault|ecc-error|power-supply|iommu|wrong-results|hang|probe-failed|driver-not-loaded|driver-mismatch|open-modules-required|fabric-manager|uvm-broken"})
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.id }}"
          description: "Run gpuwhy there for the evidence and the fix."

      # A GPU that is full is doing its job, so gpu-memory-held is not among these.
      - alert: GPUDegraded
        expr: >-
          max without (confidence) (gpuwhy_finding{command="doctor", severity="warning", caused_by="",
          id=~"throttling|pcie-degraded|power-supply|ecc-error|driver-mismatch|driver-regression"})
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.id }}"
          description: "Run gpuwhy there for the evidence and the fix."

      - alert: GPUsNotChecked
        expr: >-
          gpuwhy_report_unfinished{command="doctor"} == 1
          or (gpuwhy_report_unfinished{command="doctor"} unless ignoring (step, gpu, result) gpuwhy_probes{step="nvml", result="passed"})
          or max without (step, gpu, result) (gpuwhy_probes{command="doctor", step=~"load-driver|init", result!="passed"})
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "gpuwhy cannot examine the GPUs of {{ $labels.instance }}"
          description: "A lack of other alerts says nothing about them. Run gpuwhy there."

      - alert: GPUReportStale
        expr: time() - gpuwhy_report_timestamp_seconds{command="doctor"} > 1800
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "gpuwhy's report on {{ $labels.instance }} is over half an hour old"
          description: "Its check no longer runs, or waits for a worker that is stuck in the driver."

      # A node that is down, or a pod that was replaced, is not this alert's business.
      - alert: GPUReportGone
        expr: >-
          (max_over_time(gpuwhy_report_timestamp_seconds{command="doctor"}[1d]) unless gpuwhy_report_timestamp_seconds)
          and on (job, instance) up == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "node_exporter on {{ $labels.instance }} no longer has gpuwhy's report"
          description: "The file was removed, or cannot be read."
