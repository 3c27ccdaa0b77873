//! Judges the changes at one place as the engine would judge a value there.

use super::Consequence::{self, Omitted, Refused, Reported};
use super::chain::Chain;
use super::demands::new_demands;
use super::shape::Shape;
use crate::convert::Stakes;
use crate::diff::ChangeKind;
use crate::json::Kind;
use crate::release::Leg;
use crate::report::LossClass;
use crate::rules::Respelling;
use crate::tables::{
    ANY, Action, AlternativePlan, ChangeRow, CostId, Effect, IfRefused, Name, Pair, Rule, Step,
    Tables,
};
use crate::validate::type_names;

/// A list of values stops here.
const MAX_LISTED: usize = 8;

/// Each release has its own pattern for this, and the name of any release matches them all.
const VERSION: &str = "/adcp_version";

pub(super) const REQUIRES_IT: &str = "requires it";

// The rules that the engine applies everywhere, by their names in `docs/conversion.md`.
pub(super) const NEW_MEMBER: &str = "new-member";
const NEW_VALUE: &str = "new-value";
const NEW_NULL: &str = "new-null";
const NEW_ARM: &str = "new-arm";
const INVALID_AFTER_LOSS: &str = "invalid-after-loss";
const INVALID_IN_TARGET: &str = "invalid-in-target";

/// A binding change, at a path from the place that is being judged.
pub(super) struct Verdict {
    pub path: Vec<&'static str>,
    pub consequence: Consequence,
    pub rule: String,
    pub reason: String,
    /// It is about the whole object, and only points at a member.
    pub is_about_holder: bool,
}

pub(super) struct Judge<'a> {
    pub tables: &'static Tables,
    pub chain: &'a Chain,
    pub leg: Leg,
    pub stakes: Stakes,
}

/// One place, as the hop's source and target describe it.
pub(super) struct Site<'a> {
    pub pointer: &'a str,
    pub source: Shape,
    pub target: Shape,
    /// Its pair in the direction of travel. An upgrade has one only on the way to a rule.
    pub plan: Option<&'static Pair>,
    /// Whether the value around it may be invalid without it.
    pub is_needed: bool,
}

impl Verdict {
    fn new(consequence: Consequence, rule: &str, reason: String) -> Self {
        Self {
            path: Vec::new(),
            consequence,
            rule: rule.to_owned(),
            reason,
            is_about_holder: false,
        }
    }

    /// The empty name stands for the place itself.
    fn at(mut self, member: &'static str) -> Self {
        self.path.extend((!member.is_empty()).then_some(member));
        self
    }
}

impl Judge<'_> {
    pub fn step(&self, step: &Step) -> Option<Verdict> {
        let tables = self.tables;
        // Such a rule looks at what was omitted, and nothing is omitted from a request.
        if step.rule.runs_last() && self.is_request() {
            return None;
        }
        if step.rule != Rule::Meaning {
            let (consequence, member, reason) = step.consequence(self.leg)?;
            let verdict = Verdict::new(self.in_message(consequence), &step.rule.name(), reason);
            return Some(Verdict {
                is_about_holder: true,
                ..verdict.at(member)
            });
        }
        let meaning = step.meaning(tables);
        let consequence = match meaning.effect {
            _ if self.is_request() && (meaning.spares_requests || meaning.request.is_some()) => {
                return None;
            }
            Effect::Keep | Effect::Rewrite => return None,
            Effect::Report => Reported,
            Effect::Bind | Effect::Fail => Refused,
            Effect::Refuse | Effect::Omit => self.in_message(Omitted),
        };
        let verdict = Verdict::new(consequence, meaning.name, meaning.why.to_owned());
        let path = meaning.path.of(tables.numbers).iter();
        Some(
            path.fold(verdict, |verdict, name| match tables.text(*name) {
                // A rule about positions in a list is one change, however many it spells out.
                index if index.parse::<usize>().is_ok() => verdict.at("*"),
                member => verdict.at(member),
            }),
        )
    }

    /// The members and map values of one form that a downgrade drops.
    pub fn drops(&self, site: &Site, form: &AlternativePlan) -> Vec<Verdict> {
        let (tables, target) = (self.tables, self.leg.target);
        let (mut verdicts, mut has_harmless_drop) = (Vec::new(), false);
        for (member, action) in form.actions(tables) {
            let Action::Drop {
                cost,
                is_nullable,
                accepted_by,
            } = action
            else {
                continue;
            };
            let is_accepted = accepted_by.is_some_and(|node| {
                site.source.child(member).types() & !Shape::of(tables, node).types() == 0
            });
            let mut steps = form.steps.of(tables.steps).iter();
            let (rule, lack) =
                match steps.find_map(|it| Some((it.respelling(self.leg, member)?, it.rule))) {
                    _ if is_accepted => continue,
                    Some((Respelling::Whole, _)) => continue,
                    Some((Respelling::Partial, rule)) => (
                        rule.name(),
                        format!("{target} lacks it, and spells only some values another way"),
                    ),
                    None => (NEW_MEMBER.to_owned(), format!("{target} lacks it")),
                };
            let verdict = self.loss(cost, &rule, lack).or_else(|| {
                has_harmless_drop = true;
                let reason = format!("a null clears it, and {target} lacks it");
                (is_nullable && self.is_request()).then(|| Verdict::new(Refused, NEW_NULL, reason))
            });
            verdicts.extend(verdict.map(|verdict| verdict.at(member)));
        }
        if has_harmless_drop && self.is_request() && site.target.needs_a_member() {
            let reason = format!("{target} lacks some of its members, and needs one to be left");
            verdicts.push(Verdict::new(Refused, INVALID_AFTER_LOSS, reason));
        }
        if form.keys.is_some() && self.stakes.unreviewed() == LossClass::Binding {
            let reason = format!("{target} allows only some keys");
            verdicts.push(Verdict::new(Refused, NEW_MEMBER, reason).at("*"));
        }
        verdicts
    }

    pub fn change(&self, site: &Site, change: &ChangeRow) -> Option<Verdict> {
        let kind = match self.leg.is_upgrade() {
            true => change.kind,
            false => change.kind.reversed(),
        };
        let (target, detail) = (self.leg.target, self.tables.text(change.detail));
        match kind {
            ChangeKind::ValuesRemoved => self.lost_values(site, detail),
            ChangeKind::ArmRemoved => {
                self.lost_form(site, NEW_ARM, format!("{target} lacks the form {detail}"))
            }
            ChangeKind::TypeChanged => {
                let types = site.source.types() & !site.target.types();
                let (rule, words) = match types {
                    0 => return None,
                    _ if types == Kind::Null as u8 => (NEW_NULL, type_names(types)),
                    _ if types == Kind::Fraction as u8 => (NEW_ARM, "a fraction".to_owned()),
                    _ => (NEW_ARM, type_names(types)),
                };
                self.lost_form(site, rule, format!("{target} does not allow {words}"))
            }
            _ if self.is_request() && !site.pointer.ends_with(VERSION) => {
                self.demand(site, kind, change.member, detail)
            }
            _ => None,
        }
    }

    /// What the last check of a request can refuse. Only the last release makes one.
    fn demand(&self, site: &Site, kind: ChangeKind, member: Name, detail: &str) -> Option<Verdict> {
        let ends = || match self.chain.hops.len() {
            1 => [site.source.clone(), site.target.clone()],
            _ => self.chain.ends(site.pointer),
        };
        let words = match kind {
            ChangeKind::BecameRequired => {
                let [source, target] = ends();
                (target.may_require(member) && !source.requires(member))
                    .then(|| REQUIRES_IT.to_owned())
            }
            // An upgrade passes on what the target no longer declares.
            ChangeKind::MemberRemoved if self.leg.is_upgrade() => {
                (ends()[1].forbids(member)).then(|| "does not allow it".to_owned())
            }
            ChangeKind::ConstraintsChanged => {
                let ([source, target], mut keywords) = (ends(), Vec::from_iter(detail.split(", ")));
                // A downgrade drops the members and keys that have no room.
                keywords.retain(|keyword| {
                    self.leg.is_upgrade()
                        || !["additionalProperties", "propertyNames"].contains(keyword)
                });
                new_demands(&source, &target, &keywords)
            }
            _ => None,
        }?;
        let reason = format!("{} {words}", self.chain.destination());
        Some(Verdict::new(Refused, INVALID_IN_TARGET, reason).at(self.tables.text(member)))
    }

    fn lost_values(&self, site: &Site, values: &str) -> Option<Verdict> {
        let lack = format!("{} lacks {}", self.leg.target, shortened(values));
        let Some(plan) = site
            .plan
            .filter(|plan| plan.if_refused == IfRefused::DropValue)
        else {
            return self.lost_form(site, NEW_VALUE, lack);
        };
        let rule = if self.leg.is_upgrade() {
            "drop-if-refused"
        } else {
            NEW_VALUE
        };
        self.loss(plan.cost, rule, lack.clone()).or_else(|| {
            let reason = format!("{lack}, and needs a value to be left");
            (site.is_needed && self.is_request()).then(|| Verdict::new(Refused, rule, reason))
        })
    }

    /// A value that the target has no form for. A response can go without most.
    fn lost_form(&self, site: &Site, rule: &str, lack: String) -> Option<Verdict> {
        let rule = match site.plan.map(|plan| plan.if_refused) {
            Some(IfRefused::Fail) => return Some(Verdict::new(Refused, "fail-if-refused", lack)),
            Some(IfRefused::Omit) => "omit-if-refused",
            _ if self.leg.is_upgrade() => INVALID_IN_TARGET,
            _ => rule,
        };
        match self.is_request() {
            true => Some(Verdict::new(Refused, rule, lack)),
            false if rule == INVALID_IN_TARGET => None,
            false => self.loss(site.plan?.cost, rule, lack),
        }
    }

    /// What the loss of a value comes to, by its reviewed cost.
    fn loss(&self, cost: CostId, rule: &str, lack: String) -> Option<Verdict> {
        let cost = self.tables.cost(cost);
        let (consequence, harm) = match (self.stakes.judge(self.tables, cost), &cost.qualifier) {
            (Some((stake, LossClass::Binding)), _) => {
                match (stake.trigger.value, stake.trigger.holder) {
                    (ANY, ANY) => (Refused, ""),
                    _ => (Refused, ", and some values bind"),
                }
            }
            (Some((_, LossClass::Identity)), _) => (Reported, ", and it tells accounts apart"),
            (None, Some(qualifier)) => {
                let consequence = if qualifier.fails { Refused } else { Omitted };
                (consequence, ", and it can qualify the rest")
            }
            _ => return None,
        };
        Some(Verdict::new(consequence, rule, lack + harm))
    }

    /// A request is never repaired by omission.
    fn in_message(&self, consequence: Consequence) -> Consequence {
        match consequence {
            Omitted if self.is_request() => Refused,
            other => other,
        }
    }

    fn is_request(&self) -> bool {
        self.stakes != Stakes::Response
    }
}

fn shortened(values: &str) -> String {
    let mut commas = values.match_indices(", ").map(|(start, _)| start);
    match commas.nth(MAX_LISTED - 1) {
        Some(end) => format!("{} and {} more", &values[..end], commas.count() + 1),
        None => values.to_owned(),
    }
}
