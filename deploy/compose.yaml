# A head, two workers, an object store and the service. docs/operating.md says how to start it.
name: samehand

x-samehand: &samehand
  image: samehand
  pull_policy: never
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  shm_size: 1gb
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [cluster]
  environment:
    AWS_ENDPOINT_URL: http://store:9000
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: samehand
  volumes:
    - ${SCANS:?name the folder of scans in deploy/.env}:/scans:ro
    - /var/cache/samehand

services:
  store:
    image: minio/minio:RELEASE.2025-01-20T14-49-07Z
    entrypoint: [sh, -c, "mkdir -p /data/samehand && exec minio server --quiet /data"]
    restart: unless-stopped
    networks: [cluster]
    environment:
      MINIO_ROOT_USER: samehand
      MINIO_ROOT_PASSWORD_FILE: /run/secrets/AWS_SECRET_ACCESS_KEY
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    secrets: [AWS_SECRET_ACCESS_KEY]
    volumes: ["archive:/data"]

  head:
    <<: *samehand
    command: [node, --host, head, --cores, "0"]
    secrets: [RAY_AUTH_TOKEN]
    volumes: []

  worker:
    <<: *samehand
    command: [node, --join, "head:6379", --cores, "${CORES_A_WORKER:-2}"]
    secrets: [RAY_AUTH_TOKEN, AWS_SECRET_ACCESS_KEY]
    depends_on: [head, store]
    deploy:
      replicas: 2

  # It ends with a message until the store and both workers are up, and is started again.
  service:
    <<: *samehand
    command:
      - serve
      - s3://samehand/archive
      - --address=head:6379
      - --replicas=2
      - --host=0.0.0.0
      - --watch=/scans
    secrets: [RAY_AUTH_TOKEN, AWS_SECRET_ACCESS_KEY, SAMEHAND_TOKEN]
    depends_on: [worker]
    networks: [cluster, front]
    ports: ["127.0.0.1:8000:8000"]

networks:
  # No route out. For IIIF sources, the workers need one.
  cluster:
    internal: true
  front:

volumes:
  archive:

secrets:
  RAY_AUTH_TOKEN:
    environment: RAY_AUTH_TOKEN
  AWS_SECRET_ACCESS_KEY:
    environment: STORE_PASSWORD
  SAMEHAND_TOKEN:
    environment: SAMEHAND_TOKEN
