#!/bin/sh
# Builds and tests the addon inside one of Node's own images, Debian or Alpine.
set -eu

if command -v apk >/dev/null; then
  apk add --no-cache bash build-base coreutils curl findutils git grep procps python3
  # A static C library cannot go into a shared one.
  export RUSTFLAGS='-C target-feature=-crt-static'
fi
curl --proto '=https' --tlsv1.2 -fsS https://sh.rustup.rs |
  sh -s -- -y --profile minimal --default-toolchain "$RUSTUP_TOOLCHAIN"
export PATH="$HOME/.cargo/bin:$PATH"

npm test
# The binary that is kept is the one for packages, so the Node tests run on that too.
npm run build:dist
node scripts/test.js --node
npm run test:user
npm run test:install -- tarball
