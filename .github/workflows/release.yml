# Publishes a tag vX.Y.Z under ghcr.io/OWNER/REPOSITORY: host, plugins/NAME and charts/pintle.
# It needs the secrets COSIGN_PRIVATE_KEY and COSIGN_PASSWORD, since the host verifies keys and no keyless signatures.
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
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    environment: release
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Name the release
        run: |
          version=$(yq .appVersion charts/pintle/Chart.yaml)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "the tag is $GITHUB_REF_NAME and the chart is $version; make them agree" >&2
            exit 1
          fi
          echo "VERSION=$version" >> "$GITHUB_ENV"
          echo "REPOSITORY=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"

      - run: .ci/run

      - name: Build, with the chart pointing at this repository
        run: |
          yq -i '.image.repository = strenv(REPOSITORY) + "/host"' charts/pintle/values.yaml
          yq -i '.firstPartyPlugins.repository = strenv(REPOSITORY) + "/plugins"' charts/pintle/values.yaml
          cargo xtask dist

      - name: Push and sign
        env:
          TOKEN: ${{ github.token }}
          COSIGN_PRIVATE_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
        run: |
          cosign() { target/release/pintle-tools cosign==3.0.4 cosign "$@"; }
          crane() { target/release/pintle-tools crane==0.21.6 crane "$@"; }
          helm() { target/release/pintle-tools kubernetes-helm==4.2.0 helm "$@"; }
          sign() { cosign sign --yes --key env://COSIGN_PRIVATE_KEY "$1"; }

          # First, so that nothing is pushed if the key is unusable.
          cosign public-key --key env://COSIGN_PRIVATE_KEY > dist/cosign.pub
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"

          pushed=$(crane push dist/image.tar "$REPOSITORY/host:$VERSION")
          sign "$pushed"
          for file in dist/plugins/*.wasm; do
            pushed=$(dist/bin/pintle push "$file" "$REPOSITORY/plugins/$(basename "$file" .wasm):$VERSION")
            sign "$pushed"
          done
          # Last, so that whatever it names exists.
          helm push dist/chart.tgz "oci://$REPOSITORY/charts"
          pushed=$(crane digest --full-ref "$REPOSITORY/charts/pintle:$VERSION")
          sign "$pushed"

      - name: Make the release page
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md \
            dist/bin/pintle dist/chart.tgz dist/cosign.pub
