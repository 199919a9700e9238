name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  all:
    name: All tests and linters
    runs-on: ubuntu-latest
    # scripts/setup installs Debian 12's packages.
    container: rust:1-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: rustup component add clippy rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/gfxlens-tests
          key: tests-${{ hashFiles('scripts/setup', 'tools/libraries.toml') }}
      - run: .ci/run
