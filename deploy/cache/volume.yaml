# The first run compiles, and every later one finds the result. Pick a storage class that is a disk, and not NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cuda-cache
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: app-with-cache-volume
spec:
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: app
          image: my-app
          command: ["/opt/app/bin/app"]
          env:
            - {name: CUDA_CACHE_PATH, value: /cuda-cache}
            - {name: CUDA_CACHE_MAXSIZE, value: "4294967296"}
          resources:
            limits: {nvidia.com/gpu: 1}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: cuda-cache, mountPath: /cuda-cache}
      volumes:
        - name: cuda-cache
          persistentVolumeClaim: {claimName: cuda-cache}
