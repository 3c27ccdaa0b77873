//! What the status of a task means.

use adcp::v3_2::TaskStatus;

/// A state that we do not know settles nothing.
pub(crate) fn is_interim(status: &TaskStatus) -> bool {
    use TaskStatus::{AuthRequired, InputRequired, Submitted, Unknown, Working};
    matches!(
        status,
        Submitted | Working | InputRequired | AuthRequired | Unknown
    )
}
