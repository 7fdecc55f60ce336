# Like alerts_minutes.yml, for the cases that take hours or days.

rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 30m

tests:
  - name: a pipeline that is gone stays missed beside one that runs
    interval: 30m
    input_series:
      - {series: 'snowstream_shards{pipeline="gone", shard="0"}', values: 1 stale}
      - {series: 'snowstream_shards{pipeline="runs", shard="0"}', values: 1x144}
      - {series: 'snowstream_broker_silence_seconds{pipeline="runs", shard="0", role="serving"}', values: 1x144}
    alert_rule_test:
      - alertname: SnowstreamNoOwner
        eval_time: 3d
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: gone, shard: 0}
            exp_annotations:
              summary: No replica serves shard 0 of gone.
              runbook: docs/runbook.md#snowstreamnoowner

  - name: snapshots that age
    interval: 30m
    input_series:
      - {series: 'snowstream_snapshot_timestamp_seconds{pipeline="stuck"}', values: 0x8}
      - {series: 'snowstream_journal_entries{pipeline="stuck"}', values: 0+1000x8}
      - {series: 'snowstream_snapshot_timestamp_seconds{pipeline="idle"}', values: 0 0 0 3900 3900 7800 7800 11700 11700}
      - {series: 'snowstream_journal_entries{pipeline="idle"}', values: 0+6x8}
      - {series: 'snowstream_snapshot_timestamp_seconds{pipeline="nothing-to-save"}', values: 0x8}
      - {series: 'snowstream_journal_entries{pipeline="nothing-to-save"}', values: 7x8}
      - {series: 'snowstream_publication_failures_total{pipeline="fails-slowly"}', values: 0+1x8}
      - {series: 'snowstream_publication_timestamp_seconds{pipeline="fails-slowly"}', values: 0x8}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamSnapshotsStale", alertstate="firing"}[4h]))
        eval_time: 4h
        exp_samples: [{labels: '{pipeline="stuck"}', value: 1}, {labels: '{pipeline="fails-slowly"}', value: 1}]

  - name: a stream of 20 labels an hour
    interval: 30m
    input_series:
      - {series: 'snowstream_scored_total{pipeline="drifts", role="serving"}', values: 0+10x62}
      - {series: 'snowstream_mistakes_total{pipeline="drifts", role="serving"}', values: 0+1x48 53+5x13}
      - {series: 'snowstream_scored_total{pipeline="steady", role="serving"}', values: 0+10x62}
      - {series: 'snowstream_mistakes_total{pipeline="steady", role="serving"}', values: 0+1x62}
      - {series: 'snowstream_label_scored_total{pipeline="drifts", role="serving", label="a"}', values: 0+4x62}
      - {series: 'snowstream_label_mistakes_total{pipeline="drifts", role="serving", label="a"}', values: 0x48 4+4x13}
      - {series: 'snowstream_label_scored_total{pipeline="drifts", role="serving", label="b"}', values: 0+6x62}
      - {series: 'snowstream_label_mistakes_total{pipeline="drifts", role="serving", label="b"}', values: 0+1x62}
    promql_expr_test:
      - expr: group by (alertname, pipeline, label) (ALERTS{alertname!="SnowstreamNoOwner", alertstate="firing"})
        eval_time: 31h
        exp_samples:
          - {labels: '{alertname="SnowstreamMistakeRateUp", pipeline="drifts"}', value: 1}
          - {labels: '{alertname="SnowstreamRecallCollapsed", pipeline="drifts", label="a"}', value: 1}

  - name: labels stop in the first week
    interval: 30m
    input_series:
      - {series: 'snowstream_learned_total{pipeline="stopped", role="serving"}', values: 0+100x8 800x5}
      - {series: 'snowstream_labels_excluded_total{pipeline="stopped", role="serving"}', values: 0x14}
      - {series: 'snowstream_examples_total{pipeline="stopped", role="serving"}', values: 0+100x14}
      - {series: 'snowstream_learned_total{pipeline="idle", role="serving"}', values: 0+100x8 800x5}
      - {series: 'snowstream_labels_excluded_total{pipeline="idle", role="serving"}', values: 0x14}
      - {series: 'snowstream_examples_total{pipeline="idle", role="serving"}', values: 0+100x8 800x5}
      - {series: 'snowstream_learned_total{pipeline="predicts-only", role="serving"}', values: 0x14}
      - {series: 'snowstream_labels_excluded_total{pipeline="predicts-only", role="serving"}', values: 0x14}
      - {series: 'snowstream_examples_total{pipeline="predicts-only", role="serving"}', values: 0+100x14}
      - {series: 'snowstream_learned_total{pipeline="excluded", role="serving"}', values: 0+100x8 800x5}
      - {series: 'snowstream_labels_excluded_total{pipeline="excluded", role="serving"}', values: 0x8 100+100x5}
      - {series: 'snowstream_examples_total{pipeline="excluded", role="serving"}', values: 0+100x14}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamLabelsStopped", alertstate="firing"}[7h]))
        eval_time: 7h
        exp_samples: [{labels: '{pipeline="stopped"}', value: 1}]

  - name: labels stop in hours that had none a week ago
    interval: 30m
    input_series:
      - {series: 'snowstream_learned_total{pipeline="weekend", role="serving"}', values: 0x23 100+100x311 31200x15}
      - {series: 'snowstream_labels_excluded_total{pipeline="weekend", role="serving"}', values: 0x351}
      - {series: 'snowstream_examples_total{pipeline="weekend", role="serving"}', values: 0+100x351}
      - {series: 'snowstream_learned_total{pipeline="weekday", role="serving"}', values: 0+100x335 33500x15}
      - {series: 'snowstream_labels_excluded_total{pipeline="weekday", role="serving"}', values: 0x351}
      - {series: 'snowstream_examples_total{pipeline="weekday", role="serving"}', values: 0+100x351}
    promql_expr_test:
      - expr: group by (pipeline) (ALERTS{alertname="SnowstreamLabelsStopped", alertstate="firing"})
        eval_time: 7d6h
        exp_samples: [{labels: '{pipeline="weekday"}', value: 1}]

  - name: default labels do not hide that the others stopped
    interval: 30m
    input_series:
      - {series: 'snowstream_learned_total{pipeline="stopped", role="serving"}', values: 0+1010x8 9080+1000x5}
      - {series: 'snowstream_labels_defaulted_total{pipeline="stopped", role="serving"}', values: 0+1000x14}
      - {series: 'snowstream_examples_total{pipeline="stopped", role="serving"}', values: 0+1000x14}
      - {series: 'snowstream_learned_total{pipeline="flowing", role="serving"}', values: 0+1010x14}
      - {series: 'snowstream_labels_defaulted_total{pipeline="flowing", role="serving"}', values: 0+1000x14}
      - {series: 'snowstream_examples_total{pipeline="flowing", role="serving"}', values: 0+1000x14}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamLabelsStopped", alertstate="firing"}[7h]))
        eval_time: 7h
        exp_samples:
          - {labels: '{pipeline="stopped"}', value: 1}

  - name: two labels an hour, which all come too late
    interval: 30m
    input_series:
      - {series: 'snowstream_labels_total{pipeline="late", role="serving", outcome="orphan"}', values: 0+1x24}
      - {series: 'snowstream_labels_total{pipeline="late", role="serving", outcome="joined"}', values: 0x24}
      - {series: 'snowstream_pending_labels{pipeline="late", role="serving"}', values: 0x24}
      - {series: 'snowstream_labels_total{pipeline="in-time", role="serving", outcome="orphan"}', values: 0x24}
      - {series: 'snowstream_labels_total{pipeline="in-time", role="serving", outcome="joined"}', values: 0+1x24}
      - {series: 'snowstream_pending_labels{pipeline="in-time", role="serving"}', values: 0x24}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamLabelsOrphaned", alertstate="firing"}[12h]))
        eval_time: 12h
        exp_samples:
          - {labels: '{pipeline="late"}', value: 1}

  - name: a label that was predicted four times an hour is predicted no more
    interval: 30m
    input_series:
      - {series: 'snowstream_predictions_total{pipeline="gone", role="serving", label="ok"}', values: 0+1000x110}
      - {series: 'snowstream_predictions_total{pipeline="gone", role="serving", label="fraud"}', values: 0+2x96 192x13}
      - {series: 'snowstream_predictions_total{pipeline="steady", role="serving", label="ok"}', values: 0+1000x110}
      - {series: 'snowstream_predictions_total{pipeline="steady", role="serving", label="fraud"}', values: 0+2x110}
    promql_expr_test:
      - expr: group by (pipeline, label) (max_over_time(ALERTS{alertname="SnowstreamPredictionsShifted", alertstate="firing"}[55h]))
        eval_time: 55h
        exp_samples:
          - {labels: '{pipeline="gone", label="fraud"}', value: 1}
