# Values with which the chart renders its rules and its dashboard for a Shoot. docs/monitoring.md has the command.
monitoring:
  prometheusRule:
    enabled: true
    labels:
      prometheus: shoot
    # As on Gardener's own alert for MCM. With `visibility: all`, the Shoot's owner gets the alerts too.
    alertLabels:
      service: machine-controller-manager
      type: seed
      visibility: operator
  dashboard:
    enabled: true
    labels:
      dashboard.monitoring.gardener.cloud/shoot: "true"
