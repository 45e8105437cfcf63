# Set WMK_KEY as a masked CI/CD variable, and WMK_REPOSITORY to where you host wmk.
# healthy.jsonl holds wmk's results from a period when marking worked.
watermark-gate:
  image: python:3.12
  script:
    - pip install "git+$WMK_REPOSITORY"
    - wmk detect outputs/ --expect watermarked --healthy healthy.jsonl --format junit -o wmk.xml
  artifacts:
    when: always
    reports:
      junit: wmk.xml
