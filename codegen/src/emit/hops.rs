//! Emits the plan of one direction of a hop.

use std::collections::HashMap;

use super::Tables;
use super::constraints::{ANY, Nodes};
use super::rows::Span;
use crate::graph::SchemaId;
use crate::plan::{
    Action, AlternativePlan, ChangeRow, Cost, Counterpart, Member, Pair, PairIndex, Plan, Step,
};

/// Returns the plan's roots, sorted by source schema. Only the pairs that they reach are emitted.
pub(super) fn emit(tables: &mut Tables, nodes: &mut Nodes, plan: &Plan) -> Span {
    let mut emitter = Emitter {
        tables,
        nodes,
        plan,
        emitted: HashMap::new(),
    };
    let mut roots = Vec::new();
    for root in &plan.roots {
        let [source, target] =
            [&root.source_path, &root.target_path].map(|path| emitter.tables.names.number(path));
        roots.push((
            source,
            format!(
                "Root{{source:{source},target:{target},pair:{}}}",
                emitter.optional_pair(root.pair)
            ),
        ));
    }
    roots.sort();
    tables.roots.span(roots.into_iter().map(|(_, row)| row))
}

struct Emitter<'a, 'g> {
    tables: &'a mut Tables,
    nodes: &'a mut Nodes<'g>,
    plan: &'a Plan<'a>,
    /// The row of each pair. While a pair is being emitted, it has one only if it is recursive.
    emitted: HashMap<PairIndex, Option<usize>>,
}

impl Emitter<'_, '_> {
    fn optional_pair(&mut self, pair: Option<PairIndex>) -> String {
        format!("{:?}", pair.map(|index| self.pair(index)))
    }

    fn pair(&mut self, index: PairIndex) -> usize {
        if let Some(row) = self.emitted.get_mut(&index) {
            return *row.get_or_insert_with(|| self.tables.pairs.reserve(""));
        }
        self.emitted.insert(index, None);
        let text = self.pair_row(&self.plan.pairs[index]);
        let row = match self.emitted[&index] {
            Some(reserved) => {
                self.tables.pairs.texts[reserved] = text;
                reserved
            }
            None => self.tables.pairs.number(&text),
        };
        self.emitted.insert(index, Some(row));
        row
    }

    fn pair_row(&mut self, pair: &Pair) -> String {
        let alternatives: Vec<_> = pair
            .alternatives
            .iter()
            .map(|alternative| self.alternative(alternative))
            .collect();
        let changes: Vec<_> = pair
            .changes
            .iter()
            .map(|change| self.change(change))
            .collect();
        format!(
            "Pair{{source:{},target:{},is_active:{},if_refused:IfRefused::{:?},cost:{},variants:{},changes:{}}}",
            self.node(&pair.source),
            self.node(&pair.target),
            pair.is_active,
            pair.if_refused,
            self.cost(&pair.cost),
            self.tables.alternatives.span(alternatives),
            self.tables.changes.span(changes),
        )
    }

    fn alternative(&mut self, alternative: &AlternativePlan) -> String {
        let constants = alternative
            .constants
            .iter()
            .map(|(name, schemas)| (name.as_str(), self.node(schemas)))
            .collect();
        let counterpart = match &alternative.counterpart {
            Counterpart::Missing => "Missing".to_owned(),
            Counterpart::Boolean => "Boolean".to_owned(),
            Counterpart::Arms(arms) => format!("Arms({})", self.node(arms)),
        };
        let steps: Vec<_> = alternative
            .steps
            .iter()
            .map(|step| self.step(step))
            .collect();
        let mut members: Vec<_> = alternative
            .members
            .iter()
            .map(|member| self.member(member))
            .collect();
        members.sort();
        let (member_names, members): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let members = self.tables.members.span(members);
        let (tag, tag_text) = (alternative.tag.as_ref())
            .map(|(name, text)| (name.as_str(), text.as_str()))
            .unzip();
        let entries: Vec<_> = (alternative.entries.iter())
            .map(|(key, action)| {
                let key = key.as_ref().map(|key| self.tables.patterns.number(key));
                format!("({key:?},{})", self.action(action))
            })
            .collect();
        format!(
            "AlternativePlan{{types:{},arms:{},tag:({},{}),constants:{},declared:{},\
             counterpart:Counterpart::{counterpart},steps:{},members:{},items:{},entries:{},keys:{:?}}}",
            alternative.types.0,
            self.node(&alternative.arms),
            self.tables.optional_name(tag),
            self.tables.optional_name(tag_text),
            self.tables.named_nodes(constants),
            self.tables
                .name_set(alternative.declared.iter().map(String::as_str)),
            self.tables.steps.span(steps),
            self.tables.indexes.index(members, member_names),
            self.optional_pair(alternative.items),
            self.tables.entries.span(entries),
            alternative
                .keys
                .as_ref()
                .map(|[source, target]| (self.node(source), self.node(target))),
        )
    }

    fn step(&mut self, step: &Step) -> String {
        let (rule, rename, schema, is_error_arm, meaning) = match *step {
            Step::Meaning(meaning, path) => {
                let row = self.tables.meaning(self.nodes, meaning, path);
                ("Meaning".to_owned(), None, None, false, row)
            }
            Step::Rule {
                rule,
                rename,
                schema,
                is_error_arm,
            } => (format!("{rule:?}"), rename, schema, is_error_arm, 0),
        };
        let (from, to) = rename.unzip();
        format!(
            "Step{{rule:Rule::{rule},from:{},to:{},schema:{},is_error_arm:{is_error_arm},meaning:{meaning}}}",
            self.tables.optional_name(from),
            self.tables.optional_name(to),
            schema.map_or(ANY, |id| self.nodes.of(self.tables, id)),
        )
    }

    /// Returns the member's name too, because the runtime searches by it.
    fn member(&mut self, member: &Member) -> (usize, String) {
        let name = self.tables.names.number(&member.name);
        (
            name,
            format!(
                "Member{{name:{name},is_required:{},action:{}}}",
                member.is_required,
                self.action(&member.action)
            ),
        )
    }

    fn action(&mut self, action: &Action) -> String {
        match action {
            Action::Keep => "Action::Keep".to_owned(),
            Action::Discard => "Action::Discard".to_owned(),
            Action::Convert(pair) => format!("Action::Convert({})", self.pair(*pair)),
            Action::Drop {
                cost,
                is_nullable,
                accepted_by,
            } => format!(
                "Action::Drop{{cost:{},is_nullable:{is_nullable},accepted_by:{:?}}}",
                self.cost(cost),
                accepted_by.as_ref().map(|schemas| self.node(schemas)),
            ),
        }
    }

    fn change(&mut self, change: &ChangeRow) -> String {
        format!(
            "ChangeRow{{kind:ChangeKind::{:?},member:{},detail:{},cost:{}}}",
            change.kind,
            self.tables.optional_name(change.member.as_deref()),
            self.tables.names.number(&change.detail),
            self.cost(&change.cost),
        )
    }

    fn cost(&mut self, cost: &Cost) -> usize {
        self.tables.cost(self.nodes, cost)
    }

    fn node(&mut self, schemas: &[SchemaId]) -> usize {
        let nodes = schemas.iter().map(|id| self.nodes.of(self.tables, *id));
        let nodes: Vec<_> = nodes.collect();
        self.tables.conjunction(nodes)
    }
}
