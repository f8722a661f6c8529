name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - run: PATH=$RUNNER_TEMP/bin:$PATH scripts/release "$GITHUB_REF_NAME"
      # An archive that cannot mount is not published.
      - uses: ./.github/actions/mount
        with:
          path: ${{ runner.temp }}/cache
          release: build-release
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes build-release/*
        env:
          GH_TOKEN: ${{ github.token }}
