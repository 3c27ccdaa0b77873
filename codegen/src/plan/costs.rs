//! Looks up the verdicts on losing something.

use serde_json::Value;

use super::{Cost, Planner, Stake};
use crate::changes::{ChangesFile, Class, RequestVerdict, ResponseClass, Verdict};
use crate::graph::SchemaId;

impl<'g> Planner<'_, 'g> {
    /// The reviewed cost of losing what `schemas` describe, outermost first.
    pub(super) fn cost(&self, schemas: &[SchemaId]) -> Cost<'g> {
        let default = || {
            let conjuncts = self.graph.conjuncts(schemas).into_iter();
            conjuncts
                .filter_map(|id| self.graph[id].default.clone())
                .next()
        };
        // Only a review of format 2 has asked whether the older release behaves as the default says.
        let request = |(file, Verdict(verdict)): (&ChangesFile, &'g Verdict<RequestVerdict>)| {
            let is_harmless = file.format > 1 && !verdict.default_counts;
            Stake {
                verdict,
                harmless: Vec::from_iter(is_harmless.then(default).flatten()),
            }
        };
        let read = self.find(schemas, |file, address| {
            // In format 1 a class speaks for reads too, but never binds them.
            let classes = file.classes.get(address).filter(|_| file.format == 1);
            let classes = classes.filter(|Verdict(verdict)| verdict.class != Class::Binding);
            file.read_classes.get(address).or(classes)
        });
        let response = self.find(schemas, |file, address| {
            (file.essential.get(address)).or_else(|| file.response_classes.get(address))
        });
        let qualifier = response
            .map(|(_, Verdict(verdict))| verdict)
            .filter(|verdict| verdict.class == ResponseClass::Qualifier);
        let advisory = self.find(schemas, |file, address| file.advisory_values.get(address));
        Cost {
            schema: schemas.first().copied(),
            mutation: (self.find(schemas, |file, address| file.classes.get(address))).map(request),
            read: read.map(request),
            qualifier: qualifier.map(|verdict| {
                let default = (!verdict.default_counts).then(default).flatten();
                let empty = verdict.when.is_none().then(|| Value::Array(Vec::new()));
                Stake {
                    verdict,
                    harmless: default.into_iter().chain(empty).collect(),
                }
            }),
            advisory_values: advisory.map_or(&[], |(_, values)| values),
        }
    }

    /// A later file overrides an earlier one, and a place overrides the type that it refers to.
    fn find<T>(
        &self,
        schemas: &[SchemaId],
        look_up: impl Fn(&'g ChangesFile, &str) -> Option<T>,
    ) -> Option<(&'g ChangesFile, T)> {
        self.hop.changes.iter().rev().find_map(|file| {
            let mut addresses = schemas.iter().map(|id| &*self.graph[*id].address);
            Some((*file, addresses.find_map(|address| look_up(file, address))?))
        })
    }
}
