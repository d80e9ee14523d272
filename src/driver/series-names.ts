/** What the driver's metrics and `mcm-driver holds`, which reads them, must spell alike. */
export const CLASS_LABELS = ["provider", "class_namespace", "class"] as const;

export const HOLD_SERIES = {
  onHold: "mcm_driver_classes_on_hold",
  waiting: "mcm_driver_waiting_machines",
  start: "mcm_driver_hold_start_time_seconds",
  nextAttempt: "mcm_driver_hold_next_attempt_time_seconds",
  shortage: "mcm_driver_hold_shortage",
  keptParts: "mcm_driver_kept_parts",
  keptBytes: "mcm_driver_kept_storage_bytes",
} as const;
