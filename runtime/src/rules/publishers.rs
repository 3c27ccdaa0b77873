//! A 3.1 selector for many publishers, as one 3.0 selector for each.

use crate::convert::{Engine, Flow};
use crate::json::{New, ValueId};
use crate::tables::Step;

pub(super) fn repeat_selectors(engine: &mut Engine, selectors: ValueId, step: &Step) -> Flow {
    let items: Vec<_> = engine.document.children(selectors).collect();
    let mut has_repeated = false;
    for selector in items {
        let document = &mut engine.document;
        let domains = document.member_items(selector, "publisher_domains");
        let Some(list) = document.member(selector, "publisher_domains") else {
            continue;
        };
        let Some((first, others)) = domains.split_first() else {
            continue;
        };
        // The list goes first, so that no copy holds it.
        document.replace_as(list, "publisher_domain", New::Copy(*first))?;
        let mut previous = selector;
        for domain in others {
            previous = document.insert_after(previous, New::Copy(selector))?;
            document.set(previous, "publisher_domain", New::Copy(*domain))?;
        }
        has_repeated = true;
    }
    if has_repeated {
        engine.rewrote(selectors, step.rule.label())?;
    }
    Ok(())
}
