# Alerts for any number of pipelines. docs/runbook.md says what to do about each.
#
# A pipeline is its `pipeline` label, within its `namespace` if the scrape adds one. Standbys and
# shadows count the same messages again, so counters are read from role="serving" alone. A model
# with `targets` is watched target by target.

groups:
  - name: snowstream-service
    interval: 30s
    rules:
      # Outlives the replicas' own series, so that a pipeline with no replica left is missed.
      - record: snowstream:shard_seen
        expr: group by (namespace, pipeline, shard) (snowstream_shards)

      - alert: SnowstreamNoOwner
        expr: |
          (
            max_over_time(snowstream:shard_seen[7d])
            unless on (namespace, pipeline, shard)
            snowstream_broker_silence_seconds{role="serving"} < 60
          )
          or absent_over_time(snowstream:shard_seen[7d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ if $labels.pipeline }}No replica serves shard {{ $labels.shard }} of
            {{ $labels.pipeline }}.{{ else }}No replica of snowstream is scraped.{{ end }}
          runbook: docs/runbook.md#snowstreamnoowner

      - record: snowstream:has_standby
        expr: group by (namespace, pipeline, shard) (snowstream_caught_up{role="standby"} == 1)

      # Only where there was one: a replica that is meant to run alone raises nothing.
      - alert: SnowstreamStandbyLost
        expr: |
          max_over_time(snowstream:has_standby[7d])
          and on (namespace, pipeline, shard) snowstream_standbys{role="serving"} > 0
          unless snowstream:has_standby
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Shard {{ $labels.shard }} of {{ $labels.pipeline }} has lost its standby, so a takeover
            would be slow.
          runbook: docs/runbook.md#snowstreamstandbylost

      # The replica that is furthest on tells how far the journal is behind the input.
      - record: snowstream:lag_records
        expr: |
          min by (namespace, pipeline, shard, topic, partition)
            (snowstream_lag_records{role!="shadow"})

      # By partition, so that one which stalls is not hidden by others which catch up.
      - alert: SnowstreamLagGrowing
        expr: |
          sum by (namespace, pipeline, shard) (
            (min_over_time(snowstream:lag_records[5m]) > 100)
            > max_over_time(snowstream:lag_records[5m] offset 10m)
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Shard {{ $labels.shard }} of {{ $labels.pipeline }} is {{ $value | humanize }} records
            behind, and falling further.
          runbook: docs/runbook.md#snowstreamlaggrowing

      # An idle model is saved hourly, so age alone says little before two hours. A replica that
      # starts after a long stop has an old snapshot until it has followed the journal a while.
      # A slow publication that fails is tried again only after a long pause.
      - alert: SnowstreamSnapshotsStale
        expr: |
          group by (namespace, pipeline, model, instance) (
            (time() - snowstream_snapshot_timestamp_seconds > 2 * 3600)
            and delta(snowstream_journal_entries[2h]) > 0
            or increase(snowstream_snapshot_failures_total[10m]) > 0
            or increase(snowstream_publication_failures_total[10m]) > 0
            or increase(snowstream_publication_failures_total[3h]) > 2
              and time() - snowstream_publication_timestamp_seconds > 3 * 3600
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} is not saving or not publishing the snapshots of
            {{ $labels.model }} in {{ $labels.pipeline }}.
          runbook: docs/runbook.md#snowstreamsnapshotsstale

  - name: snowstream-http
    interval: 1m
    rules:
      - record: snowstream:http_requests:increase5m
        expr: |
          sum by (namespace, pipeline, instance, status)
            (increase(snowstream_http_request_duration_seconds_count[5m]))

      # The other statuses are the client's doing.
      - alert: SnowstreamHttpFailing
        expr: |
          (sum by (namespace, pipeline) (snowstream:http_requests:increase5m{status=~"429|5.."}) >= 10)
          / sum by (namespace, pipeline) (snowstream:http_requests:increase5m) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.pipeline }} turns away {{ $value | humanizePercentage }} of its requests.
          runbook: docs/runbook.md#snowstreamhttpfailing

      - alert: SnowstreamHttpSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, pipeline, instance, le) (
            rate(snowstream_http_request_duration_seconds_bucket{status="200"}[5m])
          )) > 0.25
          and on (namespace, pipeline, instance) snowstream:http_requests:increase5m{status="200"} >= 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} of {{ $labels.pipeline }} takes {{ $value | humanizeDuration }}
            over one request in a hundred.
          runbook: docs/runbook.md#snowstreamhttpslow

      # A replica goes on answering when it falls behind, and when another model is promoted.
      - alert: SnowstreamHttpStale
        expr: |
          group by (namespace, pipeline, instance) (snowstream:http_requests:increase5m{status="200"} > 0)
          unless on (namespace, pipeline, instance) snowstream_caught_up{role!="shadow"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} of {{ $labels.pipeline }} answers requests from a model that is
            behind, or that does not serve.
          runbook: docs/runbook.md#snowstreamhttpstale

  - name: snowstream-input
    interval: 1m
    rules:
      # Labels that were sent. Default labels go on when the others stop, so they do not count.
      - record: snowstream:labels_taken:increase1h
        expr: |
          sum by (namespace, pipeline, target) (
            label_replace(increase(snowstream_learned_total{role="serving"}[1h]), "part", "learned", "", "")
            or label_replace(increase(snowstream_labels_excluded_total{role="serving"}[1h]), "part", "excluded", "", "")
            or label_replace(increase(snowstream_labels_unlearnable_total{role="serving"}[1h]), "part", "unlearnable", "", "")
            or label_replace(-increase(snowstream_labels_defaulted_total{role="serving"}[1h]), "part", "defaulted", "", "")
          )

      # People label in working hours, so an hour is compared with the same hour a week ago.
      # In a pipeline's first week, it is compared with the average hour.
      - alert: SnowstreamLabelsStopped
        expr: |
          snowstream:labels_taken:increase1h < 0.5
          and ignoring (target) sum by (namespace, pipeline) (increase(snowstream_examples_total{role="serving"}[1h])) > 0
          and (
            snowstream:labels_taken:increase1h offset 1w
            or avg_over_time(snowstream:labels_taken:increase1h[1w])
          ) >= 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} gets examples, but has had no label for an hour."
          runbook: docs/runbook.md#snowstreamlabelsstopped

      - alert: SnowstreamWaitingExamplesDropped
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_pending_dropped_total{role="serving"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} has no room for examples that wait for a label, and drops
            some.
          runbook: docs/runbook.md#snowstreamwaitingexamplesdropped

      - record: snowstream:pending_labels
        expr: |
          sum by (namespace, pipeline, target) (
            max by (namespace, pipeline, target, shard) (snowstream_pending_labels{role="serving"})
          )

      # A label is only declared an orphan after labels.wait, by default a week. So labels that
      # pile up without an example count too.
      - record: snowstream:unmatched_labels:increase1h
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_labels_total{role="serving", outcome="orphan"}[1h]))
          + snowstream:pending_labels - min_over_time(snowstream:pending_labels[1h])

      # The second part is for labels that are few, or that all came before the first scrape.
      - alert: SnowstreamLabelsOrphaned
        expr: |
          (snowstream:unmatched_labels:increase1h >= 10)
          > 0.05 * sum by (namespace, pipeline, target) (increase(snowstream_labels_total{role="serving", outcome!="orphan"}[1h]))
          or (
            sum by (namespace, pipeline, target) (increase(snowstream_labels_total{role="serving", outcome="orphan"}[1d]))
            + snowstream:pending_labels >= 10
          ) > sum by (namespace, pipeline, target) (increase(snowstream_labels_total{role="serving", outcome!="orphan"}[1d]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Late labels in {{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} find no example with their id.
            With shards, their producer may hash keys otherwise than the examples' (murmur2 or CRC32).
          runbook: docs/runbook.md#snowstreamlabelsorphaned

      # By count, and not by share: the label that is lost may be the rare one that matters.
      - alert: SnowstreamLabelsUnlearnable
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_labels_unlearnable_total{role="serving"}[6h])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} gets labels that its model cannot learn."
          runbook: docs/runbook.md#snowstreamlabelsunlearnable

      - alert: SnowstreamOnlyOneLabel
        expr: |
          max by (namespace, pipeline, target, shard) (snowstream_known_labels{role="serving"}) == 1
          and ignoring (target) sum by (namespace, pipeline, shard) (increase(snowstream_examples_total{role="serving"}[1h])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            Shard {{ $labels.shard }} of {{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} knows only one label, and so
            predicts nothing.
          runbook: docs/runbook.md#snowstreamonlyonelabel

      - record: snowstream:rejected:increase15m
        expr: sum by (namespace, pipeline) (increase(snowstream_rejected_total{role="serving"}[15m]))

      - record: snowstream:messages:increase15m
        expr: |
          snowstream:rejected:increase15m
          + sum by (namespace, pipeline) (increase(snowstream_examples_total{role="serving"}[15m]))
          + sum by (namespace, pipeline) (increase(snowstream_labels_total{role="serving"}[15m]))

      # A topic's usual share of bad messages is tolerated, up to a tenth.
      - alert: SnowstreamRejectsUp
        expr: |
          (snowstream:rejected:increase15m >= 10) / snowstream:messages:increase15m > 0.01
          unless snowstream:rejected:increase15m / snowstream:messages:increase15m < clamp_max(
            2 * sum_over_time(snowstream:rejected:increase15m[1d] offset 15m)
              / sum_over_time(snowstream:messages:increase15m[1d] offset 15m),
            0.1
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} rejects {{ $value | humanizePercentage }} of its messages."
          runbook: docs/runbook.md#snowstreamrejectsup

  # The last 5 minutes are compared with the day before them. Where 5 minutes hold too few labels,
  # the last 6 hours are compared with the week before. `scored:recent` exists for one `window`
  # at most, and so picks it.
  - name: snowstream-accuracy
    interval: 30s
    rules:
      - record: snowstream:scored:recent
        labels: {window: 5m}
        expr: sum by (namespace, pipeline, target) (increase(snowstream_scored_total{role="serving"}[5m])) >= 100
      - record: snowstream:mistakes:recent
        labels: {window: 5m}
        expr: sum by (namespace, pipeline, target) (increase(snowstream_mistakes_total{role="serving"}[5m]))
      - record: snowstream:mistake_ratio:past
        labels: {window: 5m}
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_mistakes_total{role="serving"}[1d] offset 5m))
          / (sum by (namespace, pipeline, target) (increase(snowstream_scored_total{role="serving"}[1d] offset 5m)) >= 200)

      - record: snowstream:scored:recent
        labels: {window: 6h}
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_scored_total{role="serving"}[6h])) >= 30
          unless ignoring (window) snowstream:scored:recent{window="5m"}
      - record: snowstream:mistakes:recent
        labels: {window: 6h}
        expr: sum by (namespace, pipeline, target) (increase(snowstream_mistakes_total{role="serving"}[6h]))
      - record: snowstream:mistake_ratio:past
        labels: {window: 6h}
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_mistakes_total{role="serving"}[7d] offset 6h))
          / (sum by (namespace, pipeline, target) (increase(snowstream_scored_total{role="serving"}[7d] offset 6h)) >= 200)

      # Half as many mistakes again (from 2 to 10 points), plus three standard errors.
      - record: snowstream:mistake_ratio:threshold
        expr: |
          snowstream:mistake_ratio:past
          + clamp(snowstream:mistake_ratio:past / 2, 0.02, 0.1)
          + 3 * sqrt(snowstream:mistake_ratio:past * (1 - snowstream:mistake_ratio:past) / snowstream:scored:recent)

      - alert: SnowstreamMistakeRateUp
        expr: |
          max without (window) (
            snowstream:mistakes:recent / snowstream:scored:recent > snowstream:mistake_ratio:threshold
          )
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} is wrong on {{ $value | humanizePercentage }} of recent labels,
            well above its own past.
          runbook: docs/runbook.md#snowstreammistakerateup

      - record: snowstream:absolute_error:recent
        labels: {window: 5m}
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_absolute_error_total{role="serving"}[5m]))
          / (sum by (namespace, pipeline, target) (increase(snowstream_numbers_scored_total{role="serving"}[5m])) >= 100)
      - record: snowstream:absolute_error:past
        labels: {window: 5m}
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_absolute_error_total{role="serving"}[1d] offset 5m))
          / (sum by (namespace, pipeline, target) (increase(snowstream_numbers_scored_total{role="serving"}[1d] offset 5m)) >= 200)
      - record: snowstream:absolute_error:recent
        labels: {window: 6h}
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_absolute_error_total{role="serving"}[6h]))
          / (sum by (namespace, pipeline, target) (increase(snowstream_numbers_scored_total{role="serving"}[6h])) >= 30)
          unless ignoring (window) snowstream:absolute_error:recent{window="5m"}
      - record: snowstream:absolute_error:past
        labels: {window: 6h}
        expr: |
          sum by (namespace, pipeline, target) (increase(snowstream_absolute_error_total{role="serving"}[7d] offset 6h))
          / (sum by (namespace, pipeline, target) (increase(snowstream_numbers_scored_total{role="serving"}[7d] offset 6h)) >= 200)

      # An interval widens with the error, so the mistakes of a number soon look usual again. One
      # wild label has left the shorter window before this fires.
      - alert: SnowstreamErrorUp
        expr: max without (window) (snowstream:absolute_error:recent / snowstream:absolute_error:past > 2)
        for: 7m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} is
            {{ $value | humanize }} times as far off as in its own past.
          runbook: docs/runbook.md#snowstreamerrorup

  # The same two windows, for each label. These read the most samples, so they run least often.
  - name: snowstream-recall
    interval: 2m
    rules:
      - record: snowstream:label_scored:recent
        labels: {window: 5m}
        expr: sum by (namespace, pipeline, target, label) (increase(snowstream_label_scored_total{role="serving"}[5m])) >= 30
      - record: snowstream:label_mistakes:recent
        labels: {window: 5m}
        expr: sum by (namespace, pipeline, target, label) (increase(snowstream_label_mistakes_total{role="serving"}[5m]))
      - record: snowstream:recall:past
        labels: {window: 5m}
        expr: |
          1 - sum by (namespace, pipeline, target, label) (increase(snowstream_label_mistakes_total{role="serving"}[1d] offset 5m))
          / (sum by (namespace, pipeline, target, label) (increase(snowstream_label_scored_total{role="serving"}[1d] offset 5m)) >= 50)

      - record: snowstream:label_scored:recent
        labels: {window: 6h}
        expr: |
          sum by (namespace, pipeline, target, label) (increase(snowstream_label_scored_total{role="serving"}[6h])) >= 10
          unless ignoring (window) snowstream:label_scored:recent{window="5m"}
      - record: snowstream:label_mistakes:recent
        labels: {window: 6h}
        expr: sum by (namespace, pipeline, target, label) (increase(snowstream_label_mistakes_total{role="serving"}[6h]))
      - record: snowstream:recall:past
        labels: {window: 6h}
        expr: |
          1 - sum by (namespace, pipeline, target, label) (increase(snowstream_label_mistakes_total{role="serving"}[7d] offset 6h))
          / (sum by (namespace, pipeline, target, label) (increase(snowstream_label_scored_total{role="serving"}[7d] offset 6h)) >= 50)

      # Under half of what it was, and by more than four standard errors: many labels are watched.
      - alert: SnowstreamRecallCollapsed
        expr: |
          min without (window) (
            1 - snowstream:label_mistakes:recent / snowstream:label_scored:recent
            < snowstream:recall:past / 2
            < snowstream:recall:past
              - 4 * sqrt(snowstream:recall:past * (1 - snowstream:recall:past) / snowstream:label_scored:recent)
          )
        for: 4m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} now finds only {{ $value | humanizePercentage }} of the label
            {{ $labels.label }}.
          runbook: docs/runbook.md#snowstreamrecallcollapsed

  # Each label's share of the predictions: in the last 10 minutes against the day before, and, for
  # labels too rare for that, in the last 6 hours against the week before. It needs no labels.
  - name: snowstream-predictions
    interval: 2m
    rules:
      - record: snowstream:predictions:recent
        labels: {window: 10m}
        expr: sum by (namespace, pipeline, target, label) (increase(snowstream_predictions_total{role="serving"}[10m]))
      - record: snowstream:predictions:past
        labels: {window: 10m}
        expr: |
          sum by (namespace, pipeline, target, label) (increase(snowstream_predictions_total{role="serving"}[1d] offset 10m))
          or 0 * sum by (namespace, pipeline, target, label) (snowstream:predictions:recent{window="10m"})
      - record: snowstream:predictions:recent
        labels: {window: 6h}
        expr: sum by (namespace, pipeline, target, label) (increase(snowstream_predictions_total{role="serving"}[6h]))
      - record: snowstream:predictions:past
        labels: {window: 6h}
        expr: |
          sum by (namespace, pipeline, target, label) (increase(snowstream_predictions_total{role="serving"}[7d] offset 6h))
          or 0 * sum by (namespace, pipeline, target, label) (snowstream:predictions:recent{window="6h"})

      - record: snowstream:all_predictions:recent
        expr: sum without (label) (snowstream:predictions:recent) > 0
      - record: snowstream:all_predictions:past
        expr: sum without (label) (snowstream:predictions:past) > 0
      - record: snowstream:prediction_share:recent
        expr: snowstream:predictions:recent / ignoring (label) group_left snowstream:all_predictions:recent
      - record: snowstream:prediction_share:past
        expr: snowstream:predictions:past / ignoring (label) group_left snowstream:all_predictions:past

      # Threefold, and by eight standard errors: many labels are watched, all day. The square root
      # of a count has a standard error of a half, however rare the label. A pipeline's first hour
      # is not judged, since a young model changes its mind.
      - alert: SnowstreamPredictionsShifted
        expr: |
          max without (window) (
            (
              snowstream:prediction_share:recent > 3 * snowstream:prediction_share:past
              or snowstream:prediction_share:recent < snowstream:prediction_share:past / 3
            )
            and (
              abs(sqrt(snowstream:prediction_share:recent) - sqrt(snowstream:prediction_share:past))
              > ignoring (label) group_left
              8 * 0.5 * sqrt(1 / snowstream:all_predictions:recent + 1 / snowstream:all_predictions:past)
            )
          )
          and on (namespace, pipeline, target) last_over_time(snowstream:all_predictions:recent[1d] offset 1h)
        for: 4m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.pipeline }}{{ with $labels.target }} ({{ . }}){{ end }} now answers {{ $labels.label }} to
            {{ $value | humanizePercentage }} of its examples, far from its own past.
          runbook: docs/runbook.md#snowstreampredictionsshifted
