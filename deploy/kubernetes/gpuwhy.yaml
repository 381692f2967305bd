# Checks each GPU node every five minutes. Set the image to where you have pushed the Dockerfile's.
apiVersion: v1
kind: Namespace
metadata:
  name: gpuwhy
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpuwhy
  namespace: gpuwhy
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuwhy
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpuwhy
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9100"
    spec:
      # NVIDIA's GPU Operator makes both the class and the label.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: check
          image: gpuwhy
          imagePullPolicy: IfNotPresent
          command:
            - sh
            - -c
            - |
              trap exit TERM
              while :; do
                gpuwhy health --expect-gpus "$EXPECT_GPUS" --textfile "$TEXTFILE"
                sleep 300 & wait $!
              done
          env:
            # This shows it the GPUs. A request for nvidia.com/gpu would take them from workloads.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            # The fewest that one of these nodes should have.
            - {name: EXPECT_GPUS, value: "1"}
            - {name: TEXTFILE, value: /metrics/gpuwhy.prom}
          # It has no limit of CPU, which would make the driver look slow.
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: metrics, mountPath: /metrics}
            - {name: scratch, mountPath: /tmp}
        # An exporter of its own spares the pod a hostPath, which the restricted standard forbids.
        - name: metrics
          image: prom/node-exporter:v1.9.1
          args:
            - --collector.disable-defaults
            - --collector.textfile
            - --collector.textfile.directory=/metrics
            - --web.disable-exporter-metrics
          ports:
            - {name: metrics, containerPort: 9100}
          resources:
            requests: {cpu: 5m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: metrics, mountPath: /metrics, readOnly: true}
      volumes:
        - name: metrics
          emptyDir: {medium: Memory, sizeLimit: 4Mi}
        - name: scratch
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
