# ttconform on the simulator, for each pull request. Copy it to .github/workflows/.
name: ttconform

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ttconform-${{ github.ref }}
  cancel-in-progress: true

env:
  # What pip installs: a path, a wheel or a git URL. "." suits ttconform's own repository.
  TTCONFORM_PACKAGE: .
  TTNN_VERSION: 0.76.0

jobs:
  simulator:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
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
      - name: Cache the simulator, the compiler and the kernels
        uses: actions/cache@v4
        with:
          path: ~/.cache/ttconform
          key: ttconform-sim-${{ env.TTNN_VERSION }}-${{ github.run_id }}
          restore-keys: ttconform-sim-${{ env.TTNN_VERSION }}-
      - name: Search
        # With exec, a cancellation's signal reaches ttconform and not just the shell.
        run: exec ttconform run --tt-device sim -n auto --junitxml ttconform-out/junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ttconform
          path: |
            ttconform-out
            regressions
