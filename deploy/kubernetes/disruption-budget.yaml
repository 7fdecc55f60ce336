apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: snowstream
  labels:
    app.kubernetes.io/name: snowstream
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: snowstream
      app.kubernetes.io/component: replica
