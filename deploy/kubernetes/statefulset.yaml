apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: snowstream
  labels:
    app.kubernetes.io/name: snowstream
spec:
  serviceName: snowstream
  replicas: 2 # One serves each shard, and the other stands by.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: snowstream
      app.kubernetes.io/component: replica
  template:
    metadata:
      labels:
        app.kubernetes.io/name: snowstream
        app.kubernetes.io/component: replica
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60 # For the last snapshot. The standby serves meanwhile.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch # Or each mount would open the snapshots to the group.
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: snowstream
              app.kubernetes.io/component: replica
      containers:
        - name: snowstream
          image: snowstream
          args: [run]
          env:
            - name: SNOWSTREAM_METRICS__HOST
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: metrics, containerPort: 9464}
          # It passes during a long catch-up, so no startup probe has to guess how long that takes.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 20
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          # A rolling update waits for this, so there is always a warm replica to take over.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: # For one shard at the default limits. See docs/operations.md.
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /srv/snowstream/state}
            - {name: config, mountPath: /srv/snowstream/config.yaml, subPath: config.yaml}
            - {name: secrets, mountPath: /etc/snowstream/secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: snowstream}
        - name: secrets
          secret: {secretName: snowstream, optional: true, defaultMode: 288} # 0440
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi} # snapshots.keep.max_bytes, and room to write more.
