//! The text that is signed (RFC 9421, section 2.5).

use super::message::Message;
use super::target::Target;

/// What every signature covers.
pub(super) const ALWAYS_COVERED: [&str; 3] = ["@method", "@target-uri", "@authority"];

/// The derived components that a signer may add.
const ALSO_DERIVED: [&str; 4] = ["@scheme", "@request-target", "@path", "@query"];

pub(super) fn is_supported(component: &str) -> bool {
    !component.starts_with('@')
        || ALWAYS_COVERED.contains(&component)
        || ALSO_DERIVED.contains(&component)
}

/// Nothing, if a covered header is missing.
pub(super) fn signature_base<'a>(
    message: Message,
    target: &Target,
    components: impl IntoIterator<Item = &'a str>,
    parameters: &str,
) -> Option<String> {
    let mut base = String::new();
    for name in components {
        let value = match name {
            "@method" => message.method.as_str().to_ascii_uppercase(),
            "@target-uri" => target.uri(),
            "@authority" => target.authority().to_owned(),
            "@scheme" => target.scheme.to_owned(),
            "@request-target" => format!("{}{}", target.path, target.query),
            "@path" => target.path.clone(),
            "@query" if target.query.is_empty() => "?".to_owned(),
            "@query" => target.query.clone(),
            _ => message.field(name)?,
        };
        base.extend(["\"", name, "\": ", &value, "\n"]);
    }
    base.extend([r#""@signature-params": "#, parameters]);
    Some(base)
}
