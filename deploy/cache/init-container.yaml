# Each pod compiles on all its cores before the program starts, for whatever GPU and driver it gets. The image must hold gpuwhy.
apiVersion: batch/v1
kind: Job
metadata:
  name: app-with-warming
spec:
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: warm
          image: my-app
          # Its findings go to the log. Without --fail-on never, a warning would keep the program from starting.
          command: ["gpuwhy", "warm", "/opt/app/lib", "--fail-on", "never"]
          env: &cache
            - {name: CUDA_CACHE_PATH, value: /cuda-cache}
            - {name: CUDA_CACHE_MAXSIZE, value: "4294967296"}
          resources:
            requests: {cpu: 8}
            limits: {nvidia.com/gpu: 1}
          securityContext: &plain {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: &mounts
            - {name: cuda-cache, mountPath: /cuda-cache}
      containers:
        - name: app
          image: my-app
          command: ["/opt/app/bin/app"]
          env: *cache
          resources:
            limits: {nvidia.com/gpu: 1}
          securityContext: *plain
          volumeMounts: *mounts
      volumes:
        - name: cuda-cache
          emptyDir: {sizeLimit: 5Gi}
