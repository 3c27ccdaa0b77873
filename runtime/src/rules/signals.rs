//! `signal-ref`: a 3.1 signal reference as a 3.0 signal id.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{Document, Kind, New, ValueId};
use crate::tables::Step;

pub(super) fn respell_refs(engine: &mut Engine, object: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some(member) = document.named_member(object, step.from) else {
        return Ok(());
    };
    let existing_ids = document.named_member(object, step.to);
    if let Some(unspellable) = one_or_many(document, member)
        .into_iter()
        .find(|reference| source(document, *reference).is_none())
    {
        return match existing_ids {
            Some(_) => Ok(()),
            None => Stop::refused(
                unspellable,
                format!("{} has no id for a signal of this scope", engine.leg.target),
            ),
        };
    }
    // The sender's own older spelling stands. The references are a loss unless they say the same.
    if let Some(ids) = existing_ids {
        let (references, ids) = (one_or_many(document, member), one_or_many(document, ids));
        let is_same = references.len() == ids.len()
            && references
                .iter()
                .zip(&ids)
                .all(|(reference, id)| names_same_signal(document, *reference, *id));
        return if is_same {
            engine.absorb(member, step)
        } else {
            Ok(())
        };
    }

    let ids = engine.supersede(member, step, New::Copy(member))?;
    let document = &mut engine.document;
    for id in one_or_many(document, ids) {
        if let Some((scope, source)) = document.member(id, "scope").zip(source(document, id)) {
            document.replace_as(scope, "source", New::String(source))?;
        }
        for (newer, older) in RENAMED {
            if let Some(member) = document.member(id, newer) {
                document.rename(member, older)?;
            }
        }
    }
    Ok(())
}

const RENAMED: [(&str, &str); 2] = [("signal_id", "id"), ("signal_source_url", "agent_url")];

/// The scope `product` has no older form.
fn source(document: &Document, reference: ValueId) -> Option<&'static str> {
    match document.member_str(reference, "scope")? {
        "data_provider" => Some("catalog"),
        "signal_source" => Some("agent"),
        _ => None,
    }
}

fn names_same_signal(document: &Document, reference: ValueId, id: ValueId) -> bool {
    let mut spellings = RENAMED
        .into_iter()
        .chain([("data_provider_domain", "data_provider_domain")]);
    source(document, reference) == document.member_str(id, "source")
        && document.children(reference).count() == document.children(id).count()
        && spellings.all(|(newer, older)| {
            document.member_str(reference, newer) == document.member_str(id, older)
        })
}

fn one_or_many(document: &Document, value: ValueId) -> Vec<ValueId> {
    if document.kind(value) == Kind::Array {
        document.children(value).collect()
    } else {
        vec![value]
    }
}
