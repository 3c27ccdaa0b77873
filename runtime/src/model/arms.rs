//! Chooses the arm of a union. Taking the first that parses would not do: `extra` lets a small arm
//! swallow a large one's members.

use std::cmp::Reverse;

use super::Codec;
use super::reader::{Constant, Misread, Reader};
use crate::json::Kind;
use crate::validate::must_be_one_of;

/// Reading an arm again for each union above it is exponential, so only this many may.
const MAX_OPEN_RETRIES: u8 = 4;

pub struct Arm {
    pub name: &'static str,
    /// The file and pointer of the arm's schema.
    pub schema: &'static str,
    /// An async variant that the response's own schema does not list. Any listed arm comes first.
    pub is_unlisted: bool,
    /// Several, when the arm is itself a union.
    pub forms: &'static [Form],
}

/// What can be seen of an arm without descending into its members.
pub struct Form {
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

impl<'a> Reader<'a> {
    /// Calls `read` with the index of the best arm, and with the next best if that fails and fits.
    pub fn union<T>(
        self,
        arms: &[Arm],
        read: fn(usize, Self) -> Result<T, Misread>,
    ) -> Result<T, Misread> {
        let (best, others) = self.candidates(arms)?;
        let reader = Self {
            open_retries: self.open_retries + u8::from(!others.is_empty()),
            ..self
        };
        read(best, reader).or_else(|error| {
            others
                .into_iter()
                .find_map(|arm| read(arm, reader).ok())
                .ok_or(error)
        })
    }

    pub fn arm<A: Codec, T>(self, variant: fn(A) -> T) -> Result<T, Misread> {
        A::read(self).map(variant)
    }

    /// Whether a member that names every object arm by a constant has a text that names none.
    pub fn has_unknown_tag(self, arms: &[Arm]) -> bool {
        let forms = || {
            let forms = arms.iter().flat_map(|arm| arm.forms);
            forms.filter(|form| Kind::Object.is_in(form.types))
        };
        let is_unknown = |name: &str| {
            let tag = self.document.member(self.value, name);
            tag.is_some_and(|tag| {
                self.document.kind(tag) == Kind::String
                    && forms().all(|form| {
                        form.tags.iter().any(|(other, values)| {
                            *other == name
                                && !values.iter().any(|it| it.matches(self.document, tag))
                        })
                    })
            })
        };
        let mut names = forms().take(1).flat_map(|form| form.tags);
        self.kind() == Kind::Object
            && names.any(|(name, values)| matches!(values, [Constant::Text(_)]) && is_unknown(name))
    }

    /// For the case that a `match` on an arm's index must have.
    pub fn no_such_arm(self) -> Misread {
        self.error("matches no arm".to_owned())
    }

    fn candidates(self, arms: &[Arm]) -> Result<(usize, Vec<usize>), Misread> {
        let ranked = arms.iter().enumerate().filter_map(|(index, arm)| {
            let rank = arm.forms.iter().map(|form| self.rank(form, arms)).min()?;
            Some((
                Rank {
                    is_unlisted: arm.is_unlisted,
                    ..rank
                },
                index,
            ))
        });
        let mut ranked: Vec<_> = ranked.filter(|(rank, _)| !rank.has_wrong_type).collect();
        ranked.sort_unstable();
        let forms = || arms.iter().flat_map(|arm| arm.forms);
        let Some(&(rank, best)) = ranked.first() else {
            return Err(self.wrong_type(forms().fold(0, |types, form| types | form.types)));
        };
        // An arm would name only its own constant, and any arm's would do.
        if rank.wrong_tags > 0 {
            for (name, _) in arms[best]
                .forms
                .iter()
                .flat_map(|form| form.tags)
                .filter(|(_, values)| values.len() == 1)
            {
                let allowed = || {
                    forms()
                        .flat_map(|form| form.tags)
                        .filter(|(other, _)| other == name)
                        .flat_map(|(_, values)| *values)
                };
                if let Some(value) = self.document.member(self.value, name)
                    && !allowed().any(|constant| constant.matches(self.document, value))
                {
                    return Err(Self { value, ..self }.error(must_be_one_of(
                        allowed().map(|constant| format!("{constant:?}")).collect(),
                    )));
                }
            }
        }
        let others = ranked[1..]
            .iter()
            .filter(|(rank, _)| rank.fits() && self.open_retries < MAX_OPEN_RETRIES);
        Ok((best, others.map(|(_, index)| *index).collect()))
    }

    fn rank(self, form: &Form, arms: &[Arm]) -> Rank {
        let mut rank = Rank {
            has_wrong_type: !self.kind().is_in(form.types),
            ..Rank::default()
        };
        if rank.has_wrong_type || self.kind() != Kind::Object {
            return rank;
        }
        let is_another_arms = |key| {
            arms.iter()
                .flat_map(|arm| arm.forms)
                .any(|other| other.own.contains(&key))
        };
        for member in self.document.children(self.value) {
            let key = self.document.key(member);
            let is_outside = |values: &[Constant]| {
                !values
                    .iter()
                    .any(|value| value.matches(self.document, member))
            };
            match form.tags.iter().find(|(name, _)| *name == key) {
                Some((_, values)) if is_outside(values) => rank.wrong_tags += 1,
                Some((_, [_])) => rank.right_tags.0 += 1,
                _ => {}
            }
            rank.unlisted_values += usize::from(
                form.lists
                    .iter()
                    .any(|(name, values)| *name == key && is_outside(values)),
            );
            let is_own = form.own.contains(&key);
            rank.own_members.0 += usize::from(is_own);
            rank.required_members.0 += usize::from(form.required.contains(&key));
            rank.wrong_members += usize::from(
                form.forbidden.contains(&key)
                    || (form.is_closed && !is_own && is_another_arms(key)),
            );
        }
        rank.wrong_members += form.required.len() - rank.required_members.0;
        Rank {
            has_wrong_members: rank.wrong_members > 0,
            ..rank
        }
    }
}
