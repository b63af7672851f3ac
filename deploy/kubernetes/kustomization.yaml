# Needs the KubeRay operator, and the Secret that docs/operating.md describes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: samehand
resources: [cluster.yaml, service.yaml, network.yaml]
