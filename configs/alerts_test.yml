# Unit tests of alerts.yml: promtool test rules configs/alerts_test.yml
# Samples are a minute apart. A vhost's name tells what it does.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: TapGrowing
    interval: 1m
    input_series:
      - series: 'rabbitmq_detailed_queue_messages{vhost="growing", queue="topicbridge.tap"}'
        values: 20000+1000x20
      - series: 'rabbitmq_detailed_queue_messages{vhost="shrinking", queue="topicbridge.tap"}'
        values: 90000-1000x20
      - series: 'rabbitmq_detailed_queue_messages{vhost="small", queue="topicbridge.tap"}'
        values: 0+10x20
      - series: 'rabbitmq_detailed_queue_messages{vhost="other", queue="orders"}'
        values: 20000+1000x20
    alert_rule_test:
      - eval_time: 3m
        alertname: TopicbridgeTapGrowing
        exp_alerts: []
      - eval_time: 10m
        alertname: TopicbridgeTapGrowing
        exp_alerts:
          - exp_labels: { severity: critical, vhost: growing }
            exp_annotations:
              summary: The tap of vhost growing is growing, and will fill RabbitMQ's disk
              description: Start the bridge or restore the target. If the bridge is retired, run "topicbridge untap".

  - name: TapUnwatched
    interval: 1m
    input_series:
      - series: 'rabbitmq_detailed_queue_messages{vhost="vanishing", queue="topicbridge.tap"}'
        values: 0x15 stale
    alert_rule_test:
      - eval_time: 20m
        alertname: TopicbridgeTapUnwatched
        exp_alerts: []
      - eval_time: 30m
        alertname: TopicbridgeTapUnwatched
        exp_alerts:
          - exp_labels: { severity: warning, queue: topicbridge.tap }
            exp_annotations:
              summary: RabbitMQ reports no tap, so TopicbridgeTapGrowing cannot fire

  - name: TapNearLimit
    interval: 1m
    input_series:
      - series: 'rabbitmq_detailed_queue_messages{vhost="bridge-down", queue="topicbridge.tap"}'
        values: 0+5x20
      - series: 'topicbridge_tap_limit_messages{vhost="bridge-down"}'
        values: 100 100 stale
      - series: 'topicbridge_tap_messages{vhost="messages"}'
        values: 79x10 80x10
      - series: 'topicbridge_tap_limit_messages{vhost="messages"}'
        values: 100x20
      - series: 'topicbridge_tap_bytes{vhost="bytes"}'
        values: 799x10 800x10
      - series: 'topicbridge_tap_limit_bytes{vhost="bytes"}'
        values: 1000x20
      - series: 'rabbitmq_detailed_queue_messages{vhost="unlimited", queue="topicbridge.tap"}'
        values: 5000x20
      - series: 'topicbridge_tap_limit_messages{vhost="unlimited"}'
        values: 0x20
      - series: 'topicbridge_tap_bytes{vhost="unlimited"}'
        values: 0x20
      - series: 'topicbridge_tap_limit_bytes{vhost="unlimited"}'
        values: 0x20
    alert_rule_test:
      - eval_time: 10m
        alertname: TopicbridgeTapNearLimit
        exp_alerts: []
      - eval_time: 16m
        alertname: TopicbridgeTapNearLimit
        exp_alerts:
          - exp_labels: { severity: critical, vhost: bridge-down }
            exp_annotations:
              summary: The tap of vhost bridge-down is near its limit
              description: When it is full, RabbitMQ nacks the publishers and the twins miss messages. Start the bridge or restore the target.
          - exp_labels: { severity: critical, vhost: messages }
            exp_annotations:
              summary: The tap of vhost messages is near its limit
              description: When it is full, RabbitMQ nacks the publishers and the twins miss messages. Start the bridge or restore the target.
          - exp_labels: { severity: critical, vhost: bytes }
            exp_annotations:
              summary: The tap of vhost bytes is near its limit
              description: When it is full, RabbitMQ nacks the publishers and the twins miss messages. Start the bridge or restore the target.

  - name: ParkedNearLimit
    interval: 1m
    input_series:
      - series: 'topicbridge_parked_messages{vhost="messages"}'
        values: 79 80
      - series: 'topicbridge_parked_limit_messages{vhost="messages"}'
        values: 100 100
      - series: 'topicbridge_parked_bytes{vhost="bytes"}'
        values: 799 800
      - series: 'topicbridge_parked_limit_bytes{vhost="bytes"}'
        values: 1000 1000
      - series: 'topicbridge_parked_messages{vhost="unlimited"}'
        values: 5000 5000
      - series: 'topicbridge_parked_limit_messages{vhost="unlimited"}'
        values: 0 0
    alert_rule_test:
      - eval_time: 0m
        alertname: TopicbridgeParkedNearLimit
        exp_alerts: []
      - eval_time: 1m
        alertname: TopicbridgeParkedNearLimit
        exp_alerts:
          - exp_labels: { severity: critical, vhost: messages }
            exp_annotations:
              summary: The parked queue of vhost messages is near its limit
              description: When it is full, the bridge holds what it cannot park, and the tap fills. Run "topicbridge parked replay".
          - exp_labels: { severity: critical, vhost: bytes }
            exp_annotations:
              summary: The parked queue of vhost bytes is near its limit
              description: When it is full, the bridge holds what it cannot park, and the tap fills. Run "topicbridge parked replay".

  - name: Down
    interval: 1m
    input_series:
      - series: 'up{job="topicbridge", instance="a"}'
        values: 1 0 1 1 0x5 stale
      - series: 'up{job="other", instance="b"}'
        values: 0x20
    alert_rule_test:
      - eval_time: 3m
        alertname: TopicbridgeDown
        exp_alerts: []
      - eval_time: 7m
        alertname: TopicbridgeDown
        exp_alerts:
          - exp_labels: { severity: critical, job: topicbridge, instance: a }
            exp_annotations:
              summary: A bridge is down. Unless a standby took over, its tap is filling
      - eval_time: 14m
        alertname: TopicbridgeDown
        exp_alerts:
          - exp_labels: { severity: critical, job: topicbridge }
            exp_annotations:
              summary: A bridge is down. Unless a standby took over, its tap is filling

  - name: Disconnected
    interval: 1m
    input_series:
      - series: 'topicbridge_connected{vhost="lost"}'
        values: 1 0x5
      - series: 'topicbridge_connected{vhost="blip"}'
        values: 1 1 1 0 1 1
    alert_rule_test:
      - eval_time: 2m
        alertname: TopicbridgeDisconnected
        exp_alerts: []
      - eval_time: 4m
        alertname: TopicbridgeDisconnected
        exp_alerts:
          - exp_labels: { severity: critical, vhost: lost }
            exp_annotations:
              summary: The bridge cannot reach vhost lost on RabbitMQ

  - name: Holding
    interval: 1m
    input_series:
      - series: 'topicbridge_holding{vhost="stuck"}'
        values: 0 1x5
      - series: 'topicbridge_holding{vhost="blip"}'
        values: 0 0 0 1 0 0
    alert_rule_test:
      - eval_time: 2m
        alertname: TopicbridgeHolding
        exp_alerts: []
      - eval_time: 4m
        alertname: TopicbridgeHolding
        exp_alerts:
          - exp_labels: { severity: critical, vhost: stuck }
            exp_annotations:
              summary: The target of vhost stuck is down or refuses messages

  - name: Waiting
    interval: 1m
    input_series:
      - series: 'topicbridge_connected{vhost="bridge-up"}'
        values: 1x5
      - series: 'topicbridge_waiting_messages{vhost="bridge-up", queue=""}'
        values: 0x5
      - series: 'topicbridge_waiting_messages{vhost="bridge-up", queue="q"}'
        values: 7x5
      - series: 'topicbridge_waiting_messages{vhost="bridge-up", queue="topicbridge.other"}'
        values: 3x5
      - series: 'rabbitmq_detailed_queue_messages{vhost="bridge-up", queue="topicbridge.overflow.q"}'
        values: 7x5
      - series: 'rabbitmq_detailed_queue_messages{vhost="bridge-down", queue="topicbridge.overflow.q"}'
        values: 9x5
      - series: 'rabbitmq_detailed_queue_messages{vhost="caught-up", queue="topicbridge.overflow.q"}'
        values: 0x5
    alert_rule_test:
      - eval_time: 1m
        alertname: TopicbridgeWaiting
        exp_alerts: []
      - eval_time: 3m
        alertname: TopicbridgeWaiting
        exp_alerts:
          - exp_labels: { severity: critical, vhost: bridge-up, queue: q }
            exp_annotations:
              summary: 7 copies for q in vhost bridge-up wait on RabbitMQ, and fill its disk
              description: The twin refuses them. The bridge's log says why; mostly it needs a consumer, a larger quota or mirror_ttl.
          - exp_labels: { severity: critical, vhost: bridge-up, queue: topicbridge.other }
            exp_annotations:
              summary: 3 copies for topicbridge.other in vhost bridge-up wait on RabbitMQ, and fill its disk
              description: The twin refuses them. The bridge's log says why; mostly it needs a consumer, a larger quota or mirror_ttl.
          - exp_labels: { severity: critical, vhost: bridge-down, queue: topicbridge.overflow.q }
            exp_annotations:
              summary: 9 copies for topicbridge.overflow.q in vhost bridge-down wait on RabbitMQ, and fill its disk
              description: The twin refuses them. The bridge's log says why; mostly it needs a consumer, a larger quota or mirror_ttl.

  - name: Parked
    interval: 1m
    input_series:
      - series: 'topicbridge_parked_messages{vhost="parking", instance="active"}'
        values: 0 3
      - series: 'topicbridge_parked_messages{vhost="parking", instance="standby"}'
        values: 0 3
    alert_rule_test:
      - eval_time: 0m
        alertname: TopicbridgeParked
        exp_alerts: []
      - eval_time: 1m
        alertname: TopicbridgeParked
        exp_alerts:
          - exp_labels: { severity: warning, vhost: parking }
            exp_annotations:
              summary: 3 messages of vhost parking are parked

  - name: Gap
    interval: 1m
    input_series:
      - series: 'topicbridge_tap_gaps_total{vhost="deleted"}'
        values: 0x5 1x80
      - series: 'topicbridge_tap_gaps_total{vhost="whole"}'
        values: 0x90
    alert_rule_test:
      - eval_time: 5m
        alertname: TopicbridgeGap
        exp_alerts: []
      - eval_time: 10m
        alertname: TopicbridgeGap
        exp_alerts:
          - exp_labels: { severity: critical, vhost: deleted }
            exp_annotations:
              summary: The tap or an overflow queue of vhost deleted was deleted, so its twins missed messages
      - eval_time: 80m
        alertname: TopicbridgeGap
        exp_alerts: []

  - name: Blind
    interval: 1m
    input_series:
      - series: 'topicbridge_blind_intervals_total{vhost="first", queue=""}'
        values: 0x90
      - series: 'topicbridge_blind_intervals_total{vhost="first", queue="q"}'
        values: _x6 1x84
      - series: 'topicbridge_blind_intervals_total{vhost="restarted", queue=""}'
        values: 0x90
      - series: 'topicbridge_blind_intervals_total{vhost="restarted", queue="q"}'
        values: 3x5 1x84
      - series: 'topicbridge_blind_intervals_total{vhost="queue-gone", queue=""}'
        values: 0x90
      - series: 'topicbridge_blind_intervals_total{vhost="queue-gone", queue="q"}'
        values: 2x5 stale
      - series: 'topicbridge_blind_intervals_total{vhost="queue-gone", queue="topicbridge.other"}'
        values: _x6 2x84
    alert_rule_test:
      - eval_time: 5m
        alertname: TopicbridgeBlind
        exp_alerts: []
      - eval_time: 10m
        alertname: TopicbridgeBlind
        exp_alerts:
          - exp_labels: { severity: warning, vhost: first }
            exp_annotations:
              summary: Twins of vhost first may have missed messages
              description: Run "topicbridge status" to see which, and when.
          - exp_labels: { severity: warning, vhost: restarted }
            exp_annotations:
              summary: Twins of vhost restarted may have missed messages
              description: Run "topicbridge status" to see which, and when.
      - eval_time: 80m
        alertname: TopicbridgeBlind
        exp_alerts: []

  - name: BrokenPromise
    interval: 1m
    input_series:
      - series: 'topicbridge_broken_promises_total{vhost="broken", exchange=""}'
        values: 0x90
      - series: 'topicbridge_broken_promises_total{vhost="broken", exchange="orders"}'
        values: _x6 1x84
      - series: 'topicbridge_broken_promises_total{vhost="kept", exchange=""}'
        values: 0x90
    alert_rule_test:
      - eval_time: 5m
        alertname: TopicbridgeBrokenPromise
        exp_alerts: []
      - eval_time: 10m
        alertname: TopicbridgeBrokenPromise
        exp_alerts:
          - exp_labels: { severity: warning, vhost: broken }
            exp_annotations:
              summary: Routing keys in vhost broken break their exchange's promise
              description: The twins get those messages, but their producers cannot move. The bridge's log has an example.
      - eval_time: 80m
        alertname: TopicbridgeBrokenPromise
        exp_alerts: []

  - name: Drift
    interval: 1m
    input_series:
      - series: 'topicbridge_drift{vhost="rabbitmq"}'
        values: 1x20
      - series: 'topicbridge_target_changes{vhost="rabbitmq"}'
        values: 0x20
      - series: 'topicbridge_drift{vhost="target"}'
        values: 0x20
      - series: 'topicbridge_target_changes{vhost="target"}'
        values: 2x20
      - series: 'topicbridge_drift{vhost="reloaded"}'
        values: 1x10 0x10
    alert_rule_test:
      - eval_time: 14m
        alertname: TopicbridgeDrift
        exp_alerts: []
      - eval_time: 16m
        alertname: TopicbridgeDrift
        exp_alerts:
          - exp_labels: { severity: warning, vhost: rabbitmq }
            exp_annotations:
              summary: A broker differs from the plan of vhost rabbitmq
              description: Run "topicbridge status" to see how.
          - exp_labels: { severity: warning, vhost: target }
            exp_annotations:
              summary: A broker differs from the plan of vhost target
              description: Run "topicbridge status" to see how.
