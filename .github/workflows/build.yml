# Builds and tests the addon on each platform, then packs the tarballs of a release. It publishes nothing.
name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          # The install from git clones this checkout.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default --target x86_64-pc-windows-msvc,aarch64-apple-darwin
      - run: sudo apt-get update && sudo apt-get install -y poppler-utils ripgrep
      - run: .ci/run
      - run: npm run lint:cross
      - run: npm run test:install -- git

  linux:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # The image's glibc, 2.31, is the oldest that the binary is sure to load on.
        include:
          - { platform: linux-x64-gnu, runner: ubuntu-24.04, image: "node:20-bullseye" }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm, image: "node:20-bullseye" }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, image: "node:20-alpine" }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, image: "node:20-alpine" }
    steps:
      - uses: actions/checkout@v4
      # Not `container:`, because actions cannot run in Alpine on Arm.
      - name: Build and test
        env:
          IMAGE: ${{ matrix.image }}
        run: docker run --rm --init -e RUSTUP_TOOLCHAIN -v "$PWD:/toolcrib" -w /toolcrib "$IMAGE" sh .github/in-container.sh
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.platform }}
          path: toolcrib.${{ matrix.platform }}.node
          if-no-files-found: error
      - if: matrix.platform == 'linux-x64-gnu'
        uses: actions/upload-artifact@v4
        with:
          name: binary-loader
          path: binding.*
          if-no-files-found: error

  desktop:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # A static C runtime spares Windows users the Visual C++ redistributable.
        include:
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64-msvc, runner: windows-2025, rustflags: -C target-feature=+crt-static }
          - { platform: win32-arm64-msvc, runner: windows-11-arm, rustflags: -C target-feature=+crt-static }
    env:
      # The first with O_NOFOLLOW_ANY, on which confinement rests.
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      RUSTFLAGS: ${{ matrix.rustflags }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: npm test
      - run: npm run build:dist
      - run: node scripts/test.js --node
      - run: npm run test:install -- tarball
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.platform }}
          path: toolcrib.${{ matrix.platform }}.node
          if-no-files-found: error

  node:
    needs: linux
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        version: [22, 24]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.version }}
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-{loader,linux-x64-gnu}
          merge-multiple: true
      - run: npm ci --ignore-scripts
      - run: node scripts/test.js --node

  pack:
    needs: [checks, linux, desktop, node]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          merge-multiple: true
      - run: npm run pack:local -- "$RUNNER_TEMP/release" --release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: ${{ runner.temp }}/release/*.tgz
          if-no-files-found: error
