# For `promtool test rules`. Each pipeline is one case, and all of a test's pipelines lie in one
# Prometheus. An expectation lists every alert of its name that fires, so the rest stay quiet.

rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: no owner
    interval: 1m
    input_series:
      - {series: 'snowstream_shards{pipeline="failover", shard="0", instance="b"}', values: 1x30}
      - {series: 'snowstream_broker_silence_seconds{pipeline="failover", shard="0", role="serving", instance="a"}', values: 1x9 stale}
      - {series: 'snowstream_broker_silence_seconds{pipeline="failover", shard="0", role="serving", instance="b"}', values: _x11 1x19}
      - {series: 'snowstream_shards{pipeline="all-gone", shard="0"}', values: 1x9 stale}
      - {series: 'snowstream_broker_silence_seconds{pipeline="all-gone", shard="0", role="serving"}', values: 1x9 stale}
      - {series: 'snowstream_shards{pipeline="one-of-two", shard="0"}', values: 2x30}
      - {series: 'snowstream_shards{pipeline="one-of-two", shard="1"}', values: 2x30}
      - {series: 'snowstream_broker_silence_seconds{pipeline="one-of-two", shard="0", role="serving"}', values: 1x30}
      - {series: 'snowstream_broker_silence_seconds{pipeline="one-of-two", shard="1", role="serving"}', values: 1x9 stale}
      - {series: 'snowstream_broker_silence_seconds{pipeline="one-of-two", shard="1", role="standby"}', values: _x10 1x20}
      - {series: 'snowstream_shards{pipeline="broker-away", shard="0"}', values: 1x30}
      - {series: 'snowstream_broker_silence_seconds{pipeline="broker-away", shard="0", role="serving"}', values: 1x9 60+60x20}
      - {series: 'snowstream_shards{pipeline="failover", namespace="staging", shard="0"}', values: 1x30}
      - {series: 'snowstream_broker_silence_seconds{pipeline="failover", namespace="staging", shard="0", role="serving"}', values: 1x9 stale}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="SnowstreamNoOwner", alertstate="firing"}', eval_time: 11m}
      - expr: group by (namespace, pipeline, shard) (max_over_time(ALERTS{alertname="SnowstreamNoOwner", alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{pipeline="all-gone", shard="0"}', value: 1}
          - {labels: '{pipeline="one-of-two", shard="1"}', value: 1}
          - {labels: '{pipeline="broker-away", shard="0"}', value: 1}
          - {labels: '{pipeline="failover", namespace="staging", shard="0"}', value: 1}

  - name: no replica was ever scraped
    interval: 1m
    alert_rule_test:
      - alertname: SnowstreamNoOwner
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of snowstream is scraped.
              runbook: docs/runbook.md#snowstreamnoowner

  - name: standbys
    interval: 1m
    input_series:
      - {series: 'snowstream_standbys{pipeline="gone", role="serving"}', values: 1x30}
      - {series: 'snowstream_caught_up{pipeline="gone", role="standby"}', values: 1x4 stale}
      - {series: 'snowstream_caught_up{pipeline="gone", role="follower"}', values: 1x30}
      - {series: 'snowstream_standbys{pipeline="behind", role="serving"}', values: 1x30}
      - {series: 'snowstream_caught_up{pipeline="behind", role="standby"}', values: 1x4 0x25}
      - {series: 'snowstream_standbys{pipeline="restarted", role="serving"}', values: 1x30}
      - {series: 'snowstream_caught_up{pipeline="restarted", role="standby"}', values: 1x4 0x9 1x15}
      - {series: 'snowstream_standbys{pipeline="wants-none", role="serving"}', values: 0x30}
      - {series: 'snowstream_caught_up{pipeline="wants-none", role="standby"}', values: 1x4 stale}
      - {series: 'snowstream_standbys{pipeline="alone", role="serving"}', values: 1x30}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamStandbyLost", alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{pipeline="gone"}', value: 1}
          - {labels: '{pipeline="behind"}', value: 1}

  - name: HTTP
    interval: 1m
    input_series:
      - {series: 'snowstream_caught_up{pipeline="well", role="follower"}', values: 1x30}
      - {series: 'snowstream_http_request_duration_seconds_count{pipeline="well", status="200"}', values: 0+1000x30}
      - {series: 'snowstream_http_request_duration_seconds_count{pipeline="well", status="400"}', values: 0+500x30}
      - {series: 'snowstream_http_request_duration_seconds_count{pipeline="well", status="503"}', values: 0x4 500x25}
      - {series: 'snowstream_http_request_duration_seconds_bucket{pipeline="well", status="200", le="0.01"}', values: 0+995x30}
      - {series: 'snowstream_http_request_duration_seconds_bucket{pipeline="well", status="200", le="1.0"}', values: 0+1000x30}
      - {series: 'snowstream_http_request_duration_seconds_bucket{pipeline="well", status="200", le="+Inf"}', values: 0+1000x30}
      - {series: 'snowstream_caught_up{pipeline="overloaded", role="serving"}', values: 1x30}
      - {series: 'snowstream_http_request_duration_seconds_count{pipeline="overloaded", status="200"}', values: 0+1000x30}
      - {series: 'snowstream_http_request_duration_seconds_count{pipeline="overloaded", status="429"}', values: 0+50x30}
      - {series: 'snowstream_http_request_duration_seconds_bucket{pipeline="overloaded", status="200", le="0.01"}', values: 0+900x30}
      - {series: 'snowstream_http_request_duration_seconds_bucket{pipeline="overloaded", status="200", le="1.0"}', values: 0+1000x30}
      - {series: 'snowstream_http_request_duration_seconds_bucket{pipeline="overloaded", status="200", le="+Inf"}', values: 0+1000x30}
      - {series: 'snowstream_caught_up{pipeline="behind", role="follower"}', values: 1x4 0x25}
      - {series: 'snowstream_http_request_duration_seconds_count{pipeline="behind", status="200"}', values: 0+10x30}
      - {series: 'snowstream_caught_up{pipeline="outgoing", role="shadow"}', values: 1x30}
      - {series: 'snowstream_http_request_duration_seconds_count{pipeline="outgoing", status="200"}', values: 0+10x30}
      - {series: 'snowstream_caught_up{pipeline="unasked", role="shadow"}', values: 1x30}
      - {series: 'snowstream_http_request_duration_seconds_count{pipeline="unasked", status="200"}', values: 0x30}
    promql_expr_test:
      - expr: group by (alertname, pipeline) (max_over_time(ALERTS{alertname=~"SnowstreamHttp.*", alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SnowstreamHttpFailing", pipeline="overloaded"}', value: 1}
          - {labels: '{alertname="SnowstreamHttpSlow", pipeline="overloaded"}', value: 1}
          - {labels: '{alertname="SnowstreamHttpStale", pipeline="behind"}', value: 1}
          - {labels: '{alertname="SnowstreamHttpStale", pipeline="outgoing"}', value: 1}

  - name: lag
    interval: 1m
    input_series:
      - {series: 'snowstream_lag_records{pipeline="growing", shard="0", role="serving", partition="0"}', values: 0x15 0+1000x30}
      - {series: 'snowstream_lag_records{pipeline="one-stalls", shard="0", role="serving", partition="0"}', values: 0x15 0+50x30}
      - {series: 'snowstream_lag_records{pipeline="one-stalls", shard="0", role="serving", partition="1"}', values: 900000-10000x45}
      - {series: 'snowstream_lag_records{pipeline="catching-up", shard="0", role="serving", partition="0"}', values: 900000-10000x45}
      - {series: 'snowstream_lag_records{pipeline="burst", shard="0", role="serving", partition="0"}', values: 0x15 90000-10000x9 0x20}
      - {series: 'snowstream_lag_records{pipeline="slow-followers", shard="0", role="serving", partition="0"}', values: 200x45}
      - {series: 'snowstream_lag_records{pipeline="slow-followers", shard="0", role="standby", partition="0"}', values: 200+1000x45}
      - {series: 'snowstream_lag_records{pipeline="slow-followers", shard="0", role="shadow", partition="0"}', values: 200+1000x45}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamLagGrowing", alertstate="firing"}[45m]))
        eval_time: 45m
        exp_samples:
          - {labels: '{pipeline="growing"}', value: 1}
          - {labels: '{pipeline="one-stalls"}', value: 1}

  - name: mistake rate
    interval: 1m
    input_series:
      - {series: 'snowstream_scored_total{pipeline="drifts", role="serving"}', values: 0+100x45}
      - {series: 'snowstream_mistakes_total{pipeline="drifts", role="serving"}', values: 0+5x30 180+30x14}
      - {series: 'snowstream_scored_total{pipeline="hard-as-ever", role="serving"}', values: 0+100x45}
      - {series: 'snowstream_mistakes_total{pipeline="hard-as-ever", role="serving"}', values: 0+40x45}
      - {series: 'snowstream_scored_total{pipeline="hard-and-worse", role="serving"}', values: 0+100x45}
      - {series: 'snowstream_mistakes_total{pipeline="hard-and-worse", role="serving"}', values: 0+70x30 2195+95x14}
      - {series: 'snowstream_scored_total{pipeline="bad-shadow", role="serving"}', values: 0+100x45}
      - {series: 'snowstream_mistakes_total{pipeline="bad-shadow", role="serving"}', values: 0+5x45}
      - {series: 'snowstream_scored_total{pipeline="bad-shadow", role="shadow"}', values: _x30 0+100x15}
      - {series: 'snowstream_mistakes_total{pipeline="bad-shadow", role="shadow"}', values: _x30 0+90x15}
      # 5% to 12% is within chance for one replica's 125 labels, though not for three times as many.
      - {series: 'snowstream_scored_total{pipeline="chance", role="serving"}', values: 0+25x45}
      - {series: 'snowstream_mistakes_total{pipeline="chance", role="serving"}', values: 0+1.25x30 40.5+3x14}
      - {series: 'snowstream_scored_total{pipeline="chance", role="standby"}', values: 0+50x45}
      - {series: 'snowstream_mistakes_total{pipeline="chance", role="standby"}', values: 0+2.5x30 81+6x14}
      - {series: 'snowstream_scored_total{pipeline="restarts", role="serving"}', values: 0+100x30 0+100x14}
      - {series: 'snowstream_mistakes_total{pipeline="restarts", role="serving"}', values: 0+5x30 0+5x14}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="SnowstreamMistakeRateUp"}', eval_time: 30m}
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamMistakeRateUp", alertstate="firing"}[45m]))
        eval_time: 45m
        exp_samples:
          - {labels: '{pipeline="drifts"}', value: 1}
          - {labels: '{pipeline="hard-and-worse"}', value: 1}

  - name: recall
    interval: 1m
    input_series:
      - {series: 'snowstream_label_scored_total{pipeline="p", role="serving", label="collapses"}', values: 0+10x75}
      - {series: 'snowstream_label_mistakes_total{pipeline="p", role="serving", label="collapses"}', values: 0+1x60 69+9x14}
      - {series: 'snowstream_label_scored_total{pipeline="p", role="serving", label="dips"}', values: 0+100x75}
      - {series: 'snowstream_label_mistakes_total{pipeline="p", role="serving", label="dips"}', values: 0+10x60 630+30x14}
      - {series: 'snowstream_label_scored_total{pipeline="p", role="serving", label="never-found"}', values: 0+10x75}
      - {series: 'snowstream_label_mistakes_total{pipeline="p", role="serving", label="never-found"}', values: 0+10x75}
      - {series: 'snowstream_label_scored_total{pipeline="p", role="serving", label="rare"}', values: 0+1x75}
      - {series: 'snowstream_label_mistakes_total{pipeline="p", role="serving", label="rare"}', values: 0x60 1+1x14}
      - {series: 'snowstream_label_scored_total{pipeline="other", role="serving", label="collapses"}', values: 0+1000x75}
      - {series: 'snowstream_label_mistakes_total{pipeline="other", role="serving", label="collapses"}', values: 0+100x75}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="SnowstreamRecallCollapsed"}', eval_time: 60m}
    alert_rule_test:
      - alertname: SnowstreamRecallCollapsed
        eval_time: 72m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: p, label: collapses}
            exp_annotations:
              summary: p now finds only 10% of the label collapses.
              runbook: docs/runbook.md#snowstreamrecallcollapsed

  - name: waiting examples dropped
    interval: 1m
    input_series:
      - {series: 'snowstream_pending_dropped_total{pipeline="full", role="serving"}', values: 0x5 1+1x4}
      - {series: 'snowstream_pending_dropped_total{pipeline="roomy", role="serving"}', values: 0x10}
      - {series: 'snowstream_pending_dropped_total{pipeline="roomy", role="shadow"}', values: 0+9x10}
    promql_expr_test:
      - expr: group by (pipeline) (ALERTS{alertname="SnowstreamWaitingExamplesDropped", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{pipeline="full"}', value: 1}]

  - name: labels orphaned
    interval: 1m
    input_series:
      - {series: 'snowstream_labels_total{pipeline="orphans", role="serving", outcome="orphan"}', values: 0+20x30}
      - {series: 'snowstream_labels_total{pipeline="orphans", role="serving", outcome="joined"}', values: 0+80x30}
      - {series: 'snowstream_pending_labels{pipeline="orphans", role="serving"}', values: 5000x30}
      - {series: 'snowstream_labels_total{pipeline="piling-up", role="serving", outcome="orphan"}', values: 0x30}
      - {series: 'snowstream_labels_total{pipeline="piling-up", role="serving", outcome="joined"}', values: 0x30}
      - {series: 'snowstream_pending_labels{pipeline="piling-up", role="serving"}', values: 0+100x30}
      - {series: 'snowstream_labels_total{pipeline="a-few", role="serving", outcome="orphan"}', values: 0+1x30}
      - {series: 'snowstream_labels_total{pipeline="a-few", role="serving", outcome="joined"}', values: 0+99x30}
      - {series: 'snowstream_pending_labels{pipeline="a-few", role="serving"}', values: 0x5 900x3 0x21}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamLabelsOrphaned", alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{pipeline="orphans"}', value: 1}
          - {labels: '{pipeline="piling-up"}', value: 1}

  - name: rejects
    interval: 1m
    input_series:
      - {series: 'snowstream_rejected_total{pipeline="up", role="serving"}', values: 0x40 50+50x19}
      - {series: 'snowstream_examples_total{pipeline="up", role="serving"}', values: 0+1000x60}
      - {series: 'snowstream_labels_total{pipeline="up", role="serving"}', values: 0x60}
      - {series: 'snowstream_rejected_total{pipeline="as-usual", role="serving"}', values: 0+50x60}
      - {series: 'snowstream_examples_total{pipeline="as-usual", role="serving"}', values: 0+1000x60}
      - {series: 'snowstream_labels_total{pipeline="as-usual", role="serving"}', values: 0x60}
      - {series: 'snowstream_rejected_total{pipeline="all-along", role="serving"}', values: 0+50x60}
      - {series: 'snowstream_examples_total{pipeline="all-along", role="serving"}', values: 0x60}
      - {series: 'snowstream_labels_total{pipeline="all-along", role="serving"}', values: 0x60}
      - {series: 'snowstream_rejected_total{pipeline="a-few", role="serving"}', values: 0x40 2+2x19}
      - {series: 'snowstream_examples_total{pipeline="a-few", role="serving"}', values: 0+1000x60}
      - {series: 'snowstream_labels_total{pipeline="a-few", role="serving"}', values: 0x60}
    promql_expr_test:
      - expr: group by (pipeline) (ALERTS{alertname="SnowstreamRejectsUp", alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{pipeline="up"}', value: 1}
          - {labels: '{pipeline="all-along"}', value: 1}

  - name: snapshots that fail
    interval: 1m
    input_series:
      - {series: 'snowstream_snapshot_failures_total{pipeline="disk-full", role="standby"}', values: 0+1x30}
      - {series: 'snowstream_publication_failures_total{pipeline="unpublished", role="serving"}', values: 0+1x30}
      - {series: 'snowstream_snapshot_failures_total{pipeline="once", role="serving"}', values: 0x4 1x25}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamSnapshotsStale", alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{pipeline="disk-full"}', value: 1}
          - {labels: '{pipeline="unpublished"}', value: 1}

  - name: labels that were all waiting at the first scrape
    interval: 1m
    input_series:
      - {series: 'snowstream_labels_total{pipeline="none-joins", role="serving", outcome="orphan"}', values: 0x30}
      - {series: 'snowstream_labels_total{pipeline="none-joins", role="serving", outcome="joined"}', values: 0x30}
      - {series: 'snowstream_pending_labels{pipeline="none-joins", role="serving"}', values: 5000x30}
      - {series: 'snowstream_labels_total{pipeline="most-join", role="serving", outcome="orphan"}', values: 0x30}
      - {series: 'snowstream_labels_total{pipeline="most-join", role="serving", outcome="joined"}', values: 0+100x30}
      - {series: 'snowstream_pending_labels{pipeline="most-join", role="serving"}', values: 50x30}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamLabelsOrphaned", alertstate="firing"}[30m]))
        eval_time: 30m
        exp_samples:
          - {labels: '{pipeline="none-joins"}', value: 1}

  - name: labels that cannot be learned
    interval: 1m
    input_series:
      - {series: 'snowstream_labels_unlearnable_total{pipeline="full", role="serving"}', values: 0+1x20}
      - {series: 'snowstream_labels_unlearnable_total{pipeline="one-typo", role="serving"}', values: 0x5 1x14}
      - {series: 'snowstream_labels_unlearnable_total{pipeline="bad-shadow", role="shadow"}', values: 0+9x20}
    promql_expr_test:
      - expr: group by (pipeline) (max_over_time(ALERTS{alertname="SnowstreamLabelsUnlearnable", alertstate="firing"}[20m]))
        eval_time: 20m
        exp_samples:
          - {labels: '{pipeline="full"}', value: 1}

  - name: a model of one label, which predicts nothing, raises that alert and no other
    interval: 1m
    input_series:
      - {series: 'snowstream_known_labels{pipeline="one", role="serving"}', values: 1x90}
      - {series: 'snowstream_examples_total{pipeline="one", role="serving"}', values: 0+100x90}
      - {series: 'snowstream_learned_total{pipeline="one", role="serving"}', values: 0+100x90}
      - {series: 'snowstream_scored_total{pipeline="one", role="serving"}', values: 0+100x90}
      - {series: 'snowstream_mistakes_total{pipeline="one", role="serving"}', values: 0+100x90}
      - {series: 'snowstream_label_scored_total{pipeline="one", role="serving", label="ok"}', values: 0+100x90}
      - {series: 'snowstream_label_mistakes_total{pipeline="one", role="serving", label="ok"}', values: 0+100x90}
      - {series: 'snowstream_predictions_total{pipeline="one", role="serving", label="(none)"}', values: 0+100x90}
      - {series: 'snowstream_predictions_total{pipeline="one", role="serving", label="ok"}', values: 0x90}
      - {series: 'snowstream_known_labels{pipeline="soon-two", role="serving"}', values: 1x10 2x79}
      - {series: 'snowstream_examples_total{pipeline="soon-two", role="serving"}', values: 0+100x90}
      - {series: 'snowstream_known_labels{pipeline="idle", role="serving"}', values: 1x90}
      - {series: 'snowstream_examples_total{pipeline="idle", role="serving"}', values: 7x90}
    promql_expr_test:
      - expr: group by (alertname, pipeline) (max_over_time(ALERTS{alertname!="SnowstreamNoOwner", alertstate="firing"}[90m]))
        eval_time: 90m
        exp_samples: [{labels: '{alertname="SnowstreamOnlyOneLabel", pipeline="one"}', value: 1}]

  - name: predictions shift
    interval: 1m
    input_series:
      - {series: 'snowstream_predictions_total{pipeline="flags-most", role="serving", label="ok"}', values: 0+997x90 90030+300x19}
      - {series: 'snowstream_predictions_total{pipeline="flags-most", role="serving", label="fraud"}', values: 0+3x90 970+700x19}
      - {series: 'snowstream_predictions_total{pipeline="flags-more", role="serving", label="ok"}', values: 0+997x110}
      - {series: 'snowstream_predictions_total{pipeline="flags-more", role="serving", label="fraud"}', values: 0+3x90 285+15x19}
      - {series: 'snowstream_predictions_total{pipeline="flags-none", role="serving", label="ok"}', values: 0+997x110}
      - {series: 'snowstream_predictions_total{pipeline="flags-none", role="serving", label="fraud"}', values: 0+3x90 270x19}
      - {series: 'snowstream_predictions_total{pipeline="withholds", role="serving", label="ok"}', values: 0+1000x90 90500+500x19}
      - {series: 'snowstream_predictions_total{pipeline="withholds", role="serving", label="(none)"}', values: 0x90 500+500x19}
      - {series: 'snowstream_predictions_total{pipeline="new-label", role="serving", label="ok"}', values: 0+1000x110}
      - {series: 'snowstream_predictions_total{pipeline="new-label", role="serving", label="new"}', values: _x90 0+50x20}
      # Fivefold, but ten predictions where two were due.
      - {series: 'snowstream_predictions_total{pipeline="chance", role="serving", label="ok"}', values: 0+100x110}
      - {series: 'snowstream_predictions_total{pipeline="chance", role="serving", label="fraud"}', values: 0+0.2x90 19+1x19}
      - {series: 'snowstream_predictions_total{pipeline="doubles", role="serving", label="ok"}', values: 0+9000x110}
      - {series: 'snowstream_predictions_total{pipeline="doubles", role="serving", label="fraud"}', values: 0+300x90 27600+600x19}
      - {series: 'snowstream_predictions_total{pipeline="busier", role="serving", label="ok"}', values: 0+997x90 99700+9970x19}
      - {series: 'snowstream_predictions_total{pipeline="busier", role="serving", label="fraud"}', values: 0+3x90 300+30x19}
      - {series: 'snowstream_predictions_total{pipeline="restarts", role="serving", label="ok"}', values: 0+997x90 0+997x19}
      - {series: 'snowstream_predictions_total{pipeline="restarts", role="serving", label="fraud"}', values: 0+3x90 0+3x19}
      - {series: 'snowstream_predictions_total{pipeline="stops", role="serving", label="ok"}', values: 0+997x90 89730x19}
      - {series: 'snowstream_predictions_total{pipeline="stops", role="serving", label="fraud"}', values: 0+3x90 270x19}
      - {series: 'snowstream_predictions_total{pipeline="young", role="serving", label="ok"}', values: _x70 0x15 1000+1000x23}
      - {series: 'snowstream_predictions_total{pipeline="young", role="serving", label="(none)"}', values: _x70 0+1000x15 15000x23}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="SnowstreamPredictionsShifted"}', eval_time: 90m}
      - expr: group by (pipeline, label) (max_over_time(ALERTS{alertname="SnowstreamPredictionsShifted", alertstate="firing"}[110m]))
        eval_time: 110m
        exp_samples:
          - {labels: '{pipeline="flags-most", label="ok"}', value: 1}
          - {labels: '{pipeline="flags-most", label="fraud"}', value: 1}
          - {labels: '{pipeline="flags-more", label="fraud"}', value: 1}
          - {labels: '{pipeline="flags-none", label="fraud"}', value: 1}
          - {labels: '{pipeline="withholds", label="(none)"}', value: 1}
          - {labels: '{pipeline="new-label", label="new"}', value: 1}

  - name: each target apart, and the error of a number
    interval: 1m
    input_series:
      - {series: 'snowstream_scored_total{pipeline="p", target="team", role="serving"}', values: 0+9000x50}
      - {series: 'snowstream_mistakes_total{pipeline="p", target="team", role="serving"}', values: 0+900x50}
      - {series: 'snowstream_scored_total{pipeline="p", target="tags", role="serving"}', values: 0+100x50}
      - {series: 'snowstream_mistakes_total{pipeline="p", target="tags", role="serving"}', values: 0+10x30 360+60x19}
      - {series: 'snowstream_numbers_scored_total{pipeline="p", target="drifts", role="serving"}', values: 0+100x50}
      - {series: 'snowstream_absolute_error_total{pipeline="p", target="drifts", role="serving"}', values: 0+100x30 3500+500x19}
      - {series: 'snowstream_numbers_scored_total{pipeline="p", target="one-wild-label", role="serving"}', values: 0+100x50}
      - {series: 'snowstream_absolute_error_total{pipeline="p", target="one-wild-label", role="serving"}', values: 0+100x30 900000+100x19}
    promql_expr_test:
      - expr: group by (target) (max_over_time(ALERTS{alertname="SnowstreamMistakeRateUp", alertstate="firing"}[50m]))
        eval_time: 50m
        exp_samples: [{labels: '{target="tags"}', value: 1}]
      - expr: group by (target) (max_over_time(ALERTS{alertname="SnowstreamErrorUp", alertstate="firing"}[50m]))
        eval_time: 50m
        exp_samples: [{labels: '{target="drifts"}', value: 1}]
