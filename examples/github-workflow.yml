name: Watermark gate
on: [push]

permissions:
  contents: read
  security-events: write

jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/wmk@main # where you host wmk; pin it to a commit
        with:
          paths: outputs/
          expect: watermarked
          key: ${{ secrets.WMK_KEY }}
          args: --min-rate 0.95
          format: sarif
          output: wmk.sarif
      - if: ${{ !cancelled() && hashFiles('wmk.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: wmk.sarif
