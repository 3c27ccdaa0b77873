use std::fmt;

use serde_json::Value;

/// A set of JSON types, with the bits that the runtime gives them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Types(pub u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const SCALAR: Self = Self(31);
    pub const CONTAINER: Self = Self(32 | 64);
    pub const ANY: Self = Self(127);

    /// `number` comes before `integer`, which it includes.
    pub const NAMED: [(&str, Self); 7] = [
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("null", Self::NULL),
    ];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

/// Such as `string | null`. Changes files hold this spelling.
impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut left = *self;
        let mut names = Vec::new();
        for (name, named) in Self::NAMED {
            if left.and(named) == named {
                names.push(name);
                left = left.without(named);
            }
        }
        match names[..] {
            _ if *self == Self::ANY => f.write_str("any"),
            [] => f.write_str("nothing"),
            _ => f.write_str(&names.join(" | ")),
        }
    }
}
