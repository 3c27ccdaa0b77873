//! The runtime reads into a blank value. A union's blank must be an arm that does not hold the
//! union again, or making it would never end.

use super::model::{Decl, Kind, Presence, Ty};
use super::render::unknown_arm;
use crate::base::{Error, Result};
use crate::graph::{Graph, Release};

/// For each of `decls`, the index of its blank's arm. It means nothing for a type without arms, or
/// with an arm for unknown tags.
pub(super) fn blank_arms(graph: &Graph, release: &Release, decls: &[Decl]) -> Result<Vec<usize>> {
    let mut arms = vec![None; decls.len()];
    loop {
        // A whole round sees only the rounds before it, so the order of `decls` plays no part.
        let has_blank = |ty: &Ty| !matches!(ty, Ty::Named(index) if arms[*index].is_none());
        let next: Vec<_> = (arms.iter().zip(decls))
            .map(|(arm, decl)| arm.or_else(|| blank_arm(&decl.kind, has_blank)))
            .collect();
        if next == arms {
            break;
        }
        arms = next;
    }
    let endless = |decl: &Decl| {
        Error::new(
            format!("{} {}", release.version, graph[decl.schema].pointer),
            "no value can be valid here: its required members nest without end",
        )
    };
    (arms.into_iter().zip(decls))
        .map(|(arm, decl)| arm.ok_or_else(|| endless(decl)))
        .collect()
}

fn blank_arm(kind: &Kind, has_blank: impl Fn(&Ty) -> bool) -> Option<usize> {
    match kind {
        Kind::Listed(_) => Some(0),
        Kind::Alias(ty) => has_blank(ty).then_some(0),
        Kind::Struct(structure) => (structure.fields.iter())
            .all(|field| field.presence != Presence::Required || has_blank(&field.ty))
            .then_some(0),
        Kind::Union(arms) if unknown_arm(arms).is_some() => Some(0),
        Kind::Union(arms) => arms.iter().position(|arm| has_blank(&arm.ty)),
    }
}
