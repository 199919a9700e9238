# Builds the command and the Python wheels for a tag, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-latest, target: x86_64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build the abi3 wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: 2_28
          args: --release --locked --out dist
      # On Linux this runs in the same container, so that the command needs no newer glibc than the wheel.
      - name: Build the command
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: 2_28
          working-directory: crates/gfxlens
          args: --release --locked --bindings bin --out ../../command
      - name: Pack the command
        env:
          NAME: gfxlens-${{ github.ref_name }}-${{ matrix.target }}
        run: |
          python -m zipfile --extract command/*.whl unpacked
          mkdir "$NAME"
          cp unpacked/*.data/scripts/gfxlens* README.md LICENSE-APACHE LICENSE-MIT NOTICE "$NAME"
          chmod +x "$NAME"/gfxlens*
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - name: Try the wheel
        if: matrix.target != 'x86_64-apple-darwin'
        run: |
          python -m pip install --no-index --find-links dist gfxlens
          gfxlens scan samples/triton-cache
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
