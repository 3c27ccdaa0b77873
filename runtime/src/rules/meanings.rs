//! Applies the rules that the changes files give as data.

use crate::convert::{Engine, Flow, OnLoss, Stop};
use crate::json::{Document, Kind, New, ValueId};
use crate::report::LossClass;
use crate::tables::{Edit, Effect, Meaning, Name, Step};

pub(super) fn apply(engine: &mut Engine, object: ValueId, step: &Step) -> Flow {
    let (tables, document) = (engine.tables, &engine.document);
    let meaning = step.meaning(tables);
    let path = meaning.path.of(tables.numbers);
    // Nearly every object stops here, for want of the first member.
    if path.first().is_some_and(|first| {
        document.named_member(object, *first).is_none() && tables.text(*first) != ANY_CHILD
    }) {
        return Ok(());
    }
    let request = engine.request.as_ref();
    let is_affected = !(meaning.spares_requests && engine.is_request())
        && document.passes_test(object, meaning.holder)
        && meaning.request.is_none_or(|node| {
            request.is_some_and(|request| request.is_valid(ValueId::ROOT, node))
        });
    if !is_affected {
        return Ok(());
    }
    let mut values = Vec::new();
    follow(document, object, path, &mut |value| {
        values.extend(document.passes_test(value, meaning.value).then_some(value));
    });
    if let [Edit::Become(json)] = meaning.edits.of(tables.edits) {
        return replace(engine, &values, *json, meaning.name);
    }
    (values.into_iter()).try_for_each(|value| take_effect(engine, object, value, meaning))
}

const ANY_CHILD: &str = "*";

fn follow(document: &Document, value: ValueId, path: &[Name], found: &mut dyn FnMut(ValueId)) {
    let Some((step, rest)) = path.split_first() else {
        return found(value);
    };
    let next = match (document.tables.text(*step), document.kind(value)) {
        (ANY_CHILD, _) => {
            let children = document.children(value);
            return children.for_each(|child| follow(document, child, rest, found));
        }
        (index, Kind::Array) => (index.parse().ok()).and_then(|n| document.children(value).nth(n)),
        _ => document.named_member(value, *step),
    };
    if let Some(next) = next {
        follow(document, next, rest, found);
    }
}

fn take_effect(engine: &mut Engine, object: ValueId, value: ValueId, meaning: &Meaning) -> Flow {
    match meaning.effect {
        Effect::Report => engine.misread(value, LossClass::Advisory, meaning.why),
        Effect::Bind => engine.misread(value, LossClass::Binding, meaning.why),
        Effect::Fail => Stop::failed(value, meaning.why),
        Effect::Refuse | Effect::Keep if engine.options.on_loss == OnLoss::Drop => Ok(()),
        Effect::Refuse | Effect::Omit if value == object || engine.is_request() => {
            Stop::refused(value, meaning.why)
        }
        Effect::Refuse | Effect::Omit => engine.omit_with_emptied_list(value),
        Effect::Keep => {
            engine.keep(value);
            Ok(())
        }
        Effect::Rewrite => {
            let edits = meaning.edits.of(engine.tables.edits).iter();
            { edits }.try_for_each(|edit| rewrite(engine, value, *edit, meaning.name))
        }
    }
}

/// In a list, a value that would repeat another goes instead.
fn replace(engine: &mut Engine, values: &[ValueId], json: Name, rule: &'static str) -> Flow {
    let Some(first) = values.first() else {
        return Ok(());
    };
    let new = literal(engine, *first, json)?;
    let (fingerprint, mut last_parent) = (new.fingerprint(ValueId::ROOT), None);
    for &value in values {
        engine.rewrote(value, rule)?;
        let document = &mut engine.document;
        let parent = document.parent(value);
        let is_listed = document.kind(parent) == Kind::Array
            && (last_parent == Some(parent)
                || (document.children(parent)).any(|it| document.fingerprint(it) == fingerprint));
        if is_listed {
            document.remove(value);
        } else {
            document.replace(value, New::Foreign(&new, ValueId::ROOT))?;
        }
        last_parent = Some(parent);
    }
    Ok(())
}

fn literal(engine: &Engine, value: ValueId, json: Name) -> Flow<Document<'static>> {
    Document::parse(engine.tables, engine.tables.text(json))
        .or_else(|error| Stop::failed(value, format!("in a changes file's value: {error}")))
}

fn rewrite(engine: &mut Engine, value: ValueId, edit: Edit, rule: &'static str) -> Flow {
    let tables = engine.tables;
    match edit {
        Edit::Become(_) => Ok(()),
        _ if engine.document.kind(value) != Kind::Object => Ok(()),
        Edit::Set(name, json) => {
            let new = New::Foreign(&literal(engine, value, json)?, ValueId::ROOT);
            engine.write(value, tables.text(name), new, rule).map(drop)
        }
        Edit::Copy(name, path) => {
            let mut original = None;
            follow(
                &engine.document,
                value,
                path.of(tables.numbers),
                &mut |it| {
                    original.get_or_insert(it);
                },
            );
            original.map_or(Ok(()), |original| {
                (engine.write(value, tables.text(name), New::Copy(original), rule)).map(drop)
            })
        }
        Edit::Remove(name) => match engine.document.named_member(value, name) {
            Some(member) => {
                engine.document.remove(member);
                engine.rewrote(member, rule)
            }
            None => Ok(()),
        },
    }
}
