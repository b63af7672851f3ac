apiVersion: v1
kind: ConfigMap
metadata:
  name: samehand
data:
  ARCHIVE: s3://samehand/archive
  SCANS: s3://samehand/scans
  AWS_ENDPOINT_URL: http://store:9000
  AWS_REGION: us-east-1
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: samehand
  annotations:
    # KubeRay's own `ray start` would probe the metadata addresses of clouds.
    ray.io/overwrite-container-cmd: "true"
spec:
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0"}
    template:
      metadata:
        labels: {app.kubernetes.io/part-of: samehand}
      spec:
        automountServiceAccountToken: false
        securityContext: &pod
          runAsNonRoot: true
          runAsUser: 10001
          fsGroup: 10001
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: head
            image: samehand:0.1.0
            command: [samehand, node, --host=$(POD_IP), --cores=0]
            env:
              - &address {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - &token
                name: RAY_AUTH_TOKEN
                valueFrom: {secretKeyRef: {name: samehand, key: RAY_AUTH_TOKEN}}
            ports:
              - {name: gcs-server, containerPort: 6379}
            # KubeRay's own probes ask the dashboard, which is off.
            readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 2}
            livenessProbe: {tcpSocket: {port: 6379}, initialDelaySeconds: 60}
            securityContext: &container
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            resources:
              requests: {cpu: "2", memory: 4Gi}
              limits: {memory: 4Gi}
  workerGroupSpecs:
    - groupName: workers
      replicas: 3
      minReplicas: 2
      maxReplicas: 256
      rayStartParams: {}
      template:
        metadata:
          labels: {app.kubernetes.io/part-of: samehand, samehand/role: worker}
        spec:
          automountServiceAccountToken: false
          securityContext: *pod
          # Ray keeps replicas in different pods. This keeps the pods on different machines.
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector: {matchLabels: {samehand/role: worker}}
          containers:
            - name: worker
              image: samehand:0.1.0
              command: [samehand, node, "--join=samehand-head-svc:6379", --host=$(POD_IP), --cores=8]
              env:
                - *address
                - *token
                - name: AWS_ACCESS_KEY_ID
                  valueFrom: {secretKeyRef: {name: samehand, key: AWS_ACCESS_KEY_ID}}
                - name: AWS_SECRET_ACCESS_KEY
                  valueFrom: {secretKeyRef: {name: samehand, key: AWS_SECRET_ACCESS_KEY}}
              envFrom: [{configMapRef: {name: samehand}}]
              # A node that Ray has given up on ends by itself, so there is nothing more to probe.
              readinessProbe: {exec: {command: ["true"]}}
              livenessProbe: {exec: {command: ["true"]}}
              securityContext: *container
              resources:
                requests: {cpu: "8", memory: 16Gi, ephemeral-storage: 100Gi}
                limits: {memory: 16Gi}
              volumeMounts: [{name: cache, mountPath: /var/cache/samehand}]
          volumes: [{name: cache, emptyDir: {}}]
