name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  TAG: ${{ github.ref_name }}

defaults:
  run:
    # Named, it has pipefail.
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    needs: test
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Choose Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --target wasm32-unknown-unknown
          rustup default 1.95
      - name: Build the image, run it on a real node, and pack the archive from the same files
        run: |
          sudo apt-get update -qq
          make test-node archive SUDO=sudo OUT=out
          cp dist/image.tar "out/image-$(uname -m).tar"
          rm out/SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: out
          retention-days: 1

  command-line:
    needs: test
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      matrix:
        include:
          - {runner: macos-15, target: aarch64-apple-darwin, platform: darwin-aarch64}
          - {runner: macos-15-intel, target: x86_64-apple-darwin, platform: darwin-x86_64}
          - {runner: windows-2025, target: x86_64-pc-windows-msvc, platform: windows-x86_64, suffix: .exe}
    env:
      TRIPLE: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
      PROGRAM: target/${{ matrix.target }}/release/revkeeper${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the program, and have it judge a dump
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TRIPLE"
          cargo +1.95 build --locked --release -p revkeeper --target "$TRIPLE"
          "$PROGRAM" status -f tests/dumps/stalled-rollout.json | grep deployment/
          mkdir -p out/programs
          cp "$PROGRAM" "out/programs/$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: out
          retention-days: 1

  publish:
    needs: [build, command-line]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
      # For cosign's keyless signatures.
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: out
          merge-multiple: true
      - uses: sigstore/cosign-installer@v3
      - uses: mamba-org/setup-micromamba@v2
      - name: Check the tag against every version number
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 run --locked -p xtask -- check "$TAG"
      - name: Log in
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_ENV"
      - name: Publish the tested images, the module that is in them, and the chart
        run: |
          tar -xzf out/*-linux-x86_64.tar.gz -C out --strip-components 1 --wildcards '*/annotated-policy.wasm'
          scripts/publish.sh "$REGISTRY" out/annotated-policy.wasm target/debug/xtask out out/image-*.tar
          cat out/published.env >>"$GITHUB_ENV"
          rm out/image-*.tar
      - name: Pack the other systems' archives, and write the krew manifest
        run: |
          for program in out/programs/*; do
            scripts/archive.sh "$program" out/annotated-policy.wasm out "${program##*/}"
          done
          rm -r out/programs out/SHA256SUMS
          scripts/krew.sh out "$TAG" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG" >out/krew.yaml
      - uses: anchore/sbom-action@v0
        with:
          file: Cargo.lock
          format: spdx-json
          output-file: out/revkeeper.spdx.json
          upload-artifact: false
          upload-release-assets: false
      - name: Sign, and attach the SBOM
        run: |
          for subject in "$IMAGE" "${MODULE#registry://}"; do
            cosign sign --yes "$subject"
            cosign attest --yes --type spdxjson --predicate out/revkeeper.spdx.json "$subject"
          done
          cosign sign --yes "${CHART#oci://}"
          cd out
          sha256sum -- * >../SHA256SUMS
          mv ../SHA256SUMS .
          cosign sign-blob --yes --bundle SHA256SUMS.bundle SHA256SUMS
      - run: gh release create "$TAG" --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" out/*
        env:
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
