//! A short name for a long text.

/// 48 bits of FNV-1a. Changes files hold these, so the function can never change.
///
/// It tells a reviewed difference from its next revision. Trust in a release comes from its
/// signature, so this need not resist forgery, and a build script needs no dependency for it.
pub(crate) fn digest(text: &str) -> String {
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{:012x}", (hash ^ (hash >> 48)) & 0xffff_ffff_ffff)
}
