apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: snowstream
  labels:
    app.kubernetes.io/name: snowstream
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: snowstream
  endpoints:
    - {port: metrics, path: /metrics, interval: 15s}
