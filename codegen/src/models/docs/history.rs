//! When something came and when it goes, what stands for it in other releases, and the cost of
//! losing it.

use super::Facts;
use super::markdown::{code, series};
use crate::base::Version;
use crate::changes::{
    ChangesFile, Class, RequestVerdict, ResponseClass, ResponseVerdict, RuleEntry, Verdict,
};
use crate::graph::{Release, SchemaId};
use crate::models::model::{Arm, Decl, Field, Kind, Presence};

impl Facts<'_> {
    pub(super) fn history_of_type(&self, decl: &Decl) -> Vec<String> {
        let file = self.graph[decl.schema].file();
        let added = self.since(|release, _| Some(release.documents.contains_key(file)));
        self.lifecycle(&[decl.schema], added, None)
    }

    pub(super) fn history_of_field(&self, decl: &Decl, field: &Field) -> Vec<String> {
        let added = self.since_in(decl, |kind| match kind {
            Kind::Struct(older) => Some(
                older.fields.iter().any(|known| known.key == field.key)
                    || older.constants.iter().any(|(key, _)| *key == field.key),
            ),
            _ => None,
        });
        let is_deprecated = self.is_deprecated(&field.schemas);
        let deprecated = is_deprecated.then(|| {
            self.since_in(decl, |kind| match kind {
                Kind::Struct(older) => {
                    let known = older.fields.iter().find(|known| known.key == field.key)?;
                    Some(self.is_deprecated(&known.schemas))
                }
                _ => None,
            })
        });
        let mut facts = self.lifecycle(&field.schemas, added, deprecated.flatten());
        let hops = self
            .sources
            .changes
            .iter()
            .filter_map(|file| self.hop_of(file));
        for hop in hops {
            let rules = hop.file.rules.iter();
            let rules = rules.filter(|rule| self.runs_around(rule, decl, field));
            for fact in rules.filter_map(|rule| hop.counterpart(rule, field, is_deprecated)) {
                if !facts.contains(&fact) {
                    facts.push(fact);
                }
            }
        }
        facts.extend(self.loss_classes(&field.schemas));
        facts
    }

    pub(super) fn history_of_arm(&self, decl: &Decl, arm: &Arm) -> Vec<String> {
        let added = self.since_in(decl, |kind| match kind {
            Kind::Union(older) => Some(older.iter().any(|known| known.label == arm.label)),
            _ => None,
        });
        self.lifecycle(&[arm.schema], added, None)
    }

    pub(super) fn history_of_text(&self, decl: &Decl, text: &str) -> Vec<String> {
        let added = self.since_in(decl, |kind| match kind {
            Kind::Listed(older) => Some(older.iter().any(|known| known == text)),
            _ => None,
        });
        let mut facts = self.lifecycle(&[], added, None);
        let deprecated = &self.graph[decl.schema].lifecycle.deprecated_values;
        if deprecated.iter().any(|value| value == text) {
            facts.push("**Deprecated.**".to_owned());
        }
        facts
    }

    /// `added` and `deprecated` are what comparing releases shows. A schema may say so itself.
    fn lifecycle(
        &self,
        schemas: &[SchemaId],
        added: Option<String>,
        deprecated: Option<String>,
    ) -> Vec<String> {
        let marks = || schemas.iter().map(|id| &self.graph[*id].lifecycle);
        let added = added.or_else(|| marks().find_map(|it| release_name(&it.added_in)));
        let marked = marks().find_map(|it| release_name(&it.deprecated_in));
        let removed = marks().find_map(|it| release_name(&it.removed_in));

        let mut facts = Vec::from_iter(added.map(|release| format!("Added in {release}.")));
        facts.extend(
            marks()
                .any(|it| it.is_experimental)
                .then(|| "Experimental.".to_owned()),
        );
        match marked.or(deprecated) {
            Some(release) => facts.push(format!("**Deprecated** since {release}.")),
            None if self.is_deprecated(schemas) => facts.push("**Deprecated.**".to_owned()),
            None => {}
        }
        facts.extend(removed.map(|release| format!("To be removed in {release}.")));
        facts
    }

    fn is_deprecated(&self, schemas: &[SchemaId]) -> bool {
        schemas.iter().any(|id| self.graph[*id].is_deprecated)
    }

    /// The release after the last one that lacks something. `has` may not know, and then nor do we.
    fn since(&self, has: impl Fn(&Release, &[Decl]) -> Option<bool>) -> Option<String> {
        let mut first = self.release;
        for (release, decls) in self.earlier.iter().rev() {
            if !has(release, decls)? {
                return Some(first.version.release());
            }
            first = release;
        }
        None
    }

    /// As [`Self::since`], for something in the earlier types of the same name.
    fn since_in(&self, decl: &Decl, has: impl Fn(&Kind) -> Option<bool>) -> Option<String> {
        self.since(|_, decls| has(&decls.iter().find(|older| older.name == decl.name)?.kind))
    }

    fn hop_of<'f>(&self, file: &'f ChangesFile) -> Option<Step<'f>> {
        let [older, newer] = file.hop.as_ref()?;
        let (ours, theirs) = (
            &self.release.version,
            Version::parse(&format!("{newer}.0"))?,
        );
        (ours.major == theirs.major).then_some(Step {
            file,
            older,
            newer,
            is_behind: theirs.minor <= ours.minor,
        })
    }

    /// Whether the rule runs on the object that has the field.
    fn runs_around(&self, rule: &RuleEntry, decl: &Decl, field: &Field) -> bool {
        let Kind::Struct(structure) = &decl.kind else {
            return false;
        };
        let is_around = |id: &SchemaId| {
            let parent = self.graph[*id].address.rsplit_once('/');
            parent.is_some_and(|(parent, _)| rule.at.iter().any(|at| at == parent))
        };
        rule.older.is_some()
            && field.schemas.iter().any(is_around)
            && rule.requires.iter().all(|key| {
                let mut fields = structure.fields.iter();
                fields.any(|field| field.key == *key && field.presence == Presence::Required)
            })
    }

    /// A sentence for each earlier release that can lose the member, or some of its values.
    fn loss_classes(&self, schemas: &[SchemaId]) -> Vec<String> {
        let hops = self
            .sources
            .changes
            .iter()
            .filter_map(|file| self.hop_of(file));
        let mut classes = std::collections::BTreeMap::<_, [Option<String>; 3]>::new();
        for Step { file, older, .. } in hops.filter(|hop| hop.is_behind) {
            let addresses = || schemas.iter().map(|id| &*self.graph[*id].address);
            let mutation = addresses().find_map(|address| file.classes.get(address));
            let read = addresses().find_map(|address| file.read_classes.get(address));
            let response = addresses().find_map(|address| file.response_classes.get(address));
            let found = [
                mutation.map(|Verdict(verdict)| request_class(verdict, "mutations")),
                read.map(|Verdict(verdict)| request_class(verdict, "reads")),
                response.map(|Verdict(verdict)| response_class(verdict)),
            ];
            // A later file wins.
            for (known, found) in classes.entry(older).or_default().iter_mut().zip(found) {
                *known = found.or(known.take());
            }
        }
        let sentences = classes.into_iter().rev().filter_map(|(older, classes)| {
            let classes = Vec::from_iter(classes.into_iter().flatten()).join(", ");
            (!classes.is_empty()).then(|| format!("Loss class towards {older}: {classes}."))
        });
        sentences.collect()
    }
}

/// A changes file's hop, as one release sees it.
struct Step<'f> {
    file: &'f ChangesFile,
    older: &'f str,
    newer: &'f str,
    /// Whether the release is the hop's newer one, or later still.
    is_behind: bool,
}

impl Step<'_> {
    fn counterpart(&self, rule: &RuleEntry, field: &Field, is_deprecated: bool) -> Option<String> {
        let (older, newer) = (rule.older.as_ref()?, rule.newer.as_ref()?);
        if field.key == *older && !self.is_behind {
            Some(format!(
                "Release {} has {} for this.",
                self.newer,
                code(newer)
            ))
        } else if field.key == *older && is_deprecated {
            Some(format!("{} replaces it.", code(newer)))
        } else if field.key == *newer && self.is_behind {
            Some(format!(
                "Release {} has {} for this.",
                self.older,
                code(older)
            ))
        } else {
            None
        }
    }
}

/// The release of an exact version that a schema or a manifest names.
pub(super) fn release_name(version: &Option<String>) -> Option<String> {
    Some(Version::parse(version.as_ref()?)?.release())
}

fn request_class(verdict: &RequestVerdict, messages: &str) -> String {
    let class = match verdict.class {
        Class::Binding => "binding",
        Class::Identity => "identity",
        Class::Advisory | Class::Envelope => "advisory",
    };
    let some = some(verdict.when.is_some() || verdict.beside.is_some());
    match series(verdict.binding_in.iter().map(|tool| code(tool)), "and") {
        tools if tools.is_empty() => format!("{class} in {some}{messages}"),
        tools => format!("{class} in {some}{messages} but binding in {tools}"),
    }
}

fn response_class(verdict: &ResponseVerdict) -> String {
    let is_conditional =
        verdict.when.is_some() || verdict.beside.is_some() || verdict.if_last || verdict.if_shared;
    match verdict.class {
        ResponseClass::Qualifier => format!("qualifier in {}responses", some(is_conditional)),
        ResponseClass::Informative => "informative in responses".to_owned(),
    }
}

fn some(is_conditional: bool) -> &'static str {
    if is_conditional { "some " } else { "" }
}
