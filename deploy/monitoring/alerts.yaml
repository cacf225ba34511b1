# Prometheus alert rules for one installation of Rowhouse. docs/monitoring.md explains the metrics.
groups:
  - name: rowhouse
    rules:
      - alert: RowhouseUnwatched
        expr: absent(rowhouse_up)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No metrics come from Rowhouse.
          remedy: Check that the server and its watcher run, and that Prometheus can reach the watcher.

      - alert: RowhouseProcessDown
        expr: rowhouse_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.process }} {{ $labels.replica }} does not answer.
          remedy: Look at its log, and at the watcher's.

      - alert: RowhouseProcessRestarting
        expr: changes(rowhouse_process_start_time_seconds[15m]) > 3
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.process }} has started {{ $value }} times in 15 minutes.
          remedy: Its log says why it ends.

      - alert: RowhouseDatabaseDown
        expr: rowhouse_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The database does not answer the edge.
          remedy: Check the database server or the disk. The edge's log has the error.

      - alert: RowhouseDiskLow
        expr: rowhouse_disk_free_bytes / rowhouse_disk_size_bytes < 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.process }}'s disk has {{ $value | humanizePercentage }} free.
          remedy: Free some, or enlarge it. The console's Boxes page shows the largest homes.

      - alert: RowhouseMemoryLow
        expr: rowhouse_host_memory_available_bytes / rowhouse_host_memory_bytes < 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The machine has {{ $value | humanizePercentage }} of its memory left.
          remedy: Lower `max_boxes`, or the agents' memory, idle time or hibernation time.

      - alert: RowhouseBoxesDoNotStart
        expr: increase(rowhouse_box_starts_total{outcome="failed"}[15m]) > 2
        labels: { severity: critical }
        annotations:
          summary: Boxes keep failing to start.
          remedy: The orchestrator's log has the cause.

      - alert: RowhouseBoxesFull
        expr: increase(rowhouse_box_starts_total{outcome="full"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Members were turned away, as every box that may run was in use.
          remedy: Raise `max_boxes`, or have fewer agents stay on.

      - alert: RowhouseBoxesStartSlowly
        expr: histogram_quantile(0.9, sum by (le) (rate(rowhouse_box_start_duration_seconds_bucket[30m]))) > 30
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: One start in ten takes more than {{ $value | humanizeDuration }}.
          remedy: Check the load, the image's registry and, on Kubernetes, the room on the nodes.

      - alert: RowhouseTurnsFailing
        expr: |
          sum(increase(rowhouse_turns_total{outcome=~"failed|interrupted"}[15m])) > 4
          and
          sum(rate(rowhouse_turns_total{outcome=~"failed|interrupted"}[15m]))
            / sum(rate(rowhouse_turns_total[15m])) > 0.2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: More than a fifth of turns fail.
          remedy: Check the providers, the budgets and the boxes' starts.

      - alert: RowhouseProvidersFailing
        expr: |
          sum(increase(rowhouse_provider_calls_total{outcome!="answered"}[15m])) > 9
          and
          sum(rate(rowhouse_provider_calls_total{outcome!="answered"}[15m]))
            / sum(rate(rowhouse_provider_calls_total[15m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Providers fail or refuse more than half of all calls.
          remedy: Check each provider's key and status. The broker's log has each call's HTTP status.

      - alert: RowhouseServerErrors
        expr: sum(increase(rowhouse_http_responses_total{status="500"}[15m])) > 4
        labels: { severity: warning }
        annotations:
          summary: The edge answers requests with internal errors.
          remedy: Its log has each cause.

      - alert: RowhouseBackupFailed
        expr: max(rowhouse_backup_failing) == 1
        labels: { severity: critical }
        annotations:
          summary: The last backup failed or is incomplete.
          remedy: The console's Backups page has the cause.

      - alert: RowhouseBackupOverdue
        expr: time() - max(rowhouse_backup_success_time_seconds) > 2 * max(rowhouse_backup_interval_seconds > 0)
        for: 1h
        labels: { severity: critical }
        annotations:
          summary: There has been no whole backup for two rounds of the schedule.
          remedy: Look at the console's Backups page, and at the edge's log.

      - alert: RowhouseNeverBackedUp
        expr: max(rowhouse_backup_success_time_seconds) == 0 and max(rowhouse_backup_interval_seconds) == 0
        for: 1d
        labels: { severity: warning }
        annotations:
          summary: Rowhouse has no backup and no schedule for one.
          remedy: Set a schedule on the console's Backups page.
