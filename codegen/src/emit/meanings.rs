//! Emits what the review found: the cost of each loss, and the meanings that changed.

use serde_json::Value;

use super::Tables;
use super::constraints::{ANY, Nodes};
use super::rows::Span;
use crate::changes::{Class, Meaning, RequestVerdict, ResponseVerdict, Test};
use crate::plan::{Cost, Stake};

impl Tables {
    /// Returns the number of the cost's row.
    pub(super) fn cost(&mut self, nodes: &mut Nodes, cost: &Cost) -> usize {
        // What nobody has classified binds a mutation, and nothing else.
        let mutation = self.stake(nodes, cost, cost.mutation.as_ref(), Class::Binding);
        let read = self.stake(nodes, cost, cost.read.as_ref(), Class::Advisory);
        let qualifier = match &cost.qualifier {
            Some(stake) => format!("Some({})", self.qualifier(nodes, stake)),
            None => "None".to_owned(),
        };
        self.costs.number(&format!(
            "Cost{{mutation:{mutation},read:{read},qualifier:{qualifier}}}"
        ))
    }

    fn stake(
        &mut self,
        nodes: &mut Nodes,
        cost: &Cost,
        stake: Option<&Stake<RequestVerdict>>,
        unclassified: Class,
    ) -> String {
        let verdict = stake.map(|stake| stake.verdict);
        let class = verdict.map_or(unclassified, |verdict| verdict.class);
        let defaults = stake.map_or(&[][..], |stake| &stake.harmless);
        let tests = verdict.map_or([&None, &None], |verdict| [&verdict.when, &verdict.beside]);
        let tools = verdict.iter().flat_map(|verdict| &verdict.binding_in);
        format!(
            "Stake{{class:LossClass::{},is_envelope:{},binding_in:{},trigger:{}}}",
            match class {
                Class::Binding => "Binding",
                Class::Identity => "Identity",
                Class::Advisory | Class::Envelope => "Advisory",
            },
            class == Class::Envelope,
            self.name_list(tools.map(String::as_str)),
            self.trigger(nodes, tests, &[defaults, cost.advisory_values].concat()),
        )
    }

    fn qualifier(&mut self, nodes: &mut Nodes, stake: &Stake<ResponseVerdict>) -> String {
        let verdict = stake.verdict;
        format!(
            "Qualifier{{trigger:{},outward:{},members:{},fails:{},if_last:{},if_shared:{},rows_by:{}}}",
            self.trigger(nodes, [&verdict.when, &verdict.beside], &stake.harmless),
            verdict.outward,
            self.name_list(verdict.qualifies.iter().map(String::as_str)),
            verdict.fails,
            verdict.if_last,
            verdict.if_shared,
            self.name_list(verdict.rows_by.iter().map(String::as_str)),
        )
    }

    fn trigger(
        &mut self,
        nodes: &mut Nodes,
        tests: [&Option<Test>; 2],
        harmless: &[Value],
    ) -> String {
        let [value, holder] = tests.map(|test| self.test_node(nodes, test));
        let others = self.all_but(harmless);
        let value = self.conjunction([value, others]);
        format!("Trigger{{value:{value},holder:{holder}}}")
    }

    /// Returns the number of the meaning's row.
    pub(super) fn meaning(&mut self, nodes: &mut Nodes, meaning: &Meaning, path: &str) -> usize {
        let mut edits = Vec::new();
        for (member, path) in &meaning.copy {
            let (member, path) = (
                self.names.number(member),
                self.name_list(Meaning::steps(path)),
            );
            edits.push(format!("Edit::Copy({member},{path})"));
        }
        for (member, json) in &meaning.set {
            let [member, json] = [member, &json.to_string()].map(|text| self.names.number(text));
            edits.push(format!("Edit::Set({member},{json})"));
        }
        for member in &meaning.remove {
            edits.push(format!("Edit::Remove({})", self.names.number(member)));
        }
        if let Some(json) = &meaning.becomes {
            edits.push(format!(
                "Edit::Become({})",
                self.names.number(&json.to_string())
            ));
        }
        let row = format!(
            "Meaning{{name:{:?},why:{:?},spares_requests:{},request:{:?},holder:{},path:{},value:{},effect:Effect::{:?},edits:{}}}",
            meaning.name,
            meaning.why,
            meaning.spares_requests,
            (meaning.request.is_some()).then(|| self.test_node(nodes, &meaning.request)),
            self.test_node(nodes, &meaning.when),
            self.name_list(Meaning::steps(path)),
            self.test_node(nodes, &meaning.value),
            meaning.effect,
            self.edits.span(edits),
        );
        self.meanings.number(&row)
    }

    fn name_list<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> Span {
        let numbers: Vec<_> = names.map(|name| self.names.number(name)).collect();
        self.numbers.span(numbers)
    }

    fn test_node(&mut self, nodes: &mut Nodes, test: &Option<Test>) -> usize {
        let schema = test.as_ref().and_then(|test| test.schema);
        schema.map_or(ANY, |id| nodes.of(self, id))
    }
}
