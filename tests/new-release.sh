#!/usr/bin/env bash
# Takes a made-up 3.3 through `import` and `generate` in a copy of the workspace, then uses it.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
codegen=${1:?give the absolute path of the adcp-codegen binary}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir -p "$scratch/adcp" "$scratch/buyer/src"
tar -c --exclude=./target --exclude=./fuzz --exclude=./.git . | tar -x -C "$scratch/adcp"
cd "$scratch/adcp"

# Imports a copy of 3.2 as 3.3.0, after running a sed script on its product.
import_with() {
  rm -rf ../3.3 && cp -r schemas/3.2 ../3.3
  find ../3.3 -name '*.json' -exec sed -i 's|/schemas/3\.2\.[0-9]*/|/schemas/3.3.0/|g' {} +
  sed -i 's|"adcp_version": *"[^"]*"|"adcp_version": "3.3.0"|' ../3.3/manifest.json
  sed -i "$1" ../3.3/core/product.json
  "$codegen" import ../3.3
}

import_with 's|"brief_relevance"|"relevance"|'
if refusal=$("$codegen" generate 2>&1); then
  echo "A removed member passed the gate" >&2 && exit 1
fi
grep -F 'core/product.json#/brief_relevance member_removed' <<<"$refusal"
[[ ! -e generated/v3_3 ]]

import_with 's|^  "properties": {|&"carbon_grams": {"type": "number"},|'
"$codegen" generate

cd ../buyer
cp "$root/Cargo.lock" "$root/examples/products-3.2.json" .
cat >Cargo.toml <<'TOML'
[package]
name = "buyer"
edition = "2024"

[dependencies]
adcp = { path = "../adcp", default-features = false, features = ["v3_0", "v3_3"] }
TOML
cat >src/main.rs <<'RUST'
use adcp::{Conversion, Converted, Subject, V3_0, V3_3, v3_0, v3_3};

fn main() -> Result<(), adcp::Error> {
    let mut catalogue = v3_3::GetProductsResponse::from_json(include_str!("../products-3.2.json"))?;
    catalogue.products.as_mut().unwrap()[0].carbon_grams = Some(12.into());

    let typed: Converted<v3_0::GetProductsResponse> = adcp::downgrade(&catalogue)?;
    let untyped = Conversion::new(Subject::response("get_products"), V3_3, V3_0).run(catalogue.to_json()?)?;
    assert_eq!(typed.value, v3_0::GetProductsResponse::from_json(untyped.value)?);
    assert_eq!(typed.report.losses(), untyped.report.losses());
    assert!(typed.report.losses().iter().any(|loss| loss.pointer == "/products/0/carbon_grams"));
    Ok(())
}
RUST
cargo run --target-dir "$root/target"
