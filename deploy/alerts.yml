# Prometheus alert rules for muster. They expect the services' scrape job to be named "muster".
groups:
  - name: muster
    rules:
      - alert: MusterServiceDown
        expr: up{job="muster"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: MusterServiceUnhealthy
        expr: muster_healthy == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.service }} service lacks something that it needs. `muster status` says what."
      - alert: MusterMembersAway
        expr: max(muster_members_online) / max(muster_members) < 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the members are online."
      - alert: MusterContextsFailing
        expr: max(muster_contexts_failing) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} contexts failed to open. `muster agents --offline` says which, and why."
      - alert: MusterRunsLost
        # A counter that has just appeared has no increase yet.
        expr: >-
          sum(increase(muster_runs_total{status="lost"}[15m])) > 0
          or sum(muster_runs_total{status="lost"} unless muster_runs_total{status="lost"} offset 15m) > 0
        labels: { severity: warning }
        annotations:
          summary: Agents went silent during runs, which may or may not have happened.
      - alert: MusterRunsPilingUp
        expr: max(muster_runs_waiting) > 1000 and max(delta(muster_runs_waiting[30m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} runs wait for their turn or their member, and the number grows."
      - alert: MusterOutputStaysInRedis
        expr: max(min_over_time(muster_jobs_unmoved[30m])) > 0 and max(delta(muster_jobs_unmoved[30m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The output of {{ $value }} jobs has not moved to the file service. The job-result service's log says why."
      - alert: MusterNotificationsFailing
        expr: max(muster_notifications_failing) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} notifications cannot be sent. `muster notify list` says why."
      - alert: MusterSlotsMissed
        # A replica that has just started counts what it missed before it is first scraped.
        expr: >-
          sum(increase(muster_slots_total{outcome="missed"}[1h])) > 0
          or sum(muster_slots_total{outcome="missed"} unless muster_slots_total{outcome="missed"} offset 1h) > 0
        labels: { severity: warning }
        annotations:
          summary: Schedules have missed slots. `muster schedule list` shows each one's last.
      - alert: MusterSlowPublishing
        expr: histogram_quantile(0.99, sum by (le) (rate(muster_rpc_duration_seconds_bucket{rpc="ResolveTarget"}[10m]))) > 2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Resolving and logging a job takes over 2 s. Look at Redis's disk and replicas.
      - alert: MusterInternalErrors
        expr: sum by (service) (rate(muster_rpc_duration_seconds_count{code="INTERNAL"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Calls fail unexpectedly in the {{ $labels.service }} service. Its log has the cause."
      - alert: MusterCertificateNotRenewed
        # For certificates of 30 days, which are renewed with 20 left.
        expr: muster_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}."
