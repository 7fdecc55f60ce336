apiVersion: apps/v1
kind: Deployment
metadata:
  name: snowstream-http
  labels:
    app.kubernetes.io/name: snowstream
spec:
  replicas: 2 # They own no shard, so any number may come and go.
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: snowstream
      app.kubernetes.io/component: http
  template:
    metadata:
      labels:
        app.kubernetes.io/name: snowstream
        app.kubernetes.io/component: http
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: snowstream
              app.kubernetes.io/component: http
      containers:
        - name: snowstream
          image: snowstream
          args: [run]
          env:
            - name: SNOWSTREAM_METRICS__HOST
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: SNOWSTREAM_API__HOST
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: SNOWSTREAM_API__PORT, value: "8080"}
            - {name: SNOWSTREAM_API__TOKEN_FILE, value: /etc/snowstream/secrets/api-token}
            - {name: SNOWSTREAM_API__ONLY, value: "true"}
            - {name: SNOWSTREAM_SNAPSHOTS__KEEP__MAX_BYTES, value: "0"} # Only the newest.
          ports:
            - {name: metrics, containerPort: 9464}
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 20
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          # On this port it passes while Kafka is away, since the model in memory still answers.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: # Requests still come until the Service has dropped the pod.
              exec: {command: [sleep, "5"]}
          resources:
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
        - name: state
          emptyDir: {sizeLimit: 8Gi}
        - name: config
          configMap: {name: snowstream}
        - name: secrets
          secret: {secretName: snowstream, defaultMode: 288} # 0440
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
