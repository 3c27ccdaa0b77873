//! The pass over typify's items: real names and docs in, serde's derives out, and then the
//! constructors, setters and codecs.

use std::fmt::Display;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};
use serde_json::Value;
use syn::{Attribute, Item, ItemEnum, ItemStruct, Type, parse_quote};

use super::docs::{self, Facts};
use super::idents;
use super::model::{Arm, ArmTest, Decl, Field, Kind, Presence, Struct};
use crate::base::{Error, Result, pattern};
use crate::graph::Types;

/// One type's source, and what a user's program may rely on.
pub(super) struct Rendered {
    pub items: TokenStream,
    /// Macro calls. They are text, because the formatter would leave them as a run of tokens.
    pub codec: String,
    pub api: Vec<String>,
}

/// `attributes` are the user's own.
pub(super) fn render(
    facts: &Facts,
    decl: &Decl,
    item: Item,
    blank_arm: usize,
    attributes: &[&Attribute],
) -> Result<Rendered> {
    let renderer = Renderer {
        facts,
        decl,
        name: format_ident!("{}", decl.name),
        attributes,
    };
    match (&decl.kind, item) {
        (Kind::Alias(_), Item::Struct(ref item)) if let Some(field) = item.fields.iter().next() => {
            Ok(renderer.alias(&field.ty))
        }
        (Kind::Struct(structure), Item::Struct(item)) => Ok(renderer.structure(structure, item)),
        (Kind::Listed(texts), Item::Enum(item)) => Ok(renderer.listed(texts, item)),
        (Kind::Union(arms), Item::Enum(item)) => Ok(renderer.union(arms, blank_arm, item)),
        _ => Err(Error::new(
            &facts.graph[decl.schema].pointer,
            "typify declared another kind of type than was asked for",
        )),
    }
}

struct Renderer<'a> {
    facts: &'a Facts<'a>,
    decl: &'a Decl,
    name: Ident,
    attributes: &'a [&'a Attribute],
}

impl Renderer<'_> {
    fn head(&self) -> Vec<Attribute> {
        let own = [
            parse_quote!(#[derive(Clone)]),
            parse_quote!(#[non_exhaustive]),
        ];
        doc(self.facts.of_type(self.decl))
            .into_iter()
            .chain(own)
            .chain(self.attributes.iter().copied().cloned())
            .collect()
    }

    fn alias(&self, ty: &Type) -> Rendered {
        let (name, docs) = (&self.name, doc(self.facts.of_type(self.decl)));
        Rendered {
            items: quote!(#(#docs)* pub type #name = #ty;),
            codec: String::new(),
            api: vec![format!("{name} = {}", spelling(ty))],
        }
    }

    fn structure(&self, structure: &Struct, mut item: ItemStruct) -> Rendered {
        let name = &self.name;
        let field_names = idents::of_struct(structure);
        let (mut parameters, mut assignments, mut setters, mut api) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut with_entry = None;

        for (index, (declared, field_name)) in item.fields.iter_mut().zip(&field_names).enumerate()
        {
            let (ident, ty) = (format_ident!("{field_name}"), declared.ty.clone());
            let deprecation = structure.fields.get(index).and_then(deprecation);
            match structure.fields.get(index) {
                Some(field) if field.presence == Presence::Required => {
                    parameters.push((field_name, quote!(#ident: impl Into<#ty>)));
                    assignments.push(quote!(_new.#ident = #ident.into();));
                }
                Some(_) => {
                    let head = match deprecation {
                        Some(note) => format!("#[deprecated = {note:?}]\n"),
                        None => String::new(),
                    };
                    let (setter, value) = (idents::setter(field_name), spelling(&ty));
                    setters.push(format!("{head}{field_name}: {setter}({value})"));
                    declared.ty = parse_quote!(Option<#ty>);
                }
                None => {}
            }
            declared.attrs = doc(match (structure.fields.get(index), &structure.entries) {
                (Some(field), _) => self.facts.of_field(self.decl, field, field_name),
                (None, Some((patterns, _))) if field_name == "entries" => {
                    with_entry = Some(entry_setter(&ty));
                    vec![format!(
                        "The members whose keys match {}.",
                        patterns
                            .iter()
                            .map(|pattern| docs::code(pattern))
                            .collect::<Vec<_>>()
                            .join(" or ")
                    )]
                }
                (None, _) => vec!["The members that have no field.".to_owned()],
            });
            (declared.attrs).extend(deprecation.map(|note| parse_quote!(#[deprecated = #note])));
            declared.ident = Some(ident);
            api.push(format!("{name}.{field_name}: {}", spelling(&declared.ty)));
        }
        let (parameter_names, parameters): (Vec<_>, Vec<_>) = parameters
            .into_iter()
            .map(|(name, tokens)| (name.as_str(), tokens))
            .unzip();
        api.insert(0, format!("{name}::new({})", parameter_names.join(", ")));

        item.ident = name.clone();
        item.attrs = self.head();
        // Starting from the blank spares the compiler checking every field once more. No field's
        // name starts with an underscore.
        let (inline, body, default) = if parameters.is_empty() {
            let default =
                quote!(impl Default for #name { #[inline] fn default() -> Self { Self::new() } });
            (
                Some(quote!(#[inline])),
                quote!(rt::Codec::blank()),
                Some(default),
            )
        } else {
            (
                None,
                quote!(let mut _new: Self = rt::Codec::blank(); #(#assignments)* _new),
                None,
            )
        };
        let items = quote! {
            #item
            impl #name {
                #[doc = " Takes the required members. Every other is absent."]
                #inline
                pub fn new(#(#parameters),*) -> Self { #body }
                #with_entry
            }
            #default
        };
        Rendered {
            items,
            codec: table("setters", name, setters) + &object_codec(name, structure, &field_names),
            api,
        }
    }

    fn listed(&self, texts: &[String], mut item: ItemEnum) -> Rendered {
        let name = &self.name;
        let variants = idents::enum_variants(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        for ((declared, variant), text) in item.variants.iter_mut().zip(&variants).zip(texts) {
            (declared.ident, declared.attrs) = (
                format_ident!("{variant}"),
                doc(self.facts.of_text(self.decl, text)),
            );
        }
        item.variants.push(parse_quote!(
            #[doc = " A value that this release does not list."]
            Other(String)
        ));
        (item.ident, item.attrs) = (name.clone(), self.head());
        let rows = variants
            .iter()
            .zip(texts)
            .map(|(variant, text)| format!("{variant}: {text:?}"));
        Rendered {
            items: item.into_token_stream(),
            codec: format!("rt::text_enum!({name} {});\n", block(rows)),
            api: variants
                .iter()
                .zip(texts)
                .map(|(variant, text)| format!("{name}::{variant} = {text:?}"))
                .collect(),
        }
    }

    fn union(&self, arms: &[Arm], blank_arm: usize, mut item: ItemEnum) -> Rendered {
        let name = &self.name;
        let types: Vec<_> = item
            .variants
            .iter()
            .flat_map(|variant| &variant.fields)
            .map(|field| field.ty.clone())
            .collect();
        let spellings: Vec<_> = types.iter().map(spelling).collect();
        let (mut conversions, mut api) = (Vec::new(), Vec::new());
        for (((declared, arm), ty), spelt) in item
            .variants
            .iter_mut()
            .zip(arms)
            .zip(&types)
            .zip(&spellings)
        {
            let variant = format_ident!("{}", arm.label);
            declared.attrs = doc(self.facts.of_arm(self.decl, arm));
            api.push(format!("{name}::{variant}({spelt})"));
            if spellings.iter().filter(|other| *other == spelt).count() == 1 {
                conversions.push(quote!(impl From<#ty> for #name { #[inline] fn from(value: #ty) -> Self { Self::#variant(value) } }));
                api.push(format!("{name}: From<{spelt}>"));
            }
            declared.ident = variant;
        }
        let other = unknown_arm(arms);
        if let Some(label) = &other {
            let variant = format_ident!("{label}");
            item.variants.push(parse_quote! {
                /// An object whose tag names no arm of this release, as it was sent.
                #variant(Json)
            });
            api.push(format!("{name}::{label}(Json)"));
        }
        (item.ident, item.attrs) = (name.clone(), self.head());

        let rows = arms.iter().map(|arm| {
            let (schema, tests) = (
                &*self.facts.graph[arm.schema].pointer,
                block(arm.tests.iter().map(arm_test)),
            );
            format!(
                "rt::Arm {{ name: {:?}, schema: {schema:?}, is_unlisted: {}, tests: &{} }}",
                arm.label,
                arm.is_unlisted,
                as_list(&tests)
            )
        });
        let table = format!(
            "const ARMS: &'static [rt::Arm] = &{};",
            as_list(&block(rows))
        );
        let variants = arms
            .iter()
            .enumerate()
            .map(|(index, arm)| format!("{} => {}", Literal::usize_unsuffixed(index), arm.label));
        let codec = format!(
            "impl {name} {}\nrt::union!({name} {}{});\n",
            block([table]),
            block(variants),
            match other {
                Some(label) => format!(" else {label}"),
                None => format!(" blank: {}", arms[blank_arm].label),
            }
        );
        Rendered {
            items: quote!(#item #(#conversions)*),
            codec,
            api,
        }
    }
}

/// The name of the arm for unknown tags, if one member tells all the object arms apart by its text.
pub(super) fn unknown_arm(arms: &[Arm]) -> Option<String> {
    let tests = || {
        let tests = arms.iter().flat_map(|arm| &arm.tests);
        tests.filter(|test| test.types.meets(Types::OBJECT))
    };
    tests().next()?.tags.iter().find(|(name, values)| {
        matches!(&values[..], [Value::String(_)])
            && tests().all(|test| test.tags.iter().any(|(other, _)| other == name))
    })?;
    let mut names = (0..).map(|repeats| "Unknown".repeat(repeats) + "Other");
    names.find(|name| arms.iter().all(|arm| arm.label != *name))
}

fn deprecation(field: &Field) -> Option<&'static str> {
    let note = "the schema forbids this member here, so validation refuses it";
    field.is_forbidden.then_some(note)
}

fn entry_setter(map: &Type) -> TokenStream {
    let value = match map {
        Type::Path(path)
            if let Some(syn::PathArguments::AngleBracketed(value)) =
                path.path.segments.last().map(|last| &last.arguments) =>
        {
            value.args.to_token_stream()
        }
        _ => quote!(Json),
    };
    quote! {
        #[doc = " Adds one of `entries`."]
        pub fn with_entry(mut self, key: impl Into<String>, value: impl Into<#value>) -> Self { self.entries.insert(key, value); self }
    }
}

fn object_codec(name: &Ident, structure: &Struct, field_names: &[String]) -> String {
    let constants: Vec<_> = structure
        .constants
        .iter()
        .map(|(key, value)| format!("{key:?} = {}", constant(value)))
        .collect();
    let [required, optional] = [true, false].map(|is_required| {
        let fields = field_names
            .iter()
            .zip(&structure.fields)
            .filter(|(_, field)| (field.presence == Presence::Required) == is_required);
        block(fields.map(|(name, field)| format!("{name}: {:?}", field.key)))
    });
    let required_count = (structure.fields.iter())
        .filter(|field| field.presence == Presence::Required)
        .count();
    // An open member is read as a conditional one is: a misfit goes to `extra`.
    let conditional = structure
        .fields
        .iter()
        .filter(|field| field.presence >= Presence::Open)
        .count();
    let entries = structure.entries.iter().map(|(patterns, _)| {
        format!(
            " entries: {}",
            as_list(&block(
                patterns
                    .iter()
                    .map(|source| format!("rt::{}", pattern::expression(source)))
            ))
        )
    });
    let statuses = match &structure.async_statuses[..] {
        [] => String::new(),
        statuses => format!(" async_statuses: {statuses:?}"),
    };
    format!(
        "rt::object!({name} [{}] {required} {optional}{statuses} required: {required_count} conditional: {conditional}{});\n",
        constants.join(", "),
        entries.collect::<String>()
    )
}

fn arm_test(test: &ArmTest) -> String {
    let ArmTest {
        types,
        tags,
        lists,
        required,
        forbidden,
        own,
        is_closed,
    } = test;
    let fields = [
        format!("types: {}", types.0),
        format!("tags: &[{}]", allowed_values(tags)),
        format!("lists: &[{}]", allowed_values(lists)),
        format!("required: &{required:?}"),
        format!("forbidden: &{forbidden:?}"),
        format!("own: &{own:?}"),
        format!("is_closed: {is_closed}"),
    ];
    format!("rt::ArmTest {}", block(fields))
}

fn allowed_values(members: &[(String, Vec<Value>)]) -> String {
    let members = members.iter().map(|(key, values)| {
        let values = values
            .iter()
            .map(|value| format!("rt::Constant::{}", constant(value)));
        format!("({key:?}, &[{}])", values.collect::<Vec<_>>().join(", "))
    });
    members.collect::<Vec<_>>().join(", ")
}

fn constant(value: &Value) -> String {
    value.as_str().map_or_else(
        || format!("Flag({value})"),
        |text| format!("Text({text:?})"),
    )
}

/// A call of one of the runtime's macros, unless there are no rows.
pub(super) fn table(family: &str, name: impl Display, rows: Vec<String>) -> String {
    match rows.is_empty() {
        true => String::new(),
        false => format!("rt::{family}!({name} {});\n", block(rows)),
    }
}

/// Rows between braces, one a line.
fn block(rows: impl IntoIterator<Item = String>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    if rows.is_empty() {
        "{}".to_owned()
    } else {
        format!("{{\n    {}\n}}", rows.join(",\n").replace('\n', "\n    "))
    }
}

fn as_list(block: &str) -> String {
    format!("[{}]", &block[1..block.len() - 1])
}

fn doc(lines: Vec<String>) -> Vec<Attribute> {
    let spaced = lines.into_iter().map(|line| {
        if line.is_empty() {
            line
        } else {
            format!(" {line}")
        }
    });
    spaced.map(|line| parse_quote!(#[doc = #line])).collect()
}

fn spelling(ty: &Type) -> String {
    ty.to_token_stream().to_string().replace(' ', "")
}
