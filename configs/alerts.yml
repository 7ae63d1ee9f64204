# Prometheus alert rules. They expect two scrape jobs: "topicbridge", and RabbitMQ's
# rabbitmq_prometheus plugin at /metrics/detailed?family=queue_coarse_metrics.
# Fit the thresholds to your traffic and your disk.
groups:
  - name: topicbridge
    rules:
      # RabbitMQ's own metric, so that it fires while the bridge is down.
      - alert: TopicbridgeTapGrowing
        expr: |
          max by (vhost) (rabbitmq_detailed_queue_messages{queue="topicbridge.tap"}) > 10000
          and max by (vhost) (deriv(rabbitmq_detailed_queue_messages{queue="topicbridge.tap"}[5m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The tap of vhost {{ $labels.vhost }} is growing, and will fill RabbitMQ's disk
          description: Start the bridge or restore the target. If the bridge is retired, run "topicbridge untap".

      - alert: TopicbridgeTapUnwatched
        expr: absent(rabbitmq_detailed_queue_messages{queue="topicbridge.tap"})
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: RabbitMQ reports no tap, so TopicbridgeTapGrowing cannot fire

      # With RabbitMQ's own depth and the last limit seen, so that it fires while the bridge is down.
      - alert: TopicbridgeTapNearLimit
        expr: |
          max by (vhost) (rabbitmq_detailed_queue_messages{queue="topicbridge.tap"} or topicbridge_tap_messages)
            >= 0.8 * max by (vhost) (last_over_time(topicbridge_tap_limit_messages[7d]) > 0)
          or max by (vhost) (topicbridge_tap_bytes) >= 0.8 * max by (vhost) (topicbridge_tap_limit_bytes > 0)
        labels: { severity: critical }
        annotations:
          summary: The tap of vhost {{ $labels.vhost }} is near its limit
          description: When it is full, RabbitMQ nacks the publishers and the twins miss messages. Start the bridge or restore the target.

      - alert: TopicbridgeParkedNearLimit
        expr: |
          max by (vhost) (topicbridge_parked_messages) >= 0.8 * max by (vhost) (topicbridge_parked_limit_messages > 0)
          or max by (vhost) (topicbridge_parked_bytes) >= 0.8 * max by (vhost) (topicbridge_parked_limit_bytes > 0)
        labels: { severity: critical }
        annotations:
          summary: The parked queue of vhost {{ $labels.vhost }} is near its limit
          description: When it is full, the bridge holds what it cannot park, and the tap fills. Run "topicbridge parked replay".

      - alert: TopicbridgeDown
        expr: up{job="topicbridge"} == 0 or absent(up{job="topicbridge"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A bridge is down. Unless a standby took over, its tap is filling

      - alert: TopicbridgeDisconnected
        expr: topicbridge_connected == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The bridge cannot reach vhost {{ $labels.vhost }} on RabbitMQ

      - alert: TopicbridgeHolding
        expr: topicbridge_holding == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The target of vhost {{ $labels.vhost }} is down or refuses messages

      # The first is RabbitMQ's own metric, for the same reason as the tap's.
      - alert: TopicbridgeWaiting
        expr: |
          max by (vhost, queue) (rabbitmq_detailed_queue_messages{queue=~"topicbridge\\.overflow\\..+"}) > 0
          unless on (vhost) topicbridge_connected == 1
          or max by (vhost, queue) (topicbridge_waiting_messages) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} copies for {{ $labels.queue }} in vhost {{ $labels.vhost }} wait on RabbitMQ, and fill its disk"
          description: The twin refuses them. The bridge's log says why; mostly it needs a consumer, a larger quota or mirror_ttl.

      - alert: TopicbridgeParked
        expr: max by (vhost) (topicbridge_parked_messages) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} messages of vhost {{ $labels.vhost }} are parked"

      - alert: TopicbridgeGap
        expr: increase(topicbridge_tap_gaps_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: The tap or an overflow queue of vhost {{ $labels.vhost }} was deleted, so its twins missed messages

      # Summed first, since a queue's series begins only with its first interval.
      - alert: TopicbridgeBlind
        expr: max by (vhost) (increase(sum by (vhost, instance) (topicbridge_blind_intervals_total)[1h:1m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Twins of vhost {{ $labels.vhost }} may have missed messages
          description: Run "topicbridge status" to see which, and when.

      - alert: TopicbridgeBrokenPromise
        expr: max by (vhost) (increase(sum by (vhost, instance) (topicbridge_broken_promises_total)[1h:1m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Routing keys in vhost {{ $labels.vhost }} break their exchange's promise
          description: The twins get those messages, but their producers cannot move. The bridge's log has an example.

      - alert: TopicbridgeDrift
        expr: topicbridge_drift > 0 or topicbridge_target_changes > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A broker differs from the plan of vhost {{ $labels.vhost }}
          description: Run "topicbridge status" to see how.
