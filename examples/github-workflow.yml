name: Watermark gate
on: [push]

permissions:
  actions: read # uploading SARIF needs it in a private repository
  contents: read
  security-events: write

jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/wmk@main # where you host wmk; pin it to a commit
        with:
          paths: outputs/
          expect: watermarked
          healthy: healthy.jsonl # wmk's results from a period when marking worked
          key: ${{ secrets.WMK_KEY }}
          format: sarif
          output: wmk.sarif
      - if: ${{ !cancelled() && hashFiles('wmk.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: wmk.sarif
