#!/usr/bin/env bash
# Installs the command as a user would, and converts with it outside the checkout.
# Usage: installed.sh [PART...], where `git` is the last commit and `packages` the working tree.
cd "$(dirname "$0")/.." && source .ci/common || exit

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Installs from the source that the arguments give, and converts a captured reply and a bare payload.
install_and_convert() (
  cd "$scratch"
  cargo install --debug --force --root root --target-dir "$checkout/target/installed" "$@"
  cp "$checkout/examples/products-3.2.json" bare.json
  printf '{"jsonrpc":"2.0","id":1,"result":{"content":[],"structuredContent":%s}}' "$(<bare.json)" >reply.json
  for file in bare.json reply.json; do
    flags=(--tool get_products --direction response)
    root/bin/adcp-rs convert "${flags[@]}" --from 3.2 --to 3.0 "$file" >older.json
    root/bin/adcp-rs validate "${flags[@]}" --release 3.0 older.json
    ! grep -q format_options older.json || fail "$file was not converted"
  done
  root/bin/adcp-rs call --help >/dev/null
)

from_git() {
  step "The command, from a git URL"
  install_and_convert --locked --git "file://$checkout" adcp-cli
}

from_packages() {
  step "The command, from its packages"
  local crate patches=() selected=()
  local crates=(adcp adcp-agent adcp-runtime adcp-v3-0 adcp-v3-1 adcp-v3-2 adcp-v3-2-part1)
  for crate in adcp-cli "${crates[@]}"; do selected+=(--package "$crate"); done
  cargo package --no-verify --allow-dirty --target-dir "$scratch/packed" "${selected[@]}"
  for crate in adcp-cli "${crates[@]}"; do
    mkdir "$scratch/$crate"
    tar -xzf "$scratch/packed/package/$crate"-[0-9]*.*.crate -C "$scratch/$crate" --strip-components 1
  done
  # None is published yet, so each stands in for its own release.
  for crate in "${crates[@]}"; do patches+=(--config "patch.crates-io.$crate.path='$scratch/$crate'"); done
  install_and_convert --path adcp-cli "${patches[@]}"
}

(($#)) || set -- git packages
for part; do
  case $part in
    git | packages) "from_$part" ;;
    *) fail "the parts are git and packages, not $part" ;;
  esac
done
