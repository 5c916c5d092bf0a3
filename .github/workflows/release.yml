name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # Linux builds in Debian 12, so that the binaries need no glibc newer than 2.36.
        include:
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: "rust:1.95-bookworm"}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm"}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        if: runner.os == 'macOS'
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build
        run: cargo build --release --locked --target "$TARGET"
      - name: Check that the tag names this version
        run: |
          version=$("target/$TARGET/release/bugsleuth" --version)
          if [[ $version != "bugsleuth ${GITHUB_REF_NAME#v}" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml gives $version"
            exit 1
          fi
      - name: Pack
        run: tar -czf "bugsleuth-$TARGET.tar.gz" LICENSE -C "target/$TARGET/release" bugsleuth
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: bugsleuth-${{ matrix.target }}.tar.gz
          if-no-files-found: error

  wheels:
    strategy:
      matrix:
        # On Linux the action builds in a container that it picks by `target` and `manylinux`.
        include:
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, manylinux: "2_28"}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, manylinux: "2_28"}
          - {target: x86_64-unknown-linux-musl, runner: ubuntu-24.04, manylinux: musllinux_1_2}
          - {target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm, manylinux: musllinux_1_2}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: ${{ matrix.manylinux }}
          rust-toolchain: "1.95"
          args: --release --out dist
      - name: Install the wheel and run it
        if: ${{ !endsWith(matrix.target, '-musl') }}
        run: .ci/check-wheel dist/*.whl
      - name: Install the wheel and run it, on Alpine
        if: endsWith(matrix.target, '-musl')
        run: >-
          docker run --rm --volume "$PWD:/source:ro" --workdir /source python:3-alpine
          sh -c 'apk add --no-cache bash && .ci/check-wheel dist/*.whl'
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error

  publish:
    needs: [build, wheels]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Attach the archives, the wheels and their checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          files=(bugsleuth-*.tar.gz bugsleuth-*.whl)
          sha256sum "${files[@]}" > SHA256SUMS
          if gh release view "$GITHUB_REF_NAME" > /dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" --clobber "${files[@]}" SHA256SUMS
          else
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "${files[@]}" SHA256SUMS
          fi

  # Off until the owner sets the variable, which a fork does not inherit: see docs/install.md.
  pypi:
    needs: publish
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: wheel-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
