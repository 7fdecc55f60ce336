# Edit config.yaml and the image's name, and then: kubectl apply -k deploy/kubernetes

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - statefulset.yaml
  - service.yaml
  - disruption-budget.yaml
  - service-monitor.yaml # Needs the Prometheus Operator.

# The name gets a hash of the file, so that a changed config restarts the pods, one at a time.
configMapGenerator:
  - name: snowstream
    files: [config.yaml]

images:
  - name: snowstream
    newName: snowstream
    newTag: 0.2.0.dev0
