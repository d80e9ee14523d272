# Has a Shoot's Prometheus scrape what Gardener's own ServiceMonitor drops. docs/monitoring.md says where to apply it.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: shoot-mcm-driver
  labels:
    prometheus: shoot
spec:
  selector:
    matchLabels:
      app: kubernetes
      role: machine-controller-manager
  endpoints:
    - port: providermetrics
      # `endpoint` tells this scrape's `up` from that of Gardener's. `job` must stay Gardener's: its health check fails
      # a job that keeps no sample, as ours may under upstream's sidecar.
      relabelings:
        - action: replace
          targetLabel: endpoint
          replacement: mcm-driver
      # Gardener's list has the second name too, but with `request` for `requests`, so it matches nothing there.
      metricRelabelings:
        - action: keep
          sourceLabels: [__name__]
          regex: mcm_driver_.+|mcm_cloud_api_driver_requests_failed_total
