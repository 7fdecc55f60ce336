# All of ../kubernetes, and replicas that answer POST /predict. The Secret `snowstream` needs the
# key `api-token`. Name the image here too, and then: kubectl apply -k deploy/kubernetes-http

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../kubernetes
  - deployment.yaml
  - service.yaml

images:
  - name: snowstream
    newName: snowstream
    newTag: 0.2.0.dev0
