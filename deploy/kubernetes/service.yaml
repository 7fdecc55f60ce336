apiVersion: v1
kind: Service
metadata:
  name: snowstream
  labels:
    app.kubernetes.io/name: snowstream
spec:
  clusterIP: None
  publishNotReadyAddresses: true # A replica that is catching up is scraped too.
  selector:
    app.kubernetes.io/name: snowstream
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
