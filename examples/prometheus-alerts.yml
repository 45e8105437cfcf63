# For a followed log, as in:
#   tail -F calls.jsonl | wmk detect - --expect watermarked --healthy healthy.jsonl -q --metrics 9464
# List this file under rule_files in prometheus.yml.
groups:
  - name: wmk
    rules:
      # The counter catches an outage that began and ended between two scrapes.
      - alert: WmkMarkingStopped
        expr: wmk_alarm_level >= 1 or increase(wmk_alarms_total[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: Recent answers carry less of the mark than the healthy reference.
          description: Check that the server still marks. A change in the traffic can look the same.

      # The first rule is silent when there is nothing to judge.
      - alert: WmkNothingChecked
        expr: |
          (
            count by (instance) (count_over_time(wmk_documents_total{command="detect"}[1h]))
            unless
            sum by (instance) (increase(wmk_documents_total{command="detect", part="answer", verdict=~"detected|not_detected"}[15m])) > 0
          )
          or sum by (instance) (up{job="wmk"}) == 0
          or absent_over_time(wmk_documents_total{command="detect"}[1h])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: wmk is judging no answers.
          description: It has stopped, or its log is quiet or holds only short answers and failed calls.

      # It is also silent without --healthy.
      - alert: WmkNoReference
        expr: |
          sum by (instance) (wmk_documents_total{command="detect"}) > 0
          unless on (instance) wmk_alarm_level
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: wmk has no healthy reference, so it can raise no alarm.
          description: Run it with --expect watermarked and --healthy.
