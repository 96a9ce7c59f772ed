# Each platform builds and publishes by itself, so one that fails holds up no other. Started by hand on a branch,
# it keeps the files as the run's artifacts; on a tag, it adds them to that release.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - if: github.ref_type == 'tag'
        run: gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  build:
    needs: release
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          # An older system than the runner's, so that the binary needs no newer glibc than 2.36.
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu, image: "rust:1-bookworm" }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      IMAGE: ${{ matrix.image }}
      # So that Windows needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      AWS_LC_SYS_PREBUILT_NASM: "1"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - if: ${{ !matrix.image }}
        run: |
          rustup update stable && rustup target add "$TARGET"
          cargo build --release --locked --package fabric-mcp --target "$TARGET"
      - if: matrix.image
        run: >-
          docker run --rm --user "$(id -u)" --volume "$PWD:/src" --workdir /src "$IMAGE"
          cargo build --release --locked --package fabric-mcp --target "$TARGET"
      - if: matrix.target != 'x86_64-apple-darwin'
        run: '"target/$TARGET/release/fabric-mcp" settings max_rows'
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python scripts/pack.py "$TARGET"
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: target/dist/*
      - if: github.ref_type == 'tag'
        run: gh release upload "$GITHUB_REF_NAME" target/dist/* --clobber
        env:
          GH_TOKEN: ${{ github.token }}
