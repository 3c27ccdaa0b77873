//! What a release allows at one place, with no value in hand.

use crate::json::Kind;
use crate::tables::{ANY, Check, Name, NodeId, Tables};

const ALL_TYPES: u8 = 127;

#[derive(Clone)]
pub(super) struct Shape {
    pub tables: &'static Tables,
    /// Every value here passes all of these.
    firm: Vec<NodeId>,
    /// It may have to pass these, depending on the forms that the values around it take.
    loose: Vec<NodeId>,
}

impl Shape {
    pub fn of(tables: &'static Tables, node: NodeId) -> Self {
        Self {
            tables,
            firm: vec![node],
            loose: Vec::new(),
        }
    }

    /// The values here that pass `node` too.
    pub fn with(&self, node: NodeId) -> Self {
        let mut shape = self.clone();
        shape.firm.push(node);
        shape
    }

    /// The values here, divided by the first union whose arm is still open.
    pub fn alternatives(&self) -> Vec<Self> {
        let (tables, conjuncts) = (self.tables, self.conjuncts());
        let mut checks = conjuncts.iter().flat_map(|node| tables.node(*node).1);
        let arms = checks.find_map(|check| match check {
            Check::Union(union) => Some(union.arms.of(tables.numbers))
                .filter(|arms| !arms.iter().any(|arm| conjuncts.contains(arm))),
            _ => None,
        });
        match arms {
            Some(arms) => arms.iter().map(|arm| self.with(*arm)).collect(),
            None => vec![self.clone()],
        }
    }

    pub fn exists(&self) -> bool {
        !(self.firm.is_empty() && self.loose.is_empty()) && self.types() != 0
    }

    /// A member, or with `*` or an index, any item or map value.
    pub fn child(&self, step: &str) -> Self {
        let tables = self.tables;
        let (name, is_any) = (
            tables.name(step),
            step == "*" || step.parse::<usize>().is_ok(),
        );
        let children = |nodes: Vec<NodeId>| {
            let mut children = Vec::new();
            for check in nodes.into_iter().flat_map(|node| tables.node(node).1) {
                match *check {
                    Check::Items(items) if is_any => children.push(items),
                    Check::Properties(named, patterned, other) => {
                        if let Some(row) = tables.named_nodes(named).get(name).filter(|_| !is_any) {
                            children.push(row.1);
                            continue;
                        }
                        let rows = patterned.of(tables.keyed_nodes).iter();
                        let rows =
                            rows.filter(|row| is_any || tables.pattern(row.0).is_match(step));
                        children.extend(rows.map(|row| row.1));
                        children
                            .extend((other != ANY && tables.node(other).0 != 0).then_some(other));
                    }
                    _ => {}
                }
            }
            children
        };
        Self {
            tables,
            firm: children(self.conjuncts()),
            loose: children(self.forms()),
        }
    }

    /// Every node that may apply here.
    pub fn forms(&self) -> Vec<NodeId> {
        let mut forms = Vec::new();
        for node in self.firm.iter().chain(&self.loose) {
            self.tables.add_forms(&mut forms, *node);
        }
        forms
    }

    /// The checks of every node that may apply here.
    pub fn checks(&self) -> impl Iterator<Item = &'static Check> + use<> {
        let tables = self.tables;
        self.forms()
            .into_iter()
            .flat_map(|node| tables.node(node).1)
    }

    /// The checks that apply whatever conditions hold: all but those in a branch.
    pub fn outer_checks(&self) -> Vec<&'static Check> {
        let (mut nodes, mut checks) = (self.roots().to_vec(), Vec::new());
        while let Some(node) = nodes.pop() {
            for check in self.tables.node(node).1 {
                match *check {
                    Check::All(inner) => nodes.push(inner),
                    Check::Union(union) => nodes.extend(union.arms.of(self.tables.numbers)),
                    _ => {}
                }
                checks.push(check);
            }
        }
        checks
    }

    /// The nodes that always apply here.
    pub fn conjuncts(&self) -> Vec<NodeId> {
        let (mut nodes, mut next) = (self.firm.clone(), 0);
        while let Some(&node) = nodes.get(next) {
            for check in self.tables.node(node).1 {
                if let Check::All(inner) | Check::Recur(inner) = *check
                    && !nodes.contains(&inner)
                {
                    nodes.push(inner);
                }
            }
            next += 1;
        }
        nodes
    }

    pub fn declares(&self, member: Name) -> bool {
        let child = self.child(self.tables.text(member));
        child.exists() || (child.loose.is_empty() && self.may_require(member))
    }

    pub fn may_require(&self, member: Name) -> bool {
        self.checks()
            .any(|check| self.tables.is_requiring(check, member))
    }

    pub fn requires(&self, member: Name) -> bool {
        self.ensures(Kind::Object as u8, &|check| {
            self.tables.is_requiring(check, member)
        })
    }

    /// Whether an object here may have to hold some member, and no particular one.
    pub fn needs_a_member(&self) -> bool {
        self.checks()
            .any(|check| matches!(check, Check::MinProperties(1..)))
            && !self.ensures(Kind::Object as u8, &|check| {
                matches!(check, Check::Required(_))
            })
    }

    /// Whether an object or a list here may be invalid without the member or item at `step`.
    pub fn may_need(&self, step: &str) -> bool {
        let needs_an_item = || {
            (self.checks()).any(|check| matches!(check, Check::MinItems(1..) | Check::Contains(_)))
        };
        self.needs_a_member()
            || self.may_require(self.tables.name(step))
            || (step == "*" && needs_an_item())
    }

    /// Whether some form here is closed to the member.
    pub fn forbids(&self, member: Name) -> bool {
        let tables = self.tables;
        self.outer_checks().into_iter().any(|check| match *check {
            Check::Properties(named, _, other) => {
                let row = tables.named_nodes(named).get(member);
                tables.node(row.map_or(other, |row| row.1)).0 == 0
            }
            _ => false,
        })
    }

    pub fn types(&self) -> u8 {
        let types = self.roots().iter().map(|node| self.tables.types(*node));
        match self.firm.is_empty() {
            true => types.fold(0, |all, types| all | types),
            false => types.fold(ALL_TYPES, |all, types| all & types),
        }
    }

    /// Whether every value here that has one of `types` passes a check that `is_enough`.
    pub fn ensures(&self, types: u8, is_enough: &dyn Fn(&Check) -> bool) -> bool {
        let ensures = |node: &NodeId| self.tables.ensures(*node, types, is_enough);
        match self.firm.is_empty() {
            true => self.loose.iter().all(ensures),
            false => self.firm.iter().any(ensures),
        }
    }

    pub fn roots(&self) -> &[NodeId] {
        if self.firm.is_empty() {
            &self.loose
        } else {
            &self.firm
        }
    }
}

impl Tables {
    fn is_requiring(&self, check: &Check, member: Name) -> bool {
        matches!(*check, Check::Required(names) if self.names(names).get(member).is_some())
    }

    fn types(&self, node: NodeId) -> u8 {
        let (own, checks) = self.node(node);
        checks.iter().fold(own, |types, check| match *check {
            Check::All(inner) | Check::Recur(inner) => types & self.types(inner),
            Check::Union(union) => {
                let arms = union.arms.of(self.numbers).iter();
                types & arms.fold(0, |all, arm| all | self.types(*arm))
            }
            Check::Values(_, literals) if literals.is_empty() => types & Kind::String as u8,
            _ => types,
        })
    }

    fn ensures(&self, node: NodeId, types: u8, is_enough: &dyn Fn(&Check) -> bool) -> bool {
        let (own, checks) = self.node(node);
        own & types == 0
            || checks.iter().any(|check| match *check {
                _ if is_enough(check) => true,
                Check::All(inner) | Check::Recur(inner) => self.ensures(inner, types, is_enough),
                Check::Union(union) => {
                    let mut arms = union.arms.of(self.numbers).iter();
                    arms.all(|arm| self.ensures(*arm, types, is_enough))
                }
                _ => false,
            })
    }
}
