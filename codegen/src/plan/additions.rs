//! Lists what a downgrade can lose. It reads the plan, so the list is what the engine really drops.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::rc::Rc;

use super::{Action, Counterpart, IfRefused, Pair, PairIndex, Plan, Root};
use crate::changes::Hop;
use crate::graph::{Graph, SchemaId};
use crate::tree::Direction;

/// The kinds of message, each with verdicts of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    /// The request of a mutating tool, or of a check.
    Mutation,
    /// Any other request.
    Read,
    /// A response or a document.
    Response,
}

impl Side {
    pub const ALL: [Self; 3] = [Self::Mutation, Self::Read, Self::Response];
}

/// A member, or the values or alternatives of a place, that only the newer release has.
pub(crate) struct Addition {
    /// The outermost schema of the member or the place.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub schema: SchemaId,
    /// The older schemas of a place. A new member has none.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub older: Vec<SchemaId>,
    /// The paths of the messages and documents in which it was first met, by side.
    pub sides: BTreeMap<Side, BTreeSet<String>>,
}

/// By address. `plan` is the hop's downgrade.
pub(crate) fn additions(graph: &Graph, hop: &Hop, plan: &Plan) -> BTreeMap<Rc<str>, Addition> {
    let mut found = BTreeMap::new();
    let starts = starts(graph, hop, &plan.roots);
    for side in Side::ALL {
        let mut add = |schema: Option<SchemaId>, older: &[SchemaId], path: &str| {
            let Some(schema) = schema else { return };
            let addition = found.entry(graph[schema].address.clone());
            let addition = addition.or_insert_with(|| Addition {
                schema,
                older: older.to_vec(),
                sides: BTreeMap::new(),
            });
            let paths = addition.sides.entry(side).or_default();
            paths.insert(path.to_owned());
        };
        let mut seen = HashSet::new();
        for (_, name, root) in starts.iter().filter(|start| start.0 == side) {
            let mut pending = VecDeque::from([(*root, format!("{name} "))]);
            while let Some((index, path)) = pending.pop_front() {
                if !seen.insert(index) {
                    continue;
                }
                let pair = &plan.pairs[index];
                // A root cannot be left out.
                if index != *root && may_be_left_out(pair, side) {
                    add(pair.cost.schema, &pair.target, &path);
                }
                for alternative in &pair.alternatives {
                    let members = alternative.members.iter();
                    let members = members.map(|member| (member.name.as_str(), &member.action));
                    let entries = alternative.entries.iter().map(|(_, action)| ("*", action));
                    for (step, action) in members.chain(entries) {
                        let path = format!("{path}/{step}");
                        match action {
                            Action::Drop { cost, .. } => add(cost.schema, &[], &path),
                            Action::Convert(child) => pending.push_back((*child, path)),
                            Action::Keep | Action::Discard => {}
                        }
                    }
                    pending.extend(alternative.items.map(|items| (items, format!("{path}/*"))));
                }
            }
        }
    }
    found
}

/// A request fails on a new alternative or null, whatever a verdict might say.
fn may_be_left_out(pair: &Pair, side: Side) -> bool {
    let mut counterparts = pair.alternatives.iter().map(|it| &it.counterpart);
    match pair.if_refused {
        IfRefused::DropValue => true,
        _ if side != Side::Response => false,
        IfRefused::DropNull | IfRefused::Omit => true,
        IfRefused::Leave | IfRefused::Fail => {
            counterparts.any(|counterpart| matches!(counterpart, Counterpart::Missing))
        }
    }
}

/// Each message, then each document that is not a part of some request.
fn starts(graph: &Graph, hop: &Hop, roots: &[Root]) -> Vec<(Side, String, PairIndex)> {
    let mut starts = Vec::new();
    let mut in_requests = Vec::new();
    for (name, tool) in &hop.newer.manifest.tools {
        for direction in Direction::ALL {
            let path = tool.schema(direction);
            let side = match direction {
                Direction::Request if hop.has_binding_losses(name) => Side::Mutation,
                Direction::Request => Side::Read,
                _ => Side::Response,
            };
            if side != Side::Response {
                in_requests.extend(path.and_then(|path| hop.newer.documents.get(path)));
            }
            let own = roots.iter().filter(|root| Some(&*root.source_path) == path);
            starts.extend(own.filter_map(|root| Some((side, name.clone(), root.pair?))));
        }
    }
    let mut is_in_request = vec![false; graph.ids().count()];
    while let Some(id) = in_requests.pop() {
        if !std::mem::replace(&mut is_in_request[SchemaId::index(id)], true) {
            in_requests.extend(graph[id].children());
        }
    }
    let documents = roots.iter();
    let documents =
        documents.filter(|root| !is_in_request[hop.newer.documents[&root.source_path].index()]);
    starts.extend(
        documents.filter_map(|root| Some((Side::Response, root.source_path.clone(), root.pair?))),
    );
    starts
}
