//! The methods that spare a user a `match`, a conversion or a parse, for every type that each fits.
//!
//! Most are rows for a macro of the runtime. All are text, because the formatter would spread
//! thousands of one-line bodies over five times the lines.

mod arms;
mod catalogue;
mod fields;
mod members;
mod names;
mod outcome;
mod patches;
mod twins;

use syn::Item;

use self::catalogue::Catalogue;
use self::names::Names;
use super::api::Api;
use super::model::{Decl, Kind};
use crate::graph::Graph;

/// What one type gains, and what a user's program may rely on.
#[derive(Default)]
pub(super) struct Methods {
    pub text: String,
    pub api: Vec<String>,
    /// The other unions that the methods match on.
    pub inner_unions: Vec<String>,
}

/// For each of `decls`, whose declarations are `items`.
pub(super) fn generate(
    graph: &Graph,
    decls: &[Decl],
    items: &[Item],
    pinned: &Api,
) -> Vec<Methods> {
    let catalogue = Catalogue::new(graph, decls, items);
    let twins = twins::sources(&catalogue, pinned);
    let patches = patches::pairs(&catalogue);
    let methods = decls.iter().enumerate().map(|(index, decl)| {
        let mut writer = Writer {
            name: &decl.name,
            names: Names::released(&decl.kind),
            functions: String::new(),
            methods: Methods::default(),
        };
        // Whatever comes first keeps a name that two want.
        match &decl.kind {
            Kind::Union(_) => {
                members::write(&catalogue, index, &mut writer);
                arms::write(&catalogue, index, &mut writer);
            }
            Kind::Struct(_) => fields::write(&catalogue, index, &mut writer),
            Kind::Listed(_) | Kind::Alias(_) => {}
        }
        outcome::write(&catalogue, index, &mut writer);
        patches::write(&catalogue, index, &patches, &mut writer);
        twins::write(&catalogue, index, &twins[index], &mut writer);
        writer.finish()
    });
    methods.collect()
}

/// Collects one type's methods.
struct Writer<'a> {
    name: &'a str,
    names: Names,
    functions: String,
    methods: Methods,
}

impl Writer<'_> {
    /// Takes the name, or the nearest that is free, and pins it with its `signature`.
    fn declare(&mut self, wanted: &str, signature: &str) -> String {
        let method = self.names.take(wanted);
        (self.methods.api).push(format!("{}::{method}{signature}", self.name));
        method
    }

    /// Being `#[inline]`, it is compiled only where it is used.
    fn function(&mut self, doc: &str, wanted: &str, signature: &str, body: &str) {
        let method = self.declare(wanted, signature);
        for line in doc.lines() {
            self.functions += format!("    /// {line}").trim_end();
            self.functions.push('\n');
        }
        self.functions += &format!("    #[inline] pub fn {method}{signature} {{ {body} }}\n");
    }

    fn table(&mut self, family: &str, rows: Vec<String>) {
        self.methods.text += &super::render::table(family, self.name, rows);
    }

    fn finish(mut self) -> Methods {
        if !self.functions.is_empty() {
            self.methods.text += &format!("impl {} {{\n{}}}\n", self.name, self.functions);
        }
        self.methods
    }
}
