# Prometheus rules, for a job named samehand that scrapes /metrics with the read token.
groups:
  - name: samehand
    rules:
      - alert: SamehandDown
        expr: up{job="samehand"} == 0
        for: 5m
        annotations:
          summary: The service does not answer. On a cluster, look at the head first.
      - alert: SamehandPartitionLost
        expr: samehand_replicas == 0 and on (instance) samehand_pages{result="indexed"} > 0
        for: 1m
        annotations:
          summary: A partition has no replica that can answer, so searches fail.
      - alert: SamehandReplicaLost
        expr: samehand_replicas < max_over_time(samehand_replicas[15d])
        for: 30m
        annotations:
          summary: A lost replica has not come back. Add a node.
      - alert: SamehandBehind
        expr: samehand_lag_seconds > 1800
        annotations:
          summary: New pages are not found. The service's log says why.
      - alert: SamehandErrors
        expr: >
          sum(rate(samehand_requests_total{status=~"5.."}[10m]))
          > 0.01 * sum(rate(samehand_requests_total[10m]))
        for: 10m
        annotations:
          summary: Over 1% of requests fail. The service is overloaded, or storage is failing.
      - alert: SamehandPagesFail
        expr: delta(samehand_pages{result="failed"}[1h]) > 100
        annotations:
          summary: Many scans cannot be read. `samehand status --list` says why.
      - alert: SamehandRecallLow
        expr: samehand_index_recall < 0.99
        annotations:
          summary: The index misses near pages.
