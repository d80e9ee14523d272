# Makes a Shoot's Prometheus scrape the metrics of mcm-driver that Gardener's own ServiceMonitor drops.
# Apply it to the Shoot's namespace in the seed. See docs/monitoring.md.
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
      # The `endpoint` label keeps the `up` series of this scrape apart from that of Gardener's scrape.
      # Do not change the `job` label. Gardener's health check fails for a job that keeps no samples, and this scrape
      # may keep none while the Shoot runs the sidecar that Gardener ships.
      relabelings:
        - action: replace
          targetLabel: endpoint
          replacement: mcm-driver
      # Gardener's list of metrics to keep misspells the second name (`request` for `requests`), so Gardener drops
      # that metric, and keeping it here does not duplicate it.
      metricRelabelings:
        - action: keep
          sourceLabels: [__name__]
          regex: mcm_driver_.+|mcm_cloud_api_driver_requests_failed_total
