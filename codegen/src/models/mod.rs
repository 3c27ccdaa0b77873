//! Generates the typed models: lower schemas to shapes, name them, have typify declare them, then
//! finish them in a syn pass and format them.

mod api;
mod blanks;
mod declare;
mod docs;
mod idents;
mod labels;
mod lower;
mod model;
mod naming;
mod options;
mod principal;
mod render;
mod roots;
mod splitting;
mod unions;

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::Attribute;
use syn::parse::Parser;

pub(crate) use self::api::Api;
use self::docs::Facts;
#[cfg(feature = "cli")]
pub(crate) use self::docs::audit;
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
    /// By the path of the schema file that they come from.
    pub files: BTreeMap<String, SourceFile>,
    pub api: Api,
    /// Inner doc comments that list the tools, to follow the summary of the module.
    pub tool_list: String,
}

#[derive(Default)]
pub(crate) struct SourceFile {
    pub text: String,
    pub declares: BTreeSet<String>,
    /// Every identifier in it, for working out what to import.
    pub mentions: BTreeSet<String>,
}

/// `pinned` gives a release's committed list. The result is in the order of `releases`.
pub(crate) fn generate(
    graph: &Graph,
    releases: &[Release],
    options: &ModelOptions,
    pinned: &[Api],
    sources: &DocSources,
) -> Result<Vec<Models>> {
    let attributes = parse_attributes(options)?;
    let mut unused: BTreeSet<_> = attributes.iter().filter_map(|(name, _)| *name).collect();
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
    attributes: &[(Option<&str>, Attribute)],
) -> Result<Models> {
    let mut declared: Vec<_> = decls
        .iter()
        .zip(keys)
        .zip(declare::declare(decls)?)
        .zip(blanks::blank_arms(facts.graph, facts.release, decls)?)
        .collect();
    declared.sort_by_key(|(((decl, _), _), _)| &decl.name);
    let mut models = Models {
        files: BTreeMap::new(),
        api: Api::default(),
        tool_list: facts.of_module(),
    };
    for (((decl, key), item), blank_arm) in declared {
        // An enum of texts has the common derives already, so it takes only what is meant for it.
        let is_meant = |name: &Option<&str>, attribute: &Attribute| match name {
            Some(name) => *name == decl.name,
            None => !(matches!(decl.kind, Kind::Listed(_)) && is_eq_or_hash(attribute)),
        };
        let own: Vec<_> = attributes
            .iter()
            .filter(|(name, attribute)| is_meant(name, attribute))
            .map(|(_, attribute)| attribute)
            .collect();
        let rendered = render::render(facts, decl, item, blank_arm, &own)?;

        let file = models
            .files
            .entry(facts.graph[decl.schema].file().to_owned())
            .or_default();
        collect_identifiers(rendered.items.clone(), &mut file.mentions);
        let items: syn::File = syn::parse2(rendered.items)
            .map_err(|error| Error::new(&facts.graph[decl.schema].pointer, error))?;
        file.text += &format!("\n{}{}", prettyplease::unparse(&items), rendered.codec);
        if let Origin::Message(name) = &decl.origin {
            file.text += &format!("rt::message!({name});\n");
        }
        file.declares.insert(decl.name.clone());
        models.api.add(&decl.name, key, rendered.api);
    }
    Ok(models)
}

fn parse_attributes(options: &ModelOptions) -> Result<Vec<(Option<&str>, Attribute)>> {
    let mut parsed = Vec::new();
    for (name, text) in &options.attributes {
        let attributes = Attribute::parse_outer.parse_str(text).map_err(|error| {
            Error::new(
                "Config",
                format!("`{text}` is not an attribute such as `#[must_use]`: {error}"),
            )
        })?;
        parsed.extend(
            attributes
                .into_iter()
                .map(|attribute| (name.as_deref(), attribute)),
        );
    }
    Ok(parsed)
}

fn is_eq_or_hash(attribute: &Attribute) -> bool {
    let derived = attribute
        .parse_args::<syn::Path>()
        .ok()
        .filter(|_| attribute.path().is_ident("derive"));
    derived.is_some_and(|path| {
        path.segments
            .last()
            .is_some_and(|last| last.ident == "Eq" || last.ident == "Hash")
    })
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
