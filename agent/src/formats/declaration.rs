//! Builds the declaration of a legacy id, and decides whether it can be used.

use adcp::v3_2::ProductFormatDeclaration;
use adcp::{Json, Problem, Subject, V3_2};
use adcp_runtime::__private::formats::{LegacyId, Route};

use super::id::generated_name;
use super::tape_of;
use crate::protocol::tree::{Object, list};

/// A declaration of `kind`, narrowed by the id's own parameters. It is `None` if they disagree.
pub(super) fn declare(kind: &str, mut params: Object, id: &LegacyId) -> Option<Object> {
    let ratios = id.parameter("pixel_ratio").map(|ratio| list([ratio]));
    let stated = [
        ("width", id.parameter("width")),
        ("height", id.parameter("height")),
        ("duration_ms_exact", id.parameter("duration_ms")),
        ("pixel_ratios", ratios),
    ];
    for (name, value) in stated {
        let Some(value) = value else { continue };
        if params
            .insert(name, value.clone())
            .is_some_and(|other| other != value)
        {
            return None;
        }
    }
    Some(Object::from([
        ("format_kind", Json::from(kind)),
        ("params", params.into()),
    ]))
}

/// The route of a declaration from a definition, whose author may know members and values that we
/// do not.
pub(super) fn defined(declaration: Object, id: &LegacyId) -> Option<Route> {
    checked(declaration, id, |problem| {
        matches!(problem.keyword, "additionalProperties" | "enum")
    })
}

/// The route of a declaration from the application's converter, where an unknown value is a mistake.
pub(super) fn converted(declaration: Object, id: &LegacyId) -> Option<Route> {
    checked(declaration, id, |_| false)
}

/// It is `None` if the declaration is not usable, so that it never spoils a whole response.
fn checked(
    declaration: Object,
    id: &LegacyId,
    is_tolerated: fn(&Problem) -> bool,
) -> Option<Route> {
    let route = Route::projected(declaration, id, generated_name);
    let schema = Subject::schema("core/product-format-declaration.json");
    let mut declaration = tape_of(&route.declaration).ok()?;
    let problems = declaration.validate(V3_2, schema).ok()?;
    let is_usable = problems.is_empty()
        || problems.iter().all(is_tolerated)
            && (declaration.root().read::<ProductFormatDeclaration>()).is_ok();
    is_usable.then_some(route)
}
