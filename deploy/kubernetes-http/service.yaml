apiVersion: v1
kind: Service
metadata:
  name: snowstream-http
spec:
  selector:
    app.kubernetes.io/name: snowstream
    app.kubernetes.io/component: http
  ports:
    - {name: http, port: 8080, targetPort: http}
