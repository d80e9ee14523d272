/** The names of the metrics that `mcm-driver holds` reads, shared so that the driver and the command agree. */
export const HOLD_SERIES = {
  onHold: "mcm_driver_classes_on_hold",
  waiting: "mcm_driver_waiting_machines",
  start: "mcm_driver_hold_start_time_seconds",
  nextAttempt: "mcm_driver_hold_next_attempt_time_seconds",
  shortage: "mcm_driver_hold_shortage",
  keptParts: "mcm_driver_kept_parts",
  keptBytes: "mcm_driver_kept_storage_bytes",
} as const;

export const RESOURCE_SERIES = {
  made: "mcm_driver_resources_made_total",
  reused: "mcm_driver_resources_reused_total",
  released: "mcm_driver_resources_released_total",
  swept: "mcm_driver_resources_swept_total",
} as const;
