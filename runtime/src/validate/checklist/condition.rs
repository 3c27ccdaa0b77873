//! What a checklist asks of an object as a whole, once it knows which members are present.

use super::{ALWAYS, Present};
use crate::json::{Cursor, Kind};
use crate::tables::{Check, Name, NodeId, Tables};
use crate::validate::{Validator, Verdict};

pub(super) struct Condition {
    /// An object that has none of these members meets it.
    triggers: Present,
    test: Test,
}

pub(super) enum Test {
    HasAll(Present),
    HasAny(Present),
    LacksAll(Present),
    LacksAny(Present),
    /// The member is present and valid.
    HasValid(Present, Name, NodeId),
    /// The member is present, and is the string with the second name.
    HasText(Present, Name, Name),
    /// The member, which has this bit, is absent or valid.
    Member(Present, Name, NodeId),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
    ExactlyOne(Vec<Test>),
    /// `if`, `then` and `else`.
    If(Box<[Test; 3]>),
    /// Left to the node's own checklist.
    Node(NodeId),
    /// Judged on its own.
    Check(&'static Check),
}

/// Two sets of members. An object with none of the first passes, and with none of the second, fails.
#[derive(Clone, Copy)]
struct Shortcut {
    triggers: Present,
    needs_one_of: Present,
}

impl Condition {
    /// `None` if every object passes.
    pub fn of(test: Test) -> Option<Self> {
        let triggers = test.shortcut().triggers;
        (triggers != 0).then_some(Self { triggers, test })
    }
}

impl Test {
    pub const PASSES: Self = Self::HasAll(0);
    pub const FAILS: Self = Self::HasAny(0);

    /// The members that must be present are asked for together, and first.
    pub fn all(tables: &Tables, tests: Vec<Self>) -> Self {
        let (mut members, mut rest) = (0, Vec::new());
        for test in tests {
            match test {
                Self::HasAll(more) => members |= more,
                Self::All(more) => rest.extend(more),
                test => rest.push(test),
            }
        }
        if let [Self::Member(bit, name, node)] = rest[..]
            && bit == members
        {
            return match only_text(tables, node) {
                Some(text) => Self::HasText(bit, name, text),
                None => Self::HasValid(bit, name, node),
            };
        }
        if members != 0 || rest.is_empty() {
            rest.insert(0, Self::HasAll(members));
        }
        Self::only_or(rest, Self::All)
    }

    /// Likewise, for the members of which one is enough.
    pub fn any(tests: Vec<Self>) -> Self {
        let (mut members, mut rest) = (0, Vec::new());
        for test in tests {
            match test {
                Self::HasAll(one) if one.is_power_of_two() => members |= one,
                Self::HasAny(more) => members |= more,
                test => rest.push(test),
            }
        }
        if members != 0 || rest.is_empty() {
            rest.insert(0, Self::HasAny(members));
        }
        Self::only_or(rest, Self::Any)
    }

    pub fn negated(self) -> Self {
        match self {
            Self::HasAll(members) => Self::LacksAny(members),
            Self::HasAny(members) => Self::LacksAll(members),
            test => Self::Not(Box::new(test)),
        }
    }

    fn only_or(tests: Vec<Self>, several: fn(Vec<Self>) -> Self) -> Self {
        <[Self; 1]>::try_from(tests).map_or_else(several, |[only]| only)
    }

    fn shortcut(&self) -> Shortcut {
        let fold = |tests: &[Self], start, join: fn(Shortcut, Shortcut) -> Shortcut| {
            tests.iter().map(Self::shortcut).fold(start, join)
        };
        match self {
            Self::HasAll(0) => Shortcut::PASSES,
            Self::LacksAny(0) => Shortcut::FAILS,
            Self::HasAll(bits)
            | Self::HasAny(bits)
            | Self::HasValid(bits, ..)
            | Self::HasText(bits, ..) => Shortcut::needing(*bits),
            Self::LacksAll(bits) | Self::LacksAny(bits) | Self::Member(bits, ..) => {
                Shortcut::needing(*bits).negated()
            }
            Self::Not(test) => test.shortcut().negated(),
            Self::All(tests) => fold(tests, Shortcut::PASSES, Shortcut::and),
            Self::Any(tests) => fold(tests, Shortcut::FAILS, Shortcut::or),
            Self::ExactlyOne(tests) => {
                Shortcut::needing(fold(tests, Shortcut::FAILS, Shortcut::or).needs_one_of)
            }
            Self::If(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(Self::shortcut);
                test.negated().or(then).and(test.or(otherwise))
            }
            Self::Node(_) | Self::Check(_) => Shortcut::needing(ALWAYS),
        }
    }
}

/// The name of the one value that a node accepts, if that is a string.
fn only_text(tables: &Tables, node: NodeId) -> Option<Name> {
    let (types, [Check::Values(texts, literals)]) = tables.node(node) else {
        return None;
    };
    let [text] = texts.of(tables.numbers) else {
        return None;
    };
    (Kind::String.is_in(types) && literals.is_empty()).then_some(*text)
}

impl Shortcut {
    const FAILS: Self = Self::needing(0);
    const PASSES: Self = Self::FAILS.negated();

    const fn needing(needs_one_of: Present) -> Self {
        Self {
            triggers: ALWAYS,
            needs_one_of,
        }
    }

    const fn negated(self) -> Self {
        Self {
            triggers: self.needs_one_of,
            needs_one_of: self.triggers,
        }
    }

    fn and(self, other: Self) -> Self {
        // Both sets are true, and the one that fewer objects touch decides more often.
        let breadth = |members: &Present| (members & ALWAYS, members.count_ones());
        Self {
            triggers: self.triggers | other.triggers,
            needs_one_of: std::cmp::min_by_key(self.needs_one_of, other.needs_one_of, breadth),
        }
    }

    fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }
}

impl Validator<'_> {
    #[inline(always)]
    pub(super) fn meets(
        &self,
        condition: &Condition,
        object: Cursor,
        present: Present,
        verdict: Verdict,
    ) -> bool {
        present & condition.triggers == 0 || self.test(&condition.test, object, present, verdict)
    }

    #[inline(always)]
    fn test(&self, test: &Test, object: Cursor, present: Present, verdict: Verdict) -> bool {
        match *test {
            Test::HasAll(members) => present & members == members,
            Test::HasAny(members) => present & members != 0,
            Test::LacksAll(members) => present & members == 0,
            Test::LacksAny(members) => present & members != members,
            Test::HasValid(bit, name, node) => {
                present & bit != 0 && self.has_valid(object, name, node, verdict)
            }
            Test::Member(bit, name, node) => {
                present & bit == 0 || self.has_valid(object, name, node, verdict)
            }
            Test::HasText(bit, name, text) => {
                present & bit != 0 && self.has_text(object, name, text)
            }
            _ => self.test_further(test, object, present, verdict),
        }
    }

    #[inline(never)]
    fn has_text(&self, object: Cursor, name: Name, text: Name) -> bool {
        let member = self.document.find(object, name);
        member.is_some_and(|member| self.document.text_name(member) == text)
    }

    /// The member is known to be present, unless the bits ran out before it got one.
    #[inline(never)]
    fn has_valid(&self, object: Cursor, name: Name, node: NodeId, verdict: Verdict) -> bool {
        match self.document.find(object, name) {
            Some(member) => self.accepts(node, member, verdict),
            None => true,
        }
    }

    fn test_further(
        &self,
        test: &Test,
        object: Cursor,
        present: Present,
        verdict: Verdict,
    ) -> bool {
        let passes = |test| self.test(test, object, present, verdict);
        let holds = |test| self.test(test, object, present, Verdict::Discard);
        match test {
            Test::Not(test) => !holds(test),
            Test::All(tests) => tests.iter().all(passes),
            Test::Any(tests) => tests.iter().any(passes),
            Test::ExactlyOne(tests) => tests.iter().filter(|it| passes(it)).take(2).count() == 1,
            Test::If(parts) => {
                let applies = self.test(&parts[0], object, present, Verdict::Discard);
                let branch = &parts[if applies { 1 } else { 2 }];
                matches!(branch, Test::HasAll(0)) || holds(branch)
            }
            Test::Node(node) => self.accepts_apart(*node, object, verdict),
            Test::Check(Check::Union(union)) => self.accepts_one_arm(union, object, verdict),
            Test::Check(check) => self.passes(check, object, verdict),
            _ => passes(test),
        }
    }
}
