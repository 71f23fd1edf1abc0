# A tag such as v0.1.0 publishes the image for amd64 and arm64, the chart, install.yaml and the wheel.
# It signs them with cosign, which needs no key: the certificate names this workflow and the tag.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash # with pipefail

env:
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check the registry, and compare the tag with the version
        run: |
          if [ -z "$REGISTRY" ]; then
            echo "::error::Set the repository variable REGISTRY to the host to publish to."
            exit 1
          fi
          if ! grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml; then
            echo "::error::The tag $GITHUB_REF_NAME is not the version in pyproject.toml."
            exit 1
          fi
      - name: Lint, and run the tests that need no cluster
        run: |
          make lint
          .venv/bin/pytest tests/unit -m "not slow"

  publish:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write # the release and its files
      packages: write # the image and the chart
      id-token: write # the certificate with which cosign signs
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Name the image, in the lower case that registries want
        id: names
        run: |
          echo "image=$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}" >> "$GITHUB_OUTPUT"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
        with:
          version: v3.19.0
      - uses: sigstore/cosign-installer@v4.1.2
      - uses: docker/login-action@v3 # Helm and cosign read Docker's logins too
        with:
          registry: ${{ env.REGISTRY }}
          username: ${{ vars.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - uses: docker/build-push-action@v6
        id: image
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          sbom: true # one for each platform, in the index whose digest is signed
          provenance: mode=max
          tags: ${{ steps.names.outputs.image }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.licenses=Apache-2.0
      - name: Write the release's files, with the image pinned by its digest
        env:
          IMAGE: ${{ steps.names.outputs.image }}@${{ steps.image.outputs.digest }}
        run: make dist
      - name: Sign the image and the files, and add the image's SBOMs to them
        env:
          IMAGE: ${{ steps.names.outputs.image }}@${{ steps.image.outputs.digest }}
        run: |
          cosign sign --yes --recursive "$IMAGE"
          cd dist
          for arch in amd64 arm64; do
            docker buildx imagetools inspect "$IMAGE" --format '{{ json .SBOM }}' |
              jq --exit-status ".[\"linux/$arch\"].SPDX" > "sbom-$arch.spdx.json"
          done
          sums=$(sha256sum -- *)
          echo "$sums" > SHA256SUMS
          cosign sign-blob --yes --bundle SHA256SUMS.sigstore.json SHA256SUMS
      - name: Publish the files, and sign the chart
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          charts="$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/charts"
          helm push dist/seatrial-*.tgz "oci://$charts" 2>&1 | tee "$RUNNER_TEMP/pushed"
          cosign sign --yes "$charts/seatrial@$(sed -n 's/^Digest: //p' "$RUNNER_TEMP/pushed")"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
