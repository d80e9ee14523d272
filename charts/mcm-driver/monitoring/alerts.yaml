# A rule file for Prometheus 2.42 or later, as it stands. The chart narrows each `namespace` matcher to its release.
#
# No alert has a pod's labels, so two replicas give one alert, and `keep_firing_for` carries it over a restart.
groups:
  - name: mcm-driver
    rules:
      # `for` leaves out a class whose Machines the autoscaler deletes as soon as they are refused.
      - alert: McmDriverLongHold
        expr: |
          time() - min by (namespace, provider, class) (mcm_driver_hold_start_time_seconds{namespace=~".*"}) > 30 * 60
        for: 5m
        keep_firing_for: 10m
        labels:
          severity: critical
        annotations:
          summary: Machines are waiting for room in the cloud.
          description: >-
            The cloud has had no room for MachineClass {{ $labels.class }} in {{ $labels.namespace }}
            for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#mcmdriverlonghold

      # The counter is born at 1, which is no change, so a new series counts too. The controller repeats a rejected call
      # within 10 minutes, in an idle cluster too. `for` is longer than the window, so one rejection is not enough.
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

      # A new driver says 0 until the orphan collector's delete has failed once more, which can take minutes.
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
