# ttconform on self-hosted cards, each night. Copy it to .github/workflows/, and set the runners' labels.
name: ttconform nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ttconform-nightly

env:
  # What pip installs: a path, a wheel or a git URL. "." suits ttconform's own repository.
  TTCONFORM_PACKAGE: .
  TTNN_VERSION: 0.81.1

jobs:
  cards:
    strategy:
      fail-fast: false
      matrix:
        chip: [blackhole, wormhole]
        shard: [1, 2]
    runs-on: [self-hosted, "tt-${{ matrix.chip }}"]
    timeout-minutes: 300 # the budget, and an hour for shrinking
    env:
      CHIP: ${{ matrix.chip }}
      SHARD: ${{ matrix.shard }}/2
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install torch --index-url https://download.pytorch.org/whl/cpu
          "$RUNNER_TEMP/venv/bin/pip" install "$TTCONFORM_PACKAGE" "ttnn==$TTNN_VERSION"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
          echo "TTCONFORM_CACHE=$RUNNER_TEMP/ttconform-cache" >> "$GITHUB_ENV"
      - name: Restore the compiler, the kernels and the coverage of earlier nights
        id: cache
        uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/ttconform-cache
          key: ttconform-${{ matrix.chip }}-${{ matrix.shard }}-${{ env.TTNN_VERSION }}-${{ github.run_id }}
          restore-keys: ttconform-${{ matrix.chip }}-${{ matrix.shard }}-${{ env.TTNN_VERSION }}-
      - name: Search
        # With exec, a cancellation's signal reaches ttconform and not just the shell.
        # The run's id is a new seed each night, and the same one for all shards.
        run: >-
          exec ttconform run --tt-device card --tt-chip "$CHIP" -n auto
          --tt-profile nightly --tt-budget 14400 --tt-seed "$GITHUB_RUN_ID" --tt-shard "$SHARD"
          --junitxml ttconform-out/junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.chip }}-${{ matrix.shard }}
          path: ttconform-out
      - name: Save the cache, also after a new fault
        if: ${{ !cancelled() && steps.cache.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/ttconform-cache
          key: ${{ steps.cache.outputs.cache-primary-key }}

  merge:
    needs: cards
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        chip: [blackhole, wormhole]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install "$TTCONFORM_PACKAGE" "ttnn==$TTNN_VERSION"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-${{ matrix.chip }}-*
          path: shards
      - name: Merge
        run: ttconform merge shards/*/ --tt-regressions ttconform-out/regressions
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ttconform-${{ matrix.chip }}
          path: ttconform-out
