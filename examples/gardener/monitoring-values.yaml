# Helm values that render the chart's alert rules and dashboard with the labels by which a Shoot's Prometheus and
# Plutono find them. docs/monitoring.md has the command.
monitoring:
  prometheusRule:
    enabled: true
    labels:
      prometheus: shoot
    # These are the labels of Gardener's own alert for machine-controller-manager, which goes to the operator.
    # With `visibility: all`, the Shoot's owner gets the alerts too.
    alertLabels:
      service: machine-controller-manager
      type: seed
      visibility: operator
  dashboard:
    enabled: true
    labels:
      dashboard.monitoring.gardener.cloud/shoot: "true"
