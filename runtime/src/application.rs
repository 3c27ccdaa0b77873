//! The release that an application is written against.

use crate::model::Model;
use crate::release::Release;
use crate::subject::Direction;

/// Names the release, and the generated types, that an application is written against.
///
/// The generator emits one marker for each release, such as `App3_2`, and only those implement it.
/// `adcp-agent` takes one as a type parameter, so that a client or a seller can use the types of any
/// release, from the `adcp` crate or from your own build script.
pub trait Application: Generated + Send + Sync + 'static {
    /// The response of `get_adcp_capabilities`, or `Map<Json>` if its type was not generated.
    type Capabilities: Model;

    /// A task webhook, or `Map<Json>` if its type was not generated.
    type Webhook: Model;

    /// The release, which leads to the tables that it was generated with.
    const RELEASE: Release;
}

/// Describes `M`, a tool's message that was generated together with this [`Application`].
#[diagnostic::on_unimplemented(
    message = "`{M}` is not a message that was generated together with `{Self}`",
    note = "for types from your own build script, pass its own marker to `builder_for`"
)]
pub trait Speaks<M>: Application {
    /// The tool's main response, in the message's release.
    type Response: Model;

    /// The tool's name in the manifest.
    const TOOL: &'static str;

    /// Which of the tool's messages `M` is.
    const DIRECTION: Direction;

    /// The release of `M`, which need not be the application's.
    const MESSAGE_RELEASE: Release;
}

/// Keeps [`Application`] free to grow.
pub trait Generated {}
