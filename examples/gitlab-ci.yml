# Set WMK_KEY as a masked CI/CD variable, and WMK_REPOSITORY to where you host wmk.
watermark-gate:
  image: python:3.12
  script:
    - pip install "git+$WMK_REPOSITORY"
    - wmk detect outputs/ --expect watermarked --min-rate 0.95 --format junit -o wmk.xml
  artifacts:
    when: always
    reports:
      junit: wmk.xml
