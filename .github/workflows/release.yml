# A tag `vVERSION` publishes the binaries and the images. Every name follows from the repository's.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  test:
    permissions:
      contents: read
    uses: ./.github/workflows/test.yml

  # It runs the dependencies' build scripts, so it can write nothing.
  binaries:
    permissions:
      contents: read
    strategy:
      matrix: &architectures
        include:
          - { machine: x86_64, runner: ubuntu-24.04 }
          - { machine: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    # A binary needs a C library as new as the one that it was built on.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - name: Check that the tag names this version
        run: |
          git config --global --add safe.directory "$PWD"
          [[ $(cargo pkgid --package rowhouse) == *[#@]"${GITHUB_REF_NAME#v}" ]]
          test -d "crates/rowhouse/tests/released/${GITHUB_REF_NAME#v}"
      - name: Build and pack
        run: |
          cargo xtask dist --images "ghcr.io/${GITHUB_REPOSITORY,,}" \
            --maintainer "$GITHUB_REPOSITORY_OWNER <$GITHUB_REPOSITORY_OWNER@users.noreply.github.com>"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.machine }}
          path: target/dist
          if-no-files-found: error

  images:
    needs: [test, binaries]
    permissions:
      contents: read
      packages: write
    strategy:
      matrix: *architectures
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      MACHINE: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: ${{ matrix.machine }}
          path: dist
      # The tests run on x86-64 only, and on a debug build.
      - name: Install the package and run a box
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq ./dist/*.deb
          xtask/lab/try-binary /usr/bin/rowhouse
      # The archive stands in for the Dockerfile's stage that compiles.
      - name: Build and push
        env:
          TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,} tag=${GITHUB_REF_NAME#v}-$MACHINE
          label=org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          mkdir -p built/out
          tar --extract --file dist/*-linux.tar.gz --strip-components 1 --directory built/out
          docker build --build-context build=built --label "$label" --tag "$image:$tag" --file deploy/Dockerfile .
          docker build --label "$label" --tag "$image-box:$tag" deploy/box
          docker run --rm "$image:$tag" --version
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$image:$tag"
          docker push "$image-box:$tag"

  publish:
    needs: images
    permissions:
      contents: write
      packages: write
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
      - name: Give the images of both architectures one name
        run: |
          version=${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for image in "ghcr.io/${GITHUB_REPOSITORY,,}"{,-box}; do
            docker buildx imagetools create --tag "$image:$version" "$image:$version"-{x86_64,aarch64}
          done
      # Each architecture has packed the same Compose file and chart.
      - name: Make the release
        run: |
          mkdir dist
          cp aarch64/* dist
          cp x86_64/* dist
          cd dist
          sort --unique --key 2 ../{x86_64,aarch64}/SHA256SUMS >SHA256SUMS
          sha256sum --check SHA256SUMS
          [[ $GITHUB_REF_NAME == *-* ]] && prerelease=true || prerelease=false
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$prerelease" ./*
