# For `promtool test rules`. A series has a value each minute, and `1x9` is ten of them.
rule_files: [../../charts/mcm-driver/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a long hold fires once for two pods, survives a restart, and ends
    interval: 1m
    input_series:
      - series: mcm_driver_hold_start_time_seconds{namespace="a", pod="old", provider="openstack", class="big"}
        values: 0x49 stale
      - series: mcm_driver_hold_start_time_seconds{namespace="a", pod="twin", provider="openstack", class="big"}
        values: 60x49 stale
      - series: mcm_driver_hold_start_time_seconds{namespace="a", pod="new", provider="openstack", class="big"}
        values: _x58 0x21 stale
    alert_rule_test:
      - alertname: McmDriverLongHold
        eval_time: 40m
        exp_alerts:
          - exp_labels: { namespace: a, provider: openstack, class: big, severity: critical }
            exp_annotations:
              summary: Machines are waiting for capacity in the cloud.
              description: The cloud has had no capacity for MachineClass big in a for 40m 0s.
              runbook: docs/runbook.md#mcmdriverlonghold
    promql_expr_test:
      # One series that has fired from minute 36 to minute 89, with no gap. The other tests read the same way.
      - &first
        expr: min by (namespace) (min_over_time(timestamp(ALERTS{alertstate="firing"})[4h:1m])) / 60
        eval_time: 4h
        exp_samples: [{ labels: '{namespace="a"}', value: 36 }]
      - &minutes
        expr: sum by (namespace) (count_over_time(ALERTS{alertstate="firing"}[4h]))
        eval_time: 4h
        exp_samples: [{ labels: '{namespace="a"}', value: 54 }]

  - name: holds that are short, that make progress, or that the autoscaler cuts off wake nobody
    interval: 1m
    input_series:
      - series: mcm_driver_hold_start_time_seconds{namespace="a", provider="openstack", class="short"}
        values: 0x33 stale
      - series: mcm_driver_hold_start_time_seconds{namespace="a", provider="openstack", class="progress"}
        values: 0x24 1500x24 3000x24 stale
      - series: mcm_driver_hold_start_time_seconds{namespace="a", provider="openstack", class="autoscaled"}
        values: 0x2 stale _x30 0x2 stale _x30 0x2 stale
    promql_expr_test:
      - { <<: *minutes, exp_samples: [] }

  # The orphan collector's list is rejected at minutes 10, 20, 30, 40 and 50.
  - name: a rejected login in an idle cluster fires with no gap, and ends after the fix
    interval: 1m
    input_series:
      - series: mcm_cloud_api_driver_requests_failed_total{namespace="a", provider="openstack", operation="list_machine", error_code="Unauthenticated"}
        values: _x10 1x9 2x9 3x9 4x9 5x190
      - series: mcm_cloud_api_driver_requests_failed_total{namespace="a", provider="openstack", operation="create_machine", error_code="Unauthenticated"}
        values: _x25 1+1x10 11x200
    alert_rule_test:
      - alertname: McmDriverLoginRejected
        eval_time: 30m
        exp_alerts:
          - exp_labels: { namespace: a, provider: openstack, severity: critical }
            exp_annotations:
              summary: The cloud rejects the driver's credentials.
              description: A MachineClass in a cannot log in to openstack, so its Machines can be neither created nor deleted.
              runbook: docs/runbook.md#mcmdriverloginrejected
    promql_expr_test:
      - { <<: *first, exp_samples: [{ labels: '{namespace="a"}', value: 30 }] }
      - { <<: *minutes, exp_samples: [{ labels: '{namespace="a"}', value: 40 }] }

  # Each is rejected from minute 10 on, stops at minute 49, is back at minute 57, and is last rejected at minute 77.
  - name: a rejected login survives a new pod and a restarted container
    interval: 1m
    input_series:
      - series: mcm_cloud_api_driver_requests_failed_total{namespace="a", pod="old", provider="openstack", error_code="Unauthenticated"}
        values: _x10 1x9 2x9 3x9 4x8 stale
      - series: mcm_cloud_api_driver_requests_failed_total{namespace="a", pod="new", provider="openstack", error_code="Unauthenticated"}
        values: _x57 1x9 2x9 3x170
      - series: mcm_cloud_api_driver_requests_failed_total{namespace="b", pod="same", provider="openstack", error_code="Unauthenticated"}
        values: _x10 1x9 2x9 3x9 4x8 stale _x7 1x9 2x9 3x170
    promql_expr_test:
      - <<: *first
        exp_samples: [{ labels: '{namespace="a"}', value: 30 }, { labels: '{namespace="b"}', value: 30 }]
      - <<: *minutes
        exp_samples: [{ labels: '{namespace="a"}', value: 67 }, { labels: '{namespace="b"}', value: 67 }]

  - name: one rejection, old ones that Prometheus sees late, and other codes wake nobody
    interval: 1m
    input_series:
      - series: mcm_cloud_api_driver_requests_failed_total{namespace="once", provider="openstack", error_code="Unauthenticated"}
        values: _x10 1x60 2x170
      - series: mcm_cloud_api_driver_requests_failed_total{namespace="outage", provider="openstack", error_code="Unauthenticated"}
        values: 7x60 _x45 7x135
      - series: mcm_cloud_api_driver_requests_failed_total{namespace="other", provider="openstack", error_code="NotFound"}
        values: 1+1x240
    promql_expr_test:
      - { <<: *minutes, exp_samples: [] }

  - name: a stuck leftover fires after an hour, survives a restart, and ends
    interval: 1m
    input_series:
      - series: mcm_driver_stuck_leftovers{namespace="a", pod="old", provider="openstack"}
        values: 2x89 stale
      - series: mcm_driver_stuck_leftovers{namespace="a", pod="twin", provider="openstack"}
        values: 2x89 stale
      - series: mcm_driver_stuck_leftovers{namespace="a", pod="new", provider="openstack"}
        values: _x95 0x9 2x44 0x90
      - series: mcm_driver_stuck_leftovers{namespace="swept-at-the-next-pass", provider="openstack"}
        values: 1x34 0x200
    alert_rule_test:
      - alertname: McmDriverLeftoverStuck
        eval_time: 1h
        exp_alerts:
          - exp_labels: { namespace: a, provider: openstack, severity: warning }
            exp_annotations:
              summary: The orphan collector cannot delete a leftover.
              description: "Servers and leftovers of a that openstack still has, although the orphan collector has tried to delete them: 2."
              runbook: docs/runbook.md#mcmdriverleftoverstuck
    promql_expr_test:
      - { <<: *first, exp_samples: [{ labels: '{namespace="a"}', value: 60 }] }
      - { <<: *minutes, exp_samples: [{ labels: '{namespace="a"}', value: 110 }] }

  - name: an unproven part does too, also on a scrape that gives no namespace
    interval: 1m
    input_series:
      - series: mcm_driver_unproven_parts{instance="old", provider="openstack"}
        values: 3x89 stale
      - series: mcm_driver_unproven_parts{instance="new", provider="openstack"}
        values: _x95 3x54 0x90
      - series: mcm_driver_unproven_parts{namespace="seen-during-a-create", provider="openstack"}
        values: 1x34 0x200
      - series: mcm_driver_unproven_parts{namespace="a", provider="openstack"}
        values: _x180 3x60
    promql_expr_test:
      - <<: *first
        exp_samples: [{ labels: "{}", value: 60 }, { labels: '{namespace="a"}', value: 240 }]
      - <<: *minutes
        exp_samples: [{ labels: "{}", value: 100 }, { labels: '{namespace="a"}', value: 1 }]
