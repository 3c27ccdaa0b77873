//! M11. 3.0 knows a creative format only by its id. A route to one is declared in the message, or
//! comes from the caller. It is never guessed.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::convert::{Engine, Flow, FormatOwner, FormatQuery, Stop};
use crate::json::{Decimal, Document, Kind, New, ValueId};
use crate::report::{LossClass, LossReason};
use crate::tables::Step;

const FORMAT_IDS: &str = "format_ids";
const PACKAGE_SELECTORS: [&str; 3] = ["format_option_refs", "format_kind", "params"];
const CREATIVE_SELECTORS: [&str; 2] = ["format_option_ref", "format_kind"];

pub(super) fn route_product(engine: &mut Engine, product: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    if document.member(product, FORMAT_IDS).is_some()
        || document.member(product, "format_options").is_none()
    {
        return Ok(());
    }
    let options = routable(document, document.member_items(product, "format_options"));
    let mut seen = HashSet::new();
    let declared = options
        .iter()
        .flat_map(|option| document.member_items(*option, "v1_format_ref"));
    let declared: Vec<_> = declared
        .filter(|id| seen.insert(document.fingerprint(*id)))
        .collect();
    if !declared.is_empty() {
        return add_ids(engine, product, declared.into_iter().map(New::Copy), step);
    }

    let formats = options
        .iter()
        .filter_map(|option| document.to_value(*option).ok());
    let resolved = resolve(engine, FormatOwner::Product, product, formats).concat();
    if resolved.is_empty() {
        return Stop::refused(
            product,
            format!(
                "{} requires format ids, and none of this product's formats has one",
                engine.leg.target
            ),
        );
    }
    add_resolved_ids(engine, product, resolved, step)
}

/// A placement's options narrow its product's. Some of them narrow it further, which is safe. With
/// no route at all, they are left to be lost as a qualifier.
pub(super) fn route_placement(engine: &mut Engine, placement: ValueId, step: &Step) -> Flow {
    route_declarations(engine, placement, step).map(drop)
}

/// The formats that a package still needs. An older reader takes their list for complete.
pub(super) fn route_pending(engine: &mut Engine, package: ValueId, step: &Step) -> Flow {
    if route_declarations(engine, package, step)? {
        return Ok(());
    }
    let why = "the package needs creatives in a format that has no older id";
    engine.misread(package, LossClass::Advisory, why)
}

/// Gives a list of declarations its older spelling, and says whether none is left without one.
fn route_declarations(engine: &mut Engine, object: ValueId, step: &Step) -> Flow<bool> {
    let document = &engine.document;
    let Some(list) = document.named_member(object, step.from) else {
        return Ok(true);
    };
    if document.named_member(object, step.to).is_some() || document.kind(list) != Kind::Array {
        return Ok(true);
    }
    let count = document.children(list).count();
    let (mut ids, mut routed) = (Vec::new(), 0);
    for option in routable(document, document.children(list).collect()) {
        let declared = document.member_items(option, "v1_format_ref");
        // Without its density, such an id would name another format.
        let declared = declared.into_iter().filter(|id| !is_dense(document, *id));
        let length = ids.len();
        ids.extend(declared);
        routed += usize::from(ids.len() > length);
    }
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(document.fingerprint(*id)));
    if count == 0 || !ids.is_empty() {
        let older = engine.tables.text(step.to);
        let older = engine.write(object, older, New::EmptyArray, step.rule.label())?;
        engine
            .document
            .fill(older, ids.into_iter().map(New::Copy))?;
        engine.lose_harmlessly(list, LossReason::FieldUnavailable)?;
    }
    Ok(routed == count)
}

fn is_dense(document: &Document, id: ValueId) -> bool {
    let ratio = document.member(id, "pixel_ratio");
    ratio.is_some_and(|ratio| {
        document.kind(ratio).is_number() && Decimal::compare(document.text(ratio), "1").is_ne()
    })
}

fn routable(document: &Document, mut options: Vec<ValueId>) -> Vec<ValueId> {
    options.retain(|option| {
        !document
            .member(*option, "canonical_formats_only")
            .is_some_and(|only| document.is_true(only))
    });
    options
}

/// 3.2 leaves the `params` of a creative agent's format untyped, and 3.1 types them by their kind.
pub(super) fn convert_params(engine: &mut Engine, format: ValueId, _: &Step) -> Flow {
    let document = &engine.document;
    let kind = document.member_str(format, "format_kind");
    match kind.zip(document.member(format, "params")) {
        Some((kind, params)) => {
            engine.convert_as(params, &format!("formats/canonical/{kind}.json"))
        }
        None => Ok(()),
    }
}

/// With no route, the projection drops the selectors as binding losses.
pub(super) fn route_package(engine: &mut Engine, package: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let selectors = members(document, package, &PACKAGE_SELECTORS);
    if selectors.is_empty() || document.member(package, FORMAT_IDS).is_some() {
        return lose_redundant(engine, selectors);
    }
    // References win over a direct selector.
    let formats: Vec<_> = match &document.member_items(package, "format_option_refs")[..] {
        [] => vec![selection(
            document,
            selectors
                .iter()
                .map(|selector| (document.key(*selector), *selector)),
        )],
        references => references
            .iter()
            .map(|reference| selection(document, [("format_option_ref", *reference)]))
            .collect(),
    };
    let resolved = resolve(engine, FormatOwner::Package, package, formats);
    // A route for only some of the formats would narrow the buy.
    if resolved.is_empty() || resolved.iter().any(Vec::is_empty) {
        return Ok(());
    }
    add_resolved_ids(engine, package, resolved.concat(), step)?;
    selectors
        .into_iter()
        .try_for_each(|selector| engine.absorb(selector, step))
}

pub(super) fn route_creative(engine: &mut Engine, creative: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let selectors = members(document, creative, &CREATIVE_SELECTORS);
    if selectors.is_empty() || document.member(creative, "format_id").is_some() {
        return lose_redundant(engine, selectors);
    }
    let format = selection(
        document,
        selectors
            .iter()
            .map(|selector| (document.key(*selector), *selector)),
    );
    let [id] = &distinct(resolve(engine, FormatOwner::Creative, creative, [format]).concat())[..]
    else {
        let reason = format!(
            "{} requires exactly one format id for a creative, and no resolver gave it",
            engine.leg.target
        );
        return Stop::refused(selectors[0], reason);
    };
    let json = id.to_string();
    engine.add_default(
        creative,
        "format_id",
        New::Foreign(&parse(engine, creative, &json)?, ValueId::ROOT),
        step,
    )?;
    selectors
        .into_iter()
        .try_for_each(|selector| engine.absorb(selector, step))
}

/// The sender gave the older spelling too, so these say nothing that the seller needs.
fn lose_redundant(engine: &mut Engine, selectors: Vec<ValueId>) -> Flow {
    selectors
        .into_iter()
        .try_for_each(|selector| engine.lose_harmlessly(selector, LossReason::FieldUnavailable))
}

/// The resolver's answer for each format, or nothing at all without a resolver.
fn resolve(
    engine: &Engine,
    owner: FormatOwner,
    object: ValueId,
    formats: impl IntoIterator<Item = Value>,
) -> Vec<Vec<Value>> {
    let (Some(resolver), document) = (engine.options.format_resolver, &engine.document) else {
        return Vec::new();
    };
    // A creative inside a package is an item of its `creatives`.
    let holder = document.parent(object);
    let package = (owner == FormatOwner::Creative && document.kind(holder) == Kind::Array)
        .then(|| document.parent(holder));
    let product_id = engine.product_id_of(package.unwrap_or(object));
    let pointer = &document.pointer(object);
    formats
        .into_iter()
        .map(|format| {
            resolver(&FormatQuery {
                owner,
                pointer,
                product_id,
                format: &format,
            })
        })
        .collect()
}

impl Engine<'_> {
    /// Each creative of a package asks in turn, and a search for each would be quadratic.
    fn product_id_of(&self, object: ValueId) -> Option<&str> {
        let member = match self.last_product_id.get() {
            Some((asked, member)) if asked == object => member,
            _ => self.document.member(object, "product_id"),
        };
        self.last_product_id.set(Some((object, member)));
        self.document.as_str(member?)
    }
}

fn add_resolved_ids(engine: &mut Engine, object: ValueId, ids: Vec<Value>, step: &Step) -> Flow {
    let json = Value::Array(distinct(ids)).to_string();
    let ids = parse(engine, object, &json)?;
    add_ids(
        engine,
        object,
        ids.children(ValueId::ROOT).map(|id| New::Foreign(&ids, id)),
        step,
    )
}

fn add_ids<'a>(
    engine: &mut Engine,
    object: ValueId,
    ids: impl Iterator<Item = New<'a>>,
    step: &Step,
) -> Flow {
    engine.will_add(object, FORMAT_IDS, step.rule.label())?;
    let list = engine.document.set(object, FORMAT_IDS, New::EmptyArray)?;
    Ok(engine.document.fill(list, ids)?)
}

fn parse<'a>(engine: &Engine, object: ValueId, json: &'a str) -> Flow<Document<'a>> {
    Document::parse(engine.tables, json).or_else(|error| {
        Stop::invalid_input(
            object,
            format!("in the resolver's answer: {}", error.reason()),
        )
    })
}

fn distinct(mut ids: Vec<Value>) -> Vec<Value> {
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    ids
}

fn members(document: &Document, object: ValueId, keys: &[&str]) -> Vec<ValueId> {
    keys.iter()
        .filter_map(|key| document.member(object, key))
        .collect()
}

fn selection<'a>(
    document: &Document,
    members: impl IntoIterator<Item = (&'a str, ValueId)>,
) -> Value {
    let values = members
        .into_iter()
        .filter_map(|(key, member)| Some((key.to_owned(), document.to_value(member).ok()?)));
    Value::Object(values.collect::<Map<_, _>>())
}
