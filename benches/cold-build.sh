#!/usr/bin/env bash
# Measures the CPU time of a cold `cargo build -p adcp`, at a given commit and in the working tree.
set -euo pipefail
cd "$(dirname "$0")/.."
commit=${1:?usage: benches/cold-build.sh COMMIT [MORE ARGUMENTS FOR CARGO BUILD]}
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A compiler cache, or a profile set in the environment, would measure some other build.
unset "${!CARGO_PROFILE_@}" RUSTFLAGS CARGO_BUILD_BUILD_DIR
export CARGO_INCREMENTAL=0 CARGO_TARGET_DIR=$scratch/target RUSTC_WRAPPER= LC_ALL=C

# Prints the seconds of user and system time that the build in a folder takes. Downloads come first.
measure() (
  cd "$1"
  cargo fetch --locked --quiet || exit
  rm -rf "$CARGO_TARGET_DIR"
  TIMEFORMAT='%U %S'
  times=$({ time cargo build --frozen --quiet -p adcp "${@:2}" >&3 2>&3; } 3>&2 2>&1) || exit
  awk '{ printf "%.1f", $1 + $2 }' <<<"$times"
)

mkdir "$scratch/commit"
git archive "$commit" | tar -x -C "$scratch/commit"
before=$(measure "$scratch/commit" "$@")
after=$(measure . "$@")

echo "| Sources | CPU time | Ratio |"
echo "|---|---|---|"
echo "| $commit | $before s | 1 |"
echo "| Working tree | $after s | $(awk "BEGIN { printf \"%.2f\", $after / $before }") |"
