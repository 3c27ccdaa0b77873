use std::fmt;

/// An exact protocol version, such as `3.1.27` or `3.2.0-beta.0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    pub major: u16,
    pub minor: u16,
    pub patch: u32,
    pub prerelease: Option<String>,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (numbers, prerelease) = match text.split_once('-') {
            Some((numbers, prerelease)) => (numbers, Some(prerelease)),
            None => (text, None),
        };
        // The prerelease becomes part of a folder name and of a Rust identifier.
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphanumeric());
        if !prerelease.is_none_or(|tag| tag.split(['.', '-']).all(is_word)) {
            return None;
        }
        let [major, minor, patch] = numbers.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            major: major.parse().ok()?,
            minor: minor.parse().ok()?,
            patch: patch.parse().ok()?,
            prerelease: prerelease.map(str::to_owned),
        })
    }

    /// The name on the wire, which has no patch: `3.1`, `3.2-beta.0`.
    pub fn release(&self) -> String {
        format!("{}.{}{}", self.major, self.minor, self.suffix())
    }

    /// The release's name as the end of a Rust constant's: `3_1`, `3_2_BETA_0`.
    pub fn identifier(&self) -> String {
        self.release().replace(['.', '-'], "_").to_uppercase()
    }

    /// The name of the release's module and Cargo feature: `v3_1`, `v3_2_beta_0`.
    pub fn module(&self) -> String {
        format!("v{}", self.identifier().to_lowercase())
    }

    /// Whether a hop leads from `older` to this version. Nothing is inferred for a prerelease.
    pub fn follows(&self, older: &Self) -> bool {
        self.prerelease.is_none()
            && older.prerelease.is_none()
            && self.major == older.major
            && older.minor.checked_add(1) == Some(self.minor)
    }

    fn suffix(&self) -> String {
        self.prerelease
            .as_ref()
            .map(|tag| format!("-{tag}"))
            .unwrap_or_default()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{}.{}{}",
            self.major,
            self.minor,
            self.patch,
            self.suffix()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_name_keeps_the_prerelease_and_drops_the_patch() {
        assert_eq!(Version::parse("3.1.27").unwrap().release(), "3.1");
        assert_eq!(
            Version::parse("3.2.0-beta.0").unwrap().release(),
            "3.2-beta.0"
        );
    }

    #[test]
    fn text_that_could_leave_a_folder_is_no_version() {
        for text in [
            "3.1",
            "3.1.0-../x",
            "3.1.0-",
            "3.1.0-a..b",
            "../3.1.0",
            "3.1.0.1",
        ] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }

    #[test]
    fn only_adjacent_stable_minors_form_a_hop() {
        let follows = |newer, older| {
            Version::parse(newer)
                .unwrap()
                .follows(&Version::parse(older).unwrap())
        };
        assert!(follows("3.10.0", "3.9.4"));
        assert!(!follows("3.2.0", "3.0.0"));
        assert!(!follows("4.1.0", "3.0.0"));
        assert!(!follows("3.2.0-rc.1", "3.1.0"));
    }
}
