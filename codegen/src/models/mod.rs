//! Generates the typed models: lower schemas to shapes, name them, have typify declare them, then
//! finish them in a syn pass and format them.

mod api;
mod attributes;
mod blanks;
mod declare;
mod docs;
mod idents;
mod labels;
mod lower;
mod methods;
mod model;
mod naming;
mod options;
mod principal;
mod render;
mod roots;
mod splitting;
mod unions;

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};

pub(crate) use self::api::Api;
use self::attributes::UserAttribute;
use self::docs::Facts;
#[cfg(feature = "cli")]
pub(crate) use self::docs::audit;
#[cfg(all(test, feature = "cli"))]
pub(crate) use self::docs::tests as docs_tests;
pub(crate) use self::docs::{DocSources, Notes};
use self::model::{Decl, Kind, Origin};
pub(crate) use self::options::ModelOptions;
use crate::base::{Error, Result};
use crate::graph::{Graph, Release};

/// What any generated module may name, beside the other models.
pub(crate) const IMPORTS: &str = "\
use ::adcp_runtime::__private::model as rt;
use ::adcp_runtime::{Integer, Json, Map, Nullable, Number};
";

/// Schemas choose the sizes of variants and the numbers of arguments, not every file needs every
/// import, and a type's own code must name its deprecated fields.
pub(crate) const ALLOWED_LINTS: &str = "allow(clippy::all, clippy::pedantic, deprecated, non_camel_case_types, unused_imports, unused_mut)";

/// One release's models.
pub(crate) struct Models {
    /// In the order of their schema files, and then of their names.
    pub types: Vec<TypeSource>,
    pub api: Api,
    /// Inner doc comments that list the tools, to follow the summary of the module.
    pub tool_list: String,
}

/// One type, with its impls.
#[cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "a build script writes one file")
)]
pub(crate) struct TypeSource {
    pub name: String,
    /// The path of the schema file that it comes from.
    pub file: String,
    pub text: String,
    /// Every identifier in it, for working out what to import.
    pub mentions: BTreeSet<String>,
    /// These must be in its crate, since no match on another crate's model is exhaustive.
    pub inner_unions: Vec<String>,
}

/// `pinned` gives a release's committed list. The result is in the order of `releases`.
pub(crate) fn generate(
    graph: &Graph,
    releases: &[Release],
    options: &ModelOptions,
    pinned: &[Api],
    sources: &DocSources,
) -> Result<Vec<Models>> {
    let attributes = attributes::parse(options)?;
    let mut unused: BTreeSet<_> = attributes.iter().filter_map(|own| own.target).collect();
    let (mut earlier, mut all) = (Vec::<(&Release, Vec<Decl>)>::new(), Vec::new());
    for (index, release) in releases.iter().enumerate() {
        if earlier
            .last()
            .is_some_and(|(older, _)| !release.version.follows(&older.version))
        {
            earlier.clear();
        }
        let no_pins = Api::default();
        let pinned = pinned.get(index).unwrap_or(&no_pins);
        let mut decls = roots::lower(graph, release, options.tools.as_ref())?;
        let keys = naming::assign(graph, release, &mut decls, &pinned.names());
        pinned.restore_argument_order(&mut decls);
        decls.iter().for_each(|decl| _ = unused.remove(&*decl.name));
        all.push(finish(
            &Facts {
                graph,
                release,
                earlier: &earlier,
                types: &decls,
                sources,
            },
            &decls,
            &keys,
            &attributes,
            pinned,
        )?);
        earlier.push((release, decls));
    }
    match unused.first() {
        Some(name) => Err(Error::new(
            "Config::type_attribute",
            format!("no generated type is named `{name}`"),
        )),
        None => Ok(all),
    }
}

fn finish(
    facts: &Facts,
    decls: &[Decl],
    keys: &[String],
    attributes: &[UserAttribute],
    pinned: &Api,
) -> Result<Models> {
    let items = declare::declare(decls)?;
    let methods = methods::generate(facts.graph, decls, &items, pinned);
    let mut declared: Vec<_> = decls
        .iter()
        .zip(keys)
        .zip(items.into_iter().zip(methods))
        .zip(blanks::blank_arms(facts.graph, facts.release, decls)?)
        .collect();
    declared.sort_by_key(|(((decl, _), _), _)| &decl.name);
    let mut models = Models {
        types: Vec::new(),
        api: Api::default(),
        tool_list: facts.of_module(),
    };
    for (((decl, key), (item, methods)), blank_arm) in declared {
        let meant =
            (attributes.iter()).filter(|own| own.target.is_none_or(|name| name == decl.name));
        let own: Vec<_> = meant.clone().map(|own| &own.attribute).collect();
        let rendered = render::render(facts, decl, item, blank_arm, &own)?;

        let mut mentions = BTreeSet::new();
        collect_identifiers(rendered.items.clone(), &mut mentions);
        let items: syn::File = syn::parse2(rendered.items)
            .map_err(|error| Error::new(&facts.graph[decl.schema].pointer, error))?;
        let mut text = format!("\n{}{}", prettyplease::unparse(&items), rendered.codec);
        if let Origin::Message(name) = &decl.origin {
            text += &format!("rt::message!({name});\n");
        }
        if matches!(decl.kind, Kind::Listed(_)) && !meant.clone().any(|own| own.derives_order) {
            text += &format!("rt::ordered!({});\n", decl.name);
        }
        let words = (methods.text).split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let types = words.filter(|word| word.starts_with(char::is_uppercase));
        mentions.extend(types.map(String::from));
        text += &methods.text;
        models.types.push(TypeSource {
            name: decl.name.clone(),
            file: facts.graph[decl.schema].file().to_owned(),
            text,
            mentions,
            inner_unions: methods.inner_unions,
        });
        models
            .api
            .add(&decl.name, key, [rendered.api, methods.api].concat());
    }
    models.types.sort_by(|one, other| one.file.cmp(&other.file));
    Ok(models)
}

fn collect_identifiers(tokens: TokenStream, found: &mut BTreeSet<String>) {
    for token in tokens {
        match token {
            TokenTree::Ident(ident) => _ = found.insert(ident.to_string()),
            TokenTree::Group(group) => collect_identifiers(group.stream(), found),
            _ => {}
        }
    }
}
