//! 3.0 knows a creative format only by its id. A route to one is declared in the message, or
//! comes from the caller's resolver.

use serde_json::Value;

use super::lists::{without_repeats, without_repeats_by};
use super::members::{
    CANONICAL_ONLY, ID, IDS, KIND, OPTIONS, PACKAGE_SELECTORS, PARAMS, REFERENCE, REFERENCES,
    Selector, declared_ids, present,
};
use super::routes::{Query, Routes};
use crate::convert::{Engine, Flow, FormatOwner, FormatQuery, Stop};
use crate::json::{Decimal, Document, Kind, New, ValueId};
use crate::payload::ValueRef;
use crate::report::{LossClass, LossReason};
use crate::tables::Step;

/// A refusal points at the first that a creative has, and the reference says more than the kind.
const REFERENCE_THEN_KIND: [&str; 2] = [REFERENCE, KIND];

pub(crate) fn route_product(engine: &mut Engine, product: ValueId, step: &Step) -> Flow {
    let object = value(engine, product);
    let Some(options) = object.get(OPTIONS).filter(|_| object.get(IDS).is_none()) else {
        return Ok(());
    };
    let declared = distinct_values(routable(options).flat_map(declared_ids));
    if !declared.is_empty() {
        return add_ids(engine, product, declared.into_iter().map(New::Copy), step);
    }

    let formats = routable(options).map(Selector::Declaration);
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
pub(crate) fn route_placement(engine: &mut Engine, placement: ValueId, step: &Step) -> Flow {
    route_declarations(engine, placement, step).map(drop)
}

/// The formats that a package still needs. An older reader takes their list for complete.
pub(crate) fn route_pending(engine: &mut Engine, package: ValueId, step: &Step) -> Flow {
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
    // Without its density, such an id would name another format.
    let usable_ids = |option| declared_ids(option).filter(|id| !is_dense(*id));
    let options = routable(value(engine, list));
    let count = document.children(list).count();
    let routed = (options.clone())
        .filter(|option| usable_ids(*option).next().is_some())
        .count();
    let ids = distinct_values(options.flat_map(usable_ids));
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

fn is_dense(id: ValueRef) -> bool {
    let ratio = id.get("pixel_ratio").filter(|ratio| ratio.is_number());
    ratio.is_some_and(|ratio| Decimal::compare(ratio.document.text(ratio.id), "1").is_ne())
}

/// The declarations in a list that may be given ids.
fn routable(list: ValueRef<'_>) -> impl Iterator<Item = ValueRef<'_>> + Clone {
    (list.items(&[])).filter(|option| !option.is_true(&[CANONICAL_ONLY]))
}

/// 3.2 leaves the `params` of a creative agent's format untyped, and 3.1 types them by their kind.
pub(crate) fn convert_params(engine: &mut Engine, format: ValueId, _: &Step) -> Flow {
    let format = value(engine, format);
    match format.text(&[KIND]).zip(format.get(PARAMS)) {
        Some((kind, params)) => {
            engine.convert_as(params.id, &format!("formats/canonical/{kind}.json"))
        }
        None => Ok(()),
    }
}

/// With no route, the projection drops the selectors as binding losses.
pub(crate) fn route_package(engine: &mut Engine, package: ValueId, step: &Step) -> Flow {
    let object = value(engine, package);
    let selectors = members(object, &PACKAGE_SELECTORS);
    if selectors.is_empty() || object.get(IDS).is_some() {
        return lose_redundant(engine, selectors);
    }
    // References win over a direct selector.
    let references = object.items(&[REFERENCES]);
    let mut formats: Vec<_> = references
        .map(|it| Selector::single(REFERENCE, it))
        .collect();
    if formats.is_empty() {
        formats.push(Selector::among(object, &PACKAGE_SELECTORS));
    }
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

pub(crate) fn route_creative(engine: &mut Engine, creative: ValueId, step: &Step) -> Flow {
    let object = value(engine, creative);
    let selectors = members(object, &REFERENCE_THEN_KIND);
    if selectors.is_empty() || object.get(ID).is_some() {
        return lose_redundant(engine, selectors);
    }
    let format = Selector::among(object, &REFERENCE_THEN_KIND);
    let ids = without_repeats(resolve(engine, FormatOwner::Creative, creative, [format]).concat());
    let [id] = &ids[..] else {
        let reason = format!(
            "{} requires exactly one format id for a creative, and no resolver gave it",
            engine.leg.target
        );
        return Stop::refused(selectors[0], reason);
    };
    let json = id.to_string();
    let id = parse(engine, creative, &json)?;
    engine.add_default(creative, ID, New::Foreign(&id, ValueId::ROOT), step)?;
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

/// The function that was given to `Conversion::format_resolver`.
impl Routes for dyn Fn(&FormatQuery) -> Vec<Value> + Sync + '_ {
    type Id = Value;

    /// What holds a number that `serde_json` cannot is left out of the question.
    fn resolve(&self, query: &Query) -> Vec<Value> {
        let to_value = |value: &ValueRef| value.document.to_value(value.id).ok();
        let format = match query.format {
            Selector::Declaration(declaration) => to_value(declaration),
            Selector::Members(members) => {
                let members = members.iter();
                let members = members.filter_map(|(name, value)| Some((*name, to_value(value)?)));
                Some(members.collect())
            }
        };
        format.map_or_else(Vec::new, |format| {
            self(&FormatQuery {
                owner: query.owner,
                pointer: query.pointer,
                product_id: query.product_id,
                format: &format,
            })
        })
    }
}

/// The resolver's answer for each format, or nothing at all without a resolver.
fn resolve<'a>(
    engine: &Engine,
    owner: FormatOwner,
    object: ValueId,
    formats: impl IntoIterator<Item = Selector<'a>>,
) -> Vec<Vec<Value>> {
    let (Some(routes), document) = (engine.options.format_resolver, &engine.document) else {
        return Vec::new();
    };
    // A creative inside a package is an item of its `creatives`.
    let holder = document.parent(object);
    let package = (owner == FormatOwner::Creative && document.kind(holder) == Kind::Array)
        .then(|| document.parent(holder));
    let product_id = engine.product_id_of(package.unwrap_or(object));
    let creative_id = document.member_str(object, "creative_id");
    let pointer = &document.pointer(object);
    let ask = |format| {
        routes.resolve(&Query {
            owner,
            pointer,
            product_id,
            creative_id,
            format: &format,
        })
    };
    formats.into_iter().map(ask).collect()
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
    let json = Value::Array(without_repeats(ids)).to_string();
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
    engine.will_add(object, IDS, step.rule.label())?;
    let list = engine.document.set(object, IDS, New::EmptyArray)?;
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

fn distinct_values<'a>(values: impl Iterator<Item = ValueRef<'a>>) -> Vec<ValueId> {
    let values = without_repeats_by(values, |value| value.document.fingerprint(value.id));
    values.into_iter().map(ValueRef::id).collect()
}

fn members(object: ValueRef, names: &[&str]) -> Vec<ValueId> {
    present(object, names).map(|(_, value)| value.id).collect()
}

fn value<'a>(engine: &'a Engine, id: ValueId) -> ValueRef<'a> {
    let document = &engine.document;
    ValueRef { document, id }
}
