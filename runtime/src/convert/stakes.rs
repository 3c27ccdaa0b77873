//! What a message does, which decides what a loss from it can cost.

use crate::release::Leg;
use crate::report::LossClass;
use crate::subject::{Direction, Topic};
use crate::tables::{Cost, Name, Stake, Tables};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stakes {
    Response,
    Read(Name),
    /// A mutating request, or a check of one.
    Mutation(Name),
    /// Whatever an update loses is a change that was asked for and will not happen.
    Update(Name),
}

impl Stakes {
    /// A tool is mutating if any manifest on the way says so.
    pub fn of(topic: Topic, legs: impl Iterator<Item = Leg>) -> Self {
        let Topic::Message(tool, Direction::Request) = topic else {
            return Self::Response;
        };
        let mut releases = legs.flat_map(|leg| [leg.source, leg.target]);
        let binding = releases.find(|release| {
            (release.tool_row(tool)).is_some_and(|row| row.is_mutating || row.is_check)
        });
        match binding {
            Some(release) if release.tables.text(tool).starts_with("update_") => Self::Update(tool),
            Some(_) => Self::Mutation(tool),
            None => Self::Read(tool),
        }
    }

    /// The verdict that applies to a request, and the class that it comes to.
    #[inline]
    pub fn judge<'c>(self, tables: &Tables, cost: &'c Cost) -> Option<(&'c Stake, LossClass)> {
        let (tool, stake) = match self {
            Self::Response => return None,
            Self::Read(tool) => (tool, &cost.read),
            Self::Mutation(tool) | Self::Update(tool) => (tool, &cost.mutation),
        };
        let is_unmade_change = matches!(self, Self::Update(_))
            && stake.class == LossClass::Advisory
            && !stake.is_envelope;
        let binds = is_unmade_change || stake.binding_in.of(tables.numbers).contains(&tool);
        Some((
            stake,
            if binds {
                LossClass::Binding
            } else {
                stake.class
            },
        ))
    }

    /// The class of a loss that no verdict covers.
    pub fn unreviewed(self) -> LossClass {
        match self {
            Self::Response | Self::Read(_) => LossClass::Advisory,
            Self::Mutation(_) | Self::Update(_) => LossClass::Binding,
        }
    }
}
