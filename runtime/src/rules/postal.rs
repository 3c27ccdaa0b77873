//! 3.1 names a postal system by country and system. 3.0 has one alias for a few of those pairs.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{Kind, New, ValueId};
use crate::report::LossReason;
use crate::tables::Step;

pub(super) fn respell_system(engine: &mut Engine, object: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some((country, system)) = document
        .member(object, "country")
        .zip(document.member(object, "system"))
    else {
        return Ok(());
    };
    if document.is_valid(system, step.schema) {
        return Ok(());
    }
    let Some(alias) = alias(engine, document.text(country), system, step) else {
        return Stop::refused(
            object,
            format!(
                "{} has no name for this country's postal system",
                engine.leg.target
            ),
        );
    };
    engine.rewrote(system, step.rule.label())?;
    engine.document.replace(system, New::String(&alias))?;
    engine.absorb(country, step)
}

/// A map from country to systems becomes a flag for each alias.
pub(super) fn respell_support(engine: &mut Engine, support: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let countries: Vec<_> = document
        .children(support)
        .filter(|member| document.kind(*member) == Kind::Array)
        .collect();
    let mut aliases = Vec::new();
    for country in countries {
        for system in engine.document.children(country).collect::<Vec<_>>() {
            let Some(alias) = alias(engine, engine.document.key(country), system, step) else {
                engine.lose_unreviewed(system, LossReason::PostalSystemUnavailable)?;
                continue;
            };
            if !aliases.contains(&alias) {
                aliases.push(alias);
            }
        }
        engine.absorb(country, step)?;
    }
    for alias in aliases {
        if !engine
            .document
            .member(support, &alias)
            .is_some_and(|flag| engine.document.is_true(flag))
        {
            engine.will_add(support, &alias, step.rule.label())?;
            engine.document.set(support, &alias, New::Boolean(true))?;
        }
    }
    Ok(())
}

fn alias(engine: &Engine, country: &str, system: ValueId, step: &Step) -> Option<String> {
    let system = engine
        .document
        .as_str(system)
        .filter(|_| country.len() == 2)?;
    let alias = format!("{}_{system}", country.to_ascii_lowercase());
    engine
        .tables
        .accepts_string(step.schema, &alias)
        .then_some(alias)
}
