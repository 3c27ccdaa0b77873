//! A build script's own attributes, fitted to the traits that every model has already.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Path, Token};

use super::options::ModelOptions;
use crate::base::{Error, Result};

pub(super) struct UserAttribute<'a> {
    /// The type that it is for, or else it is for every type.
    pub target: Option<&'a str>,
    pub attribute: Attribute,
    /// Whether it derives an order, which then stands in for that of listed strings.
    pub derives_order: bool,
}

pub(super) fn parse(options: &ModelOptions) -> Result<Vec<UserAttribute<'_>>> {
    let mut parsed = Vec::new();
    for (name, text) in &options.attributes {
        let attributes = Attribute::parse_outer.parse_str(text).map_err(|error| {
            Error::new(
                "Config",
                format!("`{text}` is not an attribute such as `#[must_use]`: {error}"),
            )
        })?;
        for mut attribute in attributes {
            let mut derives_order = false;
            let tokens = without_eq_and_hash(attribute.meta.to_token_stream(), &mut derives_order);
            attribute.meta = syn::parse2::<Meta>(tokens).unwrap_or(attribute.meta);
            parsed.push(UserAttribute {
                target: name.as_deref(),
                attribute,
                derives_order,
            });
        }
    }
    Ok(parsed)
}

/// Deriving them would give a model two of each. A `derive` may stand inside a `cfg_attr`.
fn without_eq_and_hash(tokens: TokenStream, derives_order: &mut bool) -> TokenStream {
    let is_any = |path: &Path, names: [&str; 2]| {
        let last = path.segments.last();
        last.is_some_and(|last| names.iter().any(|name| last.ident == name))
    };
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    for index in 1..tokens.len() {
        let [TokenTree::Ident(name), TokenTree::Group(group)] = &mut tokens[index - 1..=index]
        else {
            continue;
        };
        let inside = if name == "cfg_attr" {
            without_eq_and_hash(group.stream(), derives_order)
        } else if name == "derive"
            && let Ok(paths) =
                Punctuated::<Path, Token![,]>::parse_terminated.parse2(group.stream())
        {
            *derives_order |= paths.iter().any(|path| is_any(path, ["Ord", "PartialOrd"]));
            let kept = paths.iter().filter(|path| !is_any(path, ["Eq", "Hash"]));
            quote::quote!(#(#kept),*)
        } else {
            continue;
        };
        *group = Group::new(group.delimiter(), inside);
    }
    tokens.into_iter().collect()
}
