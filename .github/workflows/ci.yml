name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: node:22-bookworm
      # Bubblewrap and the tests' network namespaces need it.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends python3-pip
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install 'uv>=0.14,<1'
      - run: uv sync --no-editable --python '${{ matrix.python }}'
      - run: uv run --no-sync gatepost demo
      - run: uv run --no-sync mypy --strict gateway
      - name: Tests that need no Linux
        env:
          PYTHONUTF8: "1" # the tests read their own files as UTF-8; the demo above runs without it
        run: >-
          uv run --no-sync pytest --quiet -rs --numprocesses auto
          tests/protocol tests/effect tests/scan tests/store/test_migrations.py tests/store/test_surroundings.py
          tests/audit/test_verify.py tests/transport/test_batch_files.py
          tests/relay/test_passthrough.py tests/relay/test_bridging.py tests/relay/test_pinning.py
      - name: Tests that need POSIX
        if: runner.os == 'macOS'
        run: uv run --no-sync pytest --quiet -rs --numprocesses auto tests/policy tests/pins tests/audit tests/store
