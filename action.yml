name: wmk watermark gate
description: Scan saved model output for watermarks, and fail unless it is as expected.

inputs:
  paths:
    description: Files and folders to scan, one on each line.
    required: true
  expect:
    description: watermarked or unwatermarked. Leave it empty to use the gate in wmk.toml.
    default: ""
  healthy:
    description: With watermarked, wmk's results from a period when marking worked, to compare with.
    default: ""
  key:
    description: The watermark's key, from a secret. Leave it empty if wmk.toml names key_env.
    default: ""
  format:
    description: text, json, jsonl, csv, sarif, junit or html.
    default: text
  output:
    description: A file for the report, in place of the log.
    default: ""
  args:
    description: More arguments for wmk detect, separated by white space. Nothing is expanded.
    default: ""
  extras:
    description: Extras to install, such as parquet.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        # The job's later steps keep their own Python. So the steps below set LD_LIBRARY_PATH
        # themselves, without which this one cannot find its shared library in a container.
        update-environment: false
    # Inputs reach the shell as variables, never as part of a script.
    - id: install
      name: Install wmk
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        if [ "$RUNNER_OS" = Linux ]; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        "$PYTHON" -m venv "$RUNNER_TEMP/wmk"
        programs="$RUNNER_TEMP/wmk/bin"
        if [ ! -d "$programs" ]; then programs="$RUNNER_TEMP/wmk/Scripts"; fi
        "$programs/python" -m pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        # A compiled kernel can hold formulas from other files, so any change must drop the cache.
        # Python takes the digest, since a container may have no git.
        digest='import hashlib, sys; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest(), end="")'
        source=$(cd "$GITHUB_ACTION_PATH" && find wmk -name '*.py' | sort | xargs cat | "$PYTHON" -c "$digest")
        echo "source=$source" >> "$GITHUB_OUTPUT"
    - name: Cache the compiled kernels and the tokenizer
      uses: actions/cache@v6
      with:
        path: ${{ runner.temp }}/wmk-cache
        key: wmk-${{ runner.os }}-${{ steps.install.outputs.source }}-${{ github.job }}-${{ hashFiles('**/wmk.toml') }}
    - name: Scan
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        KEY: ${{ inputs.key }}
        PATHS: ${{ inputs.paths }}
        EXPECT: ${{ inputs.expect }}
        HEALTHY: ${{ inputs.healthy }}
        FORMAT: ${{ inputs.format }}
        OUTPUT: ${{ inputs.output }}
        ARGS: ${{ inputs.args }}
        NUMBA_CACHE_DIR: ${{ runner.temp }}/wmk-cache/kernels
        HF_HUB_CACHE: ${{ runner.temp }}/wmk-cache/hub
      run: |
        set -f
        if [ "$RUNNER_OS" = Linux ]; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        # On Windows, programs are in Scripts, and inputs can end their lines with CRLF.
        programs="$RUNNER_TEMP/wmk/bin"
        if [ ! -d "$programs" ]; then programs="$RUNNER_TEMP/wmk/Scripts"; fi
        PATHS="${PATHS//$'\r'/}" ARGS="${ARGS//$'\r'/}"
        arguments=(--format "$FORMAT" $ARGS)
        if [ -n "$KEY" ]; then export WMK_KEY="$KEY"; fi
        if [ -n "$EXPECT" ]; then arguments+=(--expect "$EXPECT"); fi
        if [ -n "$HEALTHY" ]; then arguments+=(--healthy "$HEALTHY"); fi
        if [ -n "$OUTPUT" ]; then arguments+=(--output "$OUTPUT"); fi
        arguments+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<< "$PATHS"
        # The runner obeys commands in its log, and scanned text must not issue any.
        resume="wmk-$RANDOM$RANDOM$RANDOM$RANDOM"
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        "$programs/wmk" detect "${arguments[@]}" 2>&1
