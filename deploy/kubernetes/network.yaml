# Ray's ports are open to samehand's own pods alone. Others reach only the service's HTTP port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: samehand-ray
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: samehand}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: samehand}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: samehand-http
spec:
  podSelector:
    matchLabels: {samehand/role: service}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8000}]
