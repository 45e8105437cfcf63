- id: wmk
  name: wmk watermark gate
  description: Fails if a staged file carries a watermark. Override `args` for another gate.
  entry: wmk detect
  args: [--expect, unwatermarked]
  language: python
  types: [text]
  # wmk reads any file that is named outright, so its own files and other tools' data are left out.
  files: \.(txt|md|rst|jsonl|ndjson)$
  # A rate is of all the files, so they must reach one process.
  require_serial: true
