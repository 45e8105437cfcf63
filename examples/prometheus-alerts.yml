# For a followed log, as in: tail -F calls.jsonl | wmk detect - --quiet --metrics 9464
# List this file under rule_files in prometheus.yml.
groups:
  - name: wmk
    rules:
      # Answers that are too short to tell count for neither side. Set the share well above your
      # usual rate of misses.
      - alert: WmkMarkingStopped
        expr: |
          (
            sum by (instance, group) (increase(wmk_documents_total{command="detect", part="answer", verdict="not_detected"}[5m]))
            >= 5
          )
          /
          sum by (instance, group) (increase(wmk_documents_total{command="detect", part="answer", verdict=~"detected|not_detected"}[5m]))
          > 0.25
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No mark was found in {{ $value | humanizePercentage }} of recent answers.
          description: Check that the server still marks, and that wmk has its key and settings.

      # The rule above is silent when there is nothing to count.
      - alert: WmkNothingChecked
        expr: |
          sum by (instance) (increase(wmk_documents_total{command="detect", part="answer", verdict=~"detected|not_detected"}[15m])) == 0
          or absent(wmk_documents_total{command="detect"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: wmk is judging no answers.
          description: It has stopped, or its log is quiet, unreadable or holds only short answers.
