# Prometheus 2.42 or later can load this rule file unchanged. When the chart installs it, the chart limits each
# `namespace` matcher to the release's namespace.
#
# No alert has the labels of a pod, so two replicas raise only one alert. `keep_firing_for` keeps an alert firing while
# the pod restarts.
groups:
  - name: mcm-driver
    rules:
      # A class is on hold while the driver pauses its creates because the cloud is out of capacity. `for` excludes a
      # class whose Machines the autoscaler deletes as soon as their create fails.
      - alert: McmDriverLongHold
        expr: |
          time() - min by (namespace, provider, class) (mcm_driver_hold_start_time_seconds{namespace=~".*"}) > 30 * 60
        for: 5m
        keep_firing_for: 10m
        labels:
          severity: critical
        annotations:
          summary: Machines are waiting for capacity in the cloud.
          description: >-
            The cloud has had no capacity for MachineClass {{ $labels.class }} in {{ $labels.namespace }}
            for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#mcmdriverlonghold

      # The counter's series first appears with the value 1, which `changes` does not see, so the second clause also
      # matches a new series. The controller repeats a rejected call within 10 minutes, even in an idle cluster. `for`
      # is longer than the 15m window, so a single rejection does not raise the alert.
      - alert: McmDriverLoginRejected
        expr: |
          count by (namespace, provider) (
            changes(mcm_cloud_api_driver_requests_failed_total{namespace=~".*", error_code="Unauthenticated"}[15m]) > 0
            or (
              mcm_cloud_api_driver_requests_failed_total{namespace=~".*", error_code="Unauthenticated"}
              unless mcm_cloud_api_driver_requests_failed_total{namespace=~".*", error_code="Unauthenticated"} offset 15m
            )
          )
        for: 20m
        keep_firing_for: 5m
        labels:
          severity: critical
        annotations:
          summary: The cloud rejects the driver's credentials.
          description: >-
            A MachineClass in {{ $labels.namespace }} cannot log in to {{ $labels.provider }},
            so its Machines can be neither created nor deleted.
          runbook: docs/runbook.md#mcmdriverloginrejected

      # A leftover is a set of resources that were made for a Machine name and have no server. After a restart, the
      # driver reports 0 until MCM's orphan collector has failed to delete it again. That can take minutes, hence the
      # long `keep_firing_for`.
      - alert: McmDriverLeftoverStuck
        expr: |
          max by (namespace, provider) (mcm_driver_stuck_leftovers{namespace=~".*"}) > 0
        for: 1h
        keep_firing_for: 20m
        labels:
          severity: warning
        annotations:
          summary: The orphan collector cannot delete a leftover.
          description: >-
            Servers and leftovers of {{ $labels.namespace }} that {{ $labels.provider }} still has,
            although the orphan collector has tried to delete them: {{ $value }}.
          runbook: docs/runbook.md#mcmdriverleftoverstuck

      - alert: McmDriverLeftoverUnproven
        expr: |
          max by (namespace, provider) (mcm_driver_unproven_parts{namespace=~".*"}) > 0
        for: 1h
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: A volume or port has no server, and the driver will not delete it.
          description: >-
            Volumes and ports of {{ $labels.namespace }} that stay on {{ $labels.provider }} until somebody
            removes them, since nothing proves them unused: {{ $value }}.
          runbook: docs/runbook.md#mcmdriverleftoverunproven
