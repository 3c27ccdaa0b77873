//! The differences between two releases, as plain data for the gate and the change report.

use std::collections::BTreeSet;

use super::Rewording;

pub(crate) struct Comparison {
    /// Sorted by address. Each is here once, however many messages reach it.
    pub differences: Vec<Difference>,
    /// Sorted by key.
    pub rewordings: Vec<Rewording>,
    /// For each compared place, the places directly below it.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(super) below: Vec<Vec<usize>>,
    /// The place at the root of each tool message.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(super) messages: Vec<(String, usize)>,
}

/// It always reads from the older release to the newer.
pub(crate) struct Difference {
    pub address: String,
    pub kind: Kind,
    pub impact: Impact,
    /// All the substance of the difference, in words that depend on no other schema.
    pub detail: String,
    /// The tool, for a difference in the manifest.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub tool: Option<String>,
    /// The compared places that show it.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(super) places: BTreeSet<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Impact {
    Breaking,
    /// Breaking, but a rule of the hop undoes it in both directions.
    Converted,
    Additive,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    ToolRemoved,
    ToolChanged,
    SchemaRemoved,
    MemberRemoved,
    MemberRenamed,
    BecameRequired,
    TypeChanged,
    ValuesRemoved,
    Narrowed,
    ArmRemoved,
    UnionChanged,
    ConditionChanged,
    ToolAdded,
    MessageAdded,
    SchemaAdded,
    MemberAdded,
    BecameOptional,
    TypeWidened,
    ValuesAdded,
    Widened,
    ArmAdded,
}

impl Kind {
    /// Changes files and JSON reports hold these names.
    pub fn name(self) -> &'static str {
        match self {
            Self::ToolRemoved => "tool_removed",
            Self::ToolChanged => "tool_changed",
            Self::SchemaRemoved => "schema_removed",
            Self::MemberRemoved => "member_removed",
            Self::MemberRenamed => "member_renamed",
            Self::BecameRequired => "became_required",
            Self::TypeChanged => "type_changed",
            Self::ValuesRemoved => "values_removed",
            Self::Narrowed => "narrowed",
            Self::ArmRemoved => "arm_removed",
            Self::UnionChanged => "union_changed",
            Self::ConditionChanged => "condition_changed",
            Self::ToolAdded => "tool_added",
            Self::MessageAdded => "message_added",
            Self::SchemaAdded => "schema_added",
            Self::MemberAdded => "member_added",
            Self::BecameOptional => "became_optional",
            Self::TypeWidened => "type_widened",
            Self::ValuesAdded => "values_added",
            Self::Widened => "widened",
            Self::ArmAdded => "arm_added",
        }
    }

    pub(super) fn impact(self) -> Impact {
        match self {
            Self::ToolRemoved
            | Self::ToolChanged
            | Self::SchemaRemoved
            | Self::MemberRemoved
            | Self::BecameRequired
            | Self::TypeChanged
            | Self::ValuesRemoved
            | Self::Narrowed
            | Self::ArmRemoved
            | Self::UnionChanged
            | Self::ConditionChanged => Impact::Breaking,
            Self::MemberRenamed => Impact::Converted,
            Self::ToolAdded
            | Self::MessageAdded
            | Self::SchemaAdded
            | Self::MemberAdded
            | Self::BecameOptional
            | Self::TypeWidened
            | Self::ValuesAdded
            | Self::Widened
            | Self::ArmAdded => Impact::Additive,
        }
    }
}

#[cfg(feature = "cli")]
impl Comparison {
    /// For each difference, the tools of both releases whose messages reach it.
    pub fn tools(&self) -> Vec<BTreeSet<&str>> {
        let mut reaching = vec![BTreeSet::new(); self.below.len()];
        for (tool, root) in &self.messages {
            let mut pending = vec![*root];
            while let Some(place) = pending.pop() {
                if reaching[place].insert(tool.as_str()) {
                    pending.extend(&self.below[place]);
                }
            }
        }
        let tools = self.differences.iter().map(|difference| {
            let places = difference.places.iter();
            let reached = places.flat_map(|place| reaching[*place].iter().copied());
            reached.chain(difference.tool.as_deref()).collect()
        });
        tools.collect()
    }
}
