//! How far a release can be trusted, and how far the user wants it to be.

use crate::base::printable;

/// By default a tarball needs a checksum or a signature, and a folder needs nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Policy {
    pub allow_unverified: bool,
    /// This overrules `allow_unverified`.
    pub require_signature: bool,
}

#[cfg_attr(not(feature = "verify"), expect(dead_code))]
pub(crate) enum Trust {
    /// The protocol's release workflow, whose URI is `signer`, signed these bytes.
    Signed { signer: String },
    /// The bytes are those that a file beside them describes.
    Checksum,
    /// A folder, or a tarball without sidecars.
    Unverified,
}

impl Trust {
    /// Lines that tell the user what was proved and what was not.
    pub fn explanation(&self) -> Vec<String> {
        match self {
            Self::Signed { signer } => vec![
                format!("signed by {}", printable(signer)),
                "log inclusion and the time of signing cannot be proved offline; \
                 `cosign verify-blob` checks them online"
                    .to_owned(),
            ],
            Self::Checksum => vec![
                "checksum-only trust: there is no signature, so nothing proves who published it"
                    .to_owned(),
            ],
            Self::Unverified => {
                vec!["unverified: there is neither a checksum nor a signature".to_owned()]
            }
        }
    }
}
