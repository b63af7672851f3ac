apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: samehand-service
spec:
  serviceName: samehand-service
  replicas: 1
  selector:
    matchLabels: {samehand/role: service}
  template:
    metadata:
      labels: {app.kubernetes.io/part-of: samehand, samehand/role: service}
    spec:
      automountServiceAccountToken: false
      # A Service named like the program would otherwise set SAMEHAND_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: service
          image: samehand:0.1.0
          command:
            - samehand
            - serve
            - $(ARCHIVE)
            - --address=samehand-head-svc:6379
            - --replicas=2
            - --host=0.0.0.0
            - --watch=$(SCANS)
          envFrom:
            - configMapRef: {name: samehand}
            - secretRef: {name: samehand}
          ports:
            - {name: http, containerPort: 8000}
          # It listens once the partitions are filled, which can take long: so no liveness probe.
          readinessProbe: {httpGet: {path: /health, port: http}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/samehand}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
  volumeClaimTemplates:
    - metadata: {name: cache}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: samehand-service
spec:
  selector: {samehand/role: service}
  ports:
    - {name: http, port: 8000, targetPort: http}
