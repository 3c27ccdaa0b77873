//! What the two sides of A2A agree on.

/// The AdCP profile of A2A, by which a call carries `input` in place of `parameters`.
pub(crate) const PROFILE: &str = "https://adcontextprotocol.org/extensions/adcp/v3";

pub(crate) const VERSION_HEADER: &str = "a2a-version";

/// The two spellings of A2A's JSON-RPC binding, older first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum A2aVersion {
    V0_3,
    V1_0,
}

impl A2aVersion {
    /// A patch makes no difference.
    pub fn from_version(version: &str) -> Option<Self> {
        let mut numbers = version.trim().split('.');
        match (numbers.next()?, numbers.next()?) {
            ("1", "0") => Some(Self::V1_0),
            ("0", "3") => Some(Self::V0_3),
            _ => None,
        }
    }

    pub fn extensions_header(self) -> &'static str {
        match self {
            Self::V1_0 => "a2a-extensions",
            Self::V0_3 => "x-a2a-extensions",
        }
    }

    /// The text that tags an object, with its comma. 1.0 has no tags.
    pub fn kind(self, name: &str) -> String {
        match self {
            Self::V1_0 => String::new(),
            Self::V0_3 => format!(r#""kind":"{name}","#),
        }
    }

    pub fn role(self, name: &str) -> String {
        self.constant("ROLE", name)
    }

    #[cfg(feature = "server")]
    pub fn state(self, name: &str) -> String {
        self.constant("TASK_STATE", name)
    }

    fn constant(self, prefix: &str, name: &str) -> String {
        match self {
            Self::V1_0 => format!("{prefix}_{}", name.to_ascii_uppercase().replace('-', "_")),
            Self::V0_3 => name.to_owned(),
        }
    }
}
