apiVersion: 1
providers:
  - name: snowstream
    type: file
    options:
      path: /etc/grafana/dashboards
