name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: Lint and test (${{ matrix.host }})
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        host: [kubewarden, own]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Choose Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --target wasm32-unknown-unknown
          rustup default 1.95
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      - name: Put the real kwctl and policy-server on PATH
        if: matrix.host == 'kubewarden'
        run: |
          scripts/kubewarden.sh "$RUNNER_TEMP/kubewarden"
          echo "$RUNNER_TEMP/kubewarden" >>"$GITHUB_PATH"
      - run: .ci/run
      - if: matrix.host == 'own'
        run: make check-install INSTALL_FLAGS=
