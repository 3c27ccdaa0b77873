//! Visits every place of a message that differs on one hop.

use super::BindingChange;
use super::chain::{Chain, Crossing, Found};
use super::homes::Homes;
use super::shape::Shape;
use super::verdicts::{Judge, Site, Verdict};
use crate::convert::Stakes;
use crate::json::{Kind, push_key};
use crate::tables::{AlternativePlan, NO_NAME, NodeId, Pair, PairId, Tables};

pub(super) fn walk(chain: &Chain, hop: &Crossing, stakes: Stakes, found: &mut Found) {
    let (leg, tables) = (hop.leg, hop.leg.source.tables);
    let mut walk = Walk {
        tables,
        judge: Judge {
            tables,
            chain,
            leg,
            stakes,
        },
        homes: Homes::new(leg.source, hop.root.source),
        target_homes: Homes::new(leg.target, hop.root.target),
        open: Vec::new(),
        found,
    };
    let root = Spot {
        pointer: String::new(),
        home: (tables.text(hop.root.source), 0),
        is_needed: true,
    };
    walk.visit(
        Pairs {
            plan: hop.root.pair,
            described: hop.down.pair,
        },
        root,
    );
}

struct Walk<'a> {
    tables: &'static Tables,
    judge: Judge<'a>,
    homes: Homes,
    target_homes: Homes,
    /// The places above this one. A recursive schema is described once.
    open: Vec<Pairs>,
    found: &'a mut Found,
}

/// One place in two tables, which for a downgrade are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pairs {
    /// What the conversion does.
    plan: Option<PairId>,
    /// What changes.
    described: Option<PairId>,
}

#[derive(Clone)]
struct Spot {
    pointer: String,
    /// The innermost schema file, and how much of the pointer leads to it.
    home: (&'static str, usize),
    is_needed: bool,
}

impl Spot {
    /// A member or `*`, which is declared in `file` if that starts here.
    fn below(&self, key: &str, file: Option<&'static str>) -> Self {
        let mut child = self.clone();
        child.home = file.map_or(self.home, |path| (path, self.pointer.len()));
        push_key(&mut child.pointer, key);
        child
    }
}

impl Walk<'_> {
    fn visit(&mut self, pairs: Pairs, mut spot: Spot) {
        let (tables, is_upgrade) = (self.tables, self.judge.leg.is_upgrade());
        let [plan, described] = [pairs.plan, pairs.described].map(|it| Some(tables.pair(it?)));
        let (source, target) = match (plan, described) {
            _ if self.open.contains(&pairs) => return,
            (_, Some(pair)) if is_upgrade => (pair.target, pair.source),
            (_, Some(pair)) | (Some(pair), None) => (pair.source, pair.target),
            (None, None) => return,
        };
        // What narrows a type where it is used, or makes it nullable, belongs to the user.
        let outer = spot.clone();
        if let Some(path) = self
            .homes
            .of_value(source)
            .filter(|_| !spot.pointer.is_empty())
        {
            spot.home = (path, spot.pointer.len());
        }
        let is_whole_file = self.homes.is_file(source) && self.target_homes.is_file(target);
        let site = Site {
            pointer: &spot.pointer,
            source: Shape::of(tables, source),
            target: Shape::of(tables, target),
            plan,
            is_needed: spot.is_needed,
        };
        for form in forms(tables, plan) {
            let steps = form.steps.of(tables.steps).iter();
            for name in steps
                .clone()
                .flat_map(|step| [step.from, step.to])
                .filter(|it| *it != NO_NAME)
            {
                let mut pointer = spot.pointer.clone();
                push_key(&mut pointer, tables.text(name));
                self.found.renamed.insert(pointer);
            }
            let mut verdicts: Vec<_> = steps.filter_map(|step| self.judge.step(step)).collect();
            verdicts.extend(self.judge.drops(&site, form));
            verdicts
                .into_iter()
                .for_each(|it| self.record(&spot, [form.arms, source], it));
        }
        for change in described
            .iter()
            .flat_map(|pair| pair.changes.of(tables.changes))
        {
            if let Some(verdict) = self.judge.change(&site, change) {
                let is_own = is_whole_file
                    || !verdict.path.is_empty()
                    || site.source.types() == Kind::Object as u8;
                self.record(if is_own { &spot } else { &outer }, [source; 2], verdict);
            }
        }

        self.open.push(pairs);
        for (key, file, pairs) in self.children(plan, described) {
            let mut child = spot.below(key, file.or_else(|| self.file_of(source, key)));
            child.is_needed = site.target.may_need(key);
            self.visit(pairs, child);
        }
        self.open.pop();
    }

    /// Each member or `*` that differs, with its file if that of some arm declares it.
    fn children(
        &self,
        plan: Option<&Pair>,
        described: Option<&Pair>,
    ) -> Vec<(&'static str, Option<&'static str>, Pairs)> {
        let tables = self.tables;
        let of = |pair, homes: &Homes| {
            let mut children = Vec::new();
            for form in forms(tables, pair) {
                for (key, id) in form.children(tables) {
                    let child = (key, homes.of_member(form.arms, tables.name(key)), id);
                    children.extend((!children.contains(&child)).then_some(child));
                }
            }
            children
        };
        let mut planned = of(plan, &self.homes);
        let mut children = Vec::new();
        let is_upgrade = self.judge.leg.is_upgrade();
        if is_upgrade {
            // The downgrade's arms are those of the target, whose files the source may lack.
            let source = self.judge.leg.source;
            let mut joined = Vec::new();
            for (key, file, id) in of(described, &self.target_homes) {
                let older = tables.pair(id).target;
                let twin =
                    (planned.iter()).find(|it| it.0 == key && tables.pair(it.2).source == older);
                joined.extend(twin.copied());
                let file = file.filter(|path| source.schema(tables.name(path)).is_some());
                children.push((
                    key,
                    file,
                    Pairs {
                        plan: twin.map(|it| it.2),
                        described: Some(id),
                    },
                ));
            }
            planned.retain(|child| !joined.contains(child));
        }
        for (key, file, id) in planned {
            let pairs = Pairs {
                plan: Some(id),
                described: (!is_upgrade).then_some(id),
            };
            children.push((key, file, pairs));
        }
        children
    }

    fn file_of(&self, holder: NodeId, member: &str) -> Option<&'static str> {
        self.homes.of_member(holder, self.tables.name(member))
    }

    /// The first of `holders` that declares the verdict's member says which file it is in.
    fn record(&mut self, spot: &Spot, holders: [NodeId; 2], verdict: Verdict) {
        let (mut spot, mut path) = (spot.clone(), verdict.path.iter());
        if !verdict.is_about_holder
            && let Some(first) = path.next()
        {
            spot = spot.below(
                first,
                holders.into_iter().find_map(|it| self.file_of(it, first)),
            );
        }
        let Spot {
            mut pointer, home, ..
        } = spot;
        path.for_each(|key| push_key(&mut pointer, key));
        self.found.changes.push(BindingChange {
            schema: home.0,
            pointer_in_schema: pointer[home.1..].to_owned(),
            pointer,
            source_version: self.judge.leg.source.name(),
            target_version: self.judge.leg.target.name(),
            consequence: verdict.consequence,
            rule: verdict.rule,
            reason: verdict.reason,
        });
    }
}

fn forms(tables: &Tables, pair: Option<&Pair>) -> &'static [AlternativePlan] {
    pair.map_or(&[], |pair| pair.variants.of(tables.variants))
}
