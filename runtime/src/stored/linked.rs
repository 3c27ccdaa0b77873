//! Finds the tables of a deserialised release.
//!
//! `Deserialize` takes no argument, and the tables live in crates that depend on this one. So each
//! set announces itself, when the program is loaded.

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer};
use serde::{Serialize, Serializer};

use crate::release::{Release, Releases};

/// One set of tables in this program.
#[allow(missing_docs, reason = "only `__register!` names the fields")]
pub struct Linked {
    pub releases: Releases,
    /// It is that of the `adcp` crate, and not of a build script.
    pub is_shipped: bool,
}

inventory::collect!(Linked);

/// Announces a set of tables.
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($releases:expr, is_shipped: $is_shipped:literal) => {
        $crate::__private::inventory::submit! {
            $crate::__private::Linked { releases: $releases, is_shipped: $is_shipped }
        }
    };
}

pub(super) fn all() -> impl Iterator<Item = &'static Linked> {
    inventory::iter::<Linked>.into_iter()
}

/// As its [name](Release::name), such as `"3.1"`.
impl Serialize for Release {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// From anything that [`Releases::get`] takes.
///
/// The release is the `adcp` crate's, if the program has that crate and it has the release.
/// Otherwise it is that of the one build script which has it. To choose the tables yourself, use
/// their [`Releases`] as a [`DeserializeSeed`].
impl<'de> Deserialize<'de> for Release {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let mut sets: Vec<_> = all().collect();
        // The linker's order must not show.
        sets.sort_by_cached_key(|set| (!set.is_shipped, set.releases.names()));
        let mut found = (sets.iter()).filter_map(|set| Some((set, set.releases.get(&name).ok()?)));
        match (found.next(), found.next(), sets.first()) {
            (Some((set, release)), Some(_), _) if !set.is_shipped => {
                Err(de::Error::custom(format!(
                    "several generated tables have {release}; use the `RELEASES` of one as a `DeserializeSeed`"
                )))
            }
            (Some((_, release)), ..) => Ok(release),
            (None, _, Some(set)) => set.releases.get(&name).map_err(de::Error::custom),
            (None, _, None) => Err(de::Error::custom("this program has no generated tables")),
        }
    }
}

/// Reads one of these releases, whatever other tables the program has.
impl<'de> DeserializeSeed<'de> for Releases {
    type Value = Release;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Release, D::Error> {
        (self.get(&String::deserialize(deserializer)?)).map_err(de::Error::custom)
    }
}
