#!/bin/sh
# Prints the alerts as a PrometheusRule. They cover every pipeline, so apply them once:
#   deploy/kubernetes/prometheus-rule.sh | kubectl apply -f -
set -eu

cat <<'HEAD'
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: snowstream
  labels:
    app.kubernetes.io/name: snowstream
spec:
HEAD
sed 's/^./  &/' "$(dirname "$0")/../prometheus/alerts.yml"
