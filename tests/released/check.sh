#!/usr/bin/env bash
# Holds the working tree to its promise: what was written against the last release still works.
# Usage: check.sh [PART...], with every part by default. It needs the release's commit.
cd "$(dirname "$0")/../.." && source .ci/common || exit

released=$(<tests/released/commit)
examples=tests/released/examples
seller=

clean_up() {
  [[ -z $seller ]] || kill "$seller"
  rm -rf "$examples"
}
trap clean_up EXIT

# Puts the contents of the release's folder $1 in the folder $2.
unpack() {
  mkdir -p "$2"
  git archive "$released:$1" | tar -x -C "$2"
}

features_in() {
  python3 -c 'import sys, tomllib
features = tomllib.load(sys.stdin.buffer).get("features", {})
print(*features, *(f"{name} by default" for name in features.get("default", [])), sep="\n")'
}

# Fails if the file $2, as the command $1 prints it, has lost a line since the release.
keeps_lines() {
  local before after gone
  before=$(git show "$released:$2" | "$1" | sort -u)
  after=$("$1" <"$2" | sort -u)
  gone=$(comm -23 <(echo "$before") <(echo "$after"))
  [[ -z $gone ]] || fail "$2 has lost:"$'\n'"$gone"
}

listings() {
  step "The features and models of $released"
  local file models
  for file in {,agent/,codegen/,runtime/}Cargo.toml; do
    keeps_lines features_in "$file"
  done
  models=$(git ls-tree -r --name-only "$released" generated | grep '/api\.txt$')
  for file in $models; do
    keeps_lines cat "$file"
  done
}

build_script() {
  step "The build script of $released"
  # At this depth, the paths in its manifest and its script lead to today's crates and schemas.
  local crate=target/released-build-script
  rm -rf "$crate"
  unpack examples/build-script "$crate"
  cp Cargo.lock "$crate/"
  for command in test run; do
    cargo "$command" --manifest-path "$crate/Cargo.toml" --target-dir target/released-consumer
  done
}

programs() {
  step "The public API and the examples of $released"
  rm -rf "$examples"
  unpack examples "$examples"
  unpack agent/examples "$examples"
  # Cargo would put the programs where today's examples of the same names are.
  for example in brief_to_buy.rs capabilities.rs buyer.rs seller; do
    mv "$examples"/{,released_}"$example"
  done
  rm -r "$examples/build-script"
  build

  target/debug/examples/released_brief_to_buy
  target/debug/examples/released_capabilities
  for release in 3.0 3.1 3.2; do
    for transport in mcp a2a; do
      buy "$release" "$transport"
    done
  done
}

# Sends each of the release's requests from its buyer to its seller, in release $1 over transport $2.
buy() {
  local banner address result options=(--transport "$2") log=target/released-buyer.log
  exec 3< <(exec target/debug/examples/released_seller --port 0 --releases "$1")
  seller=$!
  read -r -t 60 -u 3 banner || fail "the seller did not start"
  address=${banner##* }
  [[ $2 == a2a ]] || address+=mcp

  for tool in get_products sync_accounts create_media_buy get_media_buys sync_creatives; do
    # That request names a format option by an id which 3.0 does not carry.
    [[ $1/$tool != 3.0/sync_creatives ]] || continue
    result=target/released-$tool.json
    target/debug/examples/released_buyer "${options[@]}" "$address" "$tool" "$examples/requests/$tool.json" \
      >"$result" 2>"$log" || fail "$tool, in $1 over $2: $(cat "$result" "$log")"
    # A creative names a format option of one of the products.
    [[ $tool != get_products ]] || options+=(--products "$result")
  done
  kill "$seller"
  wait "$seller"
  seller=
  echo "$1 over $2: every call succeeded"
}

(($#)) || set -- listings programs build_script
for part; do
  case $part in
    listings | programs | build_script) "$part" ;;
    *) fail "the parts are listings, programs and build_script, not $part" ;;
  esac
done
