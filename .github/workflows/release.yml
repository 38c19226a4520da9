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
      - name: Build the image, and the archive from the same files
        run: |
          docker build --tag "revkeeper:$(uname -m)" .
          docker build --target files --output dist .
          scripts/archive.sh dist/revkeeper dist/annotated-policy.wasm out
          docker save --output "out/image-$(uname -m).tar" "revkeeper:$(uname -m)"
          rm out/SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: out
          retention-days: 1

  publish:
    needs: build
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
      - name: Check the tag against every version number
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 run --locked -p xtask -- check "$TAG"
      - name: Log in
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_ENV"
      - name: Push the image
        run: |
          for machine in x86_64 aarch64; do
            docker load --input "out/image-$machine.tar"
            rm "out/image-$machine.tar"
            docker tag "revkeeper:$machine" "$REGISTRY/revkeeper:$TAG-$machine"
            docker push "$REGISTRY/revkeeper:$TAG-$machine"
          done
          docker buildx imagetools create --tag "$REGISTRY/revkeeper:$TAG" "$REGISTRY/revkeeper:$TAG"-{x86_64,aarch64}
          digest=$(scripts/tools.sh oras resolve "$REGISTRY/revkeeper:$TAG")
          echo "IMAGE=$REGISTRY/revkeeper@$digest" >>"$GITHUB_ENV"
      - name: Push the module that is in the image
        run: |
          tar -xzf out/*-x86_64.tar.gz -C out --strip-components 1 --wildcards '*/annotated-policy.wasm'
          module=$(scripts/push.sh "$REGISTRY" out/annotated-policy.wasm target/debug/xtask out)
          echo "MODULE=$module" >>"$GITHUB_ENV"
      - name: Package the chart, with this release as its defaults
        run: |
          yq --inplace '.module = strenv(MODULE) | .sidecar.image.repository = strenv(REGISTRY) + "/revkeeper"
            | .sidecar.image.digest = (strenv(IMAGE) | split("@") | .[1])' chart/values.yaml
          helm package chart --destination out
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
          cd out
          sha256sum -- * >../SHA256SUMS
          mv ../SHA256SUMS .
          cosign sign-blob --yes --bundle SHA256SUMS.bundle SHA256SUMS
      - run: gh release create "$TAG" --verify-tag --generate-notes out/*
