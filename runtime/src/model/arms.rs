//! Chooses the arm of a union. Taking the first that parses would not do: `extra` lets a small arm
//! swallow a large one's members.

use std::cmp::Reverse;

use super::Codec;
use super::fields::Constant;
use super::reader::{Misread, Outcome, Reader};
use crate::json::Kind;
use crate::validate::must_be_one_of;

/// Reading an arm again for each union above it is exponential, so only this many may.
const MAX_OPEN_RETRIES: u8 = 4;

/// An enum of arms.
pub trait Union {
    /// Becomes the arm at this index, blank, and gives its value. The arm for unknown tags is last.
    fn select(&mut self, arm: usize) -> &mut dyn Codec;
}

pub struct Arm {
    pub name: &'static str,
    /// The file and pointer of the arm's schema.
    pub schema: &'static str,
    /// An async variant that the response's own schema does not list. Any listed arm comes first.
    pub is_unlisted: bool,
    /// Several, when the arm is itself a union.
    pub tests: &'static [ArmTest],
}

/// What can be seen of an arm without descending into its members.
pub struct ArmTest {
    pub types: u8,
    /// Members that tell arms apart, with the values that this one allows.
    pub tags: &'static [(&'static str, &'static [Constant])],
    /// Other members with listed values. A value outside its list counts against the arm, but does
    /// not rule it out, since it may come from a later patch.
    pub lists: &'static [(&'static str, &'static [Constant])],
    pub required: &'static [&'static str],
    pub forbidden: &'static [&'static str],
    /// The declared members that not every arm has.
    pub own: &'static [&'static str],
    pub is_closed: bool,
}

/// Less is better, and earlier fields outweigh later ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_wrong_type: bool,
    wrong_tags: usize,
    has_wrong_members: bool,
    is_unlisted: bool,
    unlisted_values: usize,
    right_tags: Reverse<usize>,
    own_members: Reverse<usize>,
    wrong_members: usize,
    required_members: Reverse<usize>,
}

impl Rank {
    /// An arm that a tag names may have members that it forbids: an async variant's own schema
    /// allows them.
    fn fits(self) -> bool {
        let is_named = self.right_tags.0 > 0;
        !self.has_wrong_type && self.wrong_tags == 0 && (is_named || !self.has_wrong_members)
    }
}

/// Rules out arms by type and tags alone, which settles most unions without ranking their arms.
struct Sieve<'a> {
    reader: Reader<'a>,
    /// The last tag that was looked up, with its value. Most arms ask for the same one.
    last: Option<(&'static str, Option<(Kind, &'a str)>)>,
}

impl Sieve<'_> {
    fn admits(&mut self, test: &ArmTest) -> bool {
        let reader = self.reader;
        let mut is_allowed = |&(name, values): &(&'static str, &[Constant])| {
            let value = match self.last {
                Some((last, value)) if last == name => value,
                _ => {
                    let member = reader.document.member(reader.value, name);
                    let value = member.map(|member| reader.at(member).kind_and_text());
                    self.last.insert((name, value)).1
                }
            };
            value.is_none_or(|value| values.iter().any(|constant| constant.is(value)))
        };
        reader.kind().is_in(test.types) && test.tags.iter().all(&mut is_allowed)
    }
}

impl Reader<'_> {
    /// Reads the best arm, and the next best if that fails and fits.
    pub fn union(self, arms: &[Arm], has_unknown_arm: bool, union: &mut dyn Union) -> Outcome {
        let mut sieve = Sieve {
            reader: self,
            last: None,
        };
        let is_admitted = |index: &usize| arms[*index].tests.iter().any(|test| sieve.admits(test));
        let mut admitted = (0..arms.len()).filter(is_admitted);
        let (best, others) = match [admitted.next(), admitted.next()] {
            [Some(only), None] => return union.select(only).read(self),
            // An arm that the sieve refuses ranks below one that it admits, and does not fit.
            [Some(_), Some(_)] => self.candidates(arms, &mut |test| sieve.admits(test))?,
            _ if has_unknown_arm && self.has_unknown_tag(arms) => {
                return union.select(arms.len()).read(self);
            }
            _ => self.candidates(arms, &mut |_| true)?,
        };
        let reader = Self {
            open_retries: self.open_retries + u8::from(!others.is_empty()),
            ..self
        };
        let mut read = |arm| union.select(arm).read(reader);
        read(best).or_else(|error| {
            let is_read = others.into_iter().any(|(_, arm)| read(arm).is_ok());
            if is_read { Ok(()) } else { Err(error) }
        })
    }

    /// Whether a member that names every object arm by a constant has a text that names none.
    fn has_unknown_tag(self, arms: &[Arm]) -> bool {
        let tests = || {
            let tests = arms.iter().flat_map(|arm| arm.tests);
            tests.filter(|test| Kind::Object.is_in(test.types))
        };
        let is_unknown = |name: &str| {
            let tag = self.document.member(self.value, name);
            tag.is_some_and(|tag| {
                self.document.kind(tag) == Kind::String
                    && tests().all(|test| {
                        test.tags.iter().any(|(other, values)| {
                            *other == name && !self.at(tag).is_one_of(values)
                        })
                    })
            })
        };
        let mut names = tests().take(1).flat_map(|test| test.tags);
        self.kind() == Kind::Object
            && names.any(|(name, values)| matches!(values, [Constant::Text(_)]) && is_unknown(name))
    }

    fn is_one_of(self, constants: &[Constant]) -> bool {
        let value = self.kind_and_text();
        constants.iter().any(|constant| constant.is(value))
    }

    /// The best arm and the others that fit, among the tests that `is_ranked` picks.
    fn candidates(
        self,
        arms: &[Arm],
        is_ranked: &mut dyn FnMut(&ArmTest) -> bool,
    ) -> Result<(usize, Vec<(Rank, usize)>), Misread> {
        let ranked = arms.iter().enumerate().filter_map(|(index, arm)| {
            let tests = arm.tests.iter().filter(|test| is_ranked(test));
            let rank = tests.map(|test| self.rank(test, arms)).min()?;
            Some((
                Rank {
                    is_unlisted: arm.is_unlisted,
                    ..rank
                },
                index,
            ))
        });
        let (mut best, mut others) = (None, Vec::new());
        for candidate in ranked.filter(|(rank, _)| !rank.has_wrong_type) {
            let worse = best.map(|best| candidate.max(best));
            best = Some(best.map_or(candidate, |best| candidate.min(best)));
            let may_retry = self.open_retries < MAX_OPEN_RETRIES;
            others.extend(worse.filter(|(rank, _)| rank.fits() && may_retry));
        }
        let tests = || arms.iter().flat_map(|arm| arm.tests);
        let Some((rank, best)) = best else {
            return Err(self.wrong_type(tests().fold(0, |types, test| types | test.types)));
        };
        // An arm would name only its own constant, and any arm's would do.
        if rank.wrong_tags > 0 {
            for (name, _) in arms[best]
                .tests
                .iter()
                .flat_map(|test| test.tags)
                .filter(|(_, values)| values.len() == 1)
            {
                let allowed = || {
                    tests()
                        .flat_map(|test| test.tags)
                        .filter(|(other, _)| other == name)
                        .flat_map(|(_, values)| *values)
                };
                if let Some(value) = self.document.member(self.value, name)
                    && !allowed().any(|constant| constant.is(self.at(value).kind_and_text()))
                {
                    return Err(self.at(value).error(must_be_one_of(
                        allowed().map(|constant| format!("{constant:?}")).collect(),
                    )));
                }
            }
        }
        others.sort_unstable();
        Ok((best, others))
    }

    fn rank(self, test: &ArmTest, arms: &[Arm]) -> Rank {
        let mut rank = Rank {
            has_wrong_type: !self.kind().is_in(test.types),
            ..Rank::default()
        };
        if rank.has_wrong_type || self.kind() != Kind::Object {
            return rank;
        }
        let is_another_arms = |key| {
            arms.iter()
                .flat_map(|arm| arm.tests)
                .any(|other| other.own.contains(&key))
        };
        for member in self.document.children(self.value) {
            let key = self.document.key(member);
            let is_outside = |values: &[Constant]| !self.at(member).is_one_of(values);
            match test.tags.iter().find(|(name, _)| *name == key) {
                Some((_, values)) if is_outside(values) => rank.wrong_tags += 1,
                Some((_, [_])) => rank.right_tags.0 += 1,
                _ => {}
            }
            rank.unlisted_values += usize::from(
                test.lists
                    .iter()
                    .any(|(name, values)| *name == key && is_outside(values)),
            );
            let is_own = test.own.contains(&key);
            rank.own_members.0 += usize::from(is_own);
            rank.required_members.0 += usize::from(test.required.contains(&key));
            rank.wrong_members += usize::from(
                test.forbidden.contains(&key)
                    || (test.is_closed && !is_own && is_another_arms(key)),
            );
        }
        rank.wrong_members += test.required.len() - rank.required_members.0;
        Rank {
            has_wrong_members: rank.wrong_members > 0,
            ..rank
        }
    }
}
