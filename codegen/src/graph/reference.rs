//! Resolves `$ref` inside one release, offline.

/// The file and JSON Pointer that `reference` names, from a schema in `file`.
///
/// Releases spell references three ways: relative to the file, as `/schemas/<version>/…`, and as a
/// URL that ends that way. The version must be the tree's own.
pub(super) fn resolve(version: &str, file: &str, reference: &str) -> Option<(String, String)> {
    let (path, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    let pointer = percent_decode(fragment)?;
    let file = if path.is_empty() {
        file.to_owned()
    } else if path.starts_with('/') || path.contains(':') {
        path.split_once(&format!("/schemas/{version}/"))?
            .1
            .to_owned()
    } else {
        join(file, path)?
    };
    (pointer.is_empty() || pointer.starts_with('/')).then_some((file, pointer))
}

fn join(file: &str, relative: &str) -> Option<String> {
    let mut segments: Vec<&str> = file.split('/').collect();
    segments.pop();
    for segment in relative.split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop()?),
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/"))
}

fn percent_decode(text: &str) -> Option<String> {
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8();
    decoded.ok().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(reference: &str) -> Option<String> {
        resolve("3.1.1", "media-buy/a.json", reference)
            .map(|(file, pointer)| format!("{file}#{pointer}"))
    }

    #[test]
    fn every_published_spelling_resolves() {
        for reference in [
            "../core/x.json#/properties/y",
            "/schemas/3.1.1/core/x.json#/properties/y",
            "https://example.org/schemas/3.1.1/core/x.json#/properties/%79",
        ] {
            assert_eq!(
                check(reference).as_deref(),
                Some("core/x.json#/properties/y")
            );
        }
        assert_eq!(
            check("#/$defs/b").as_deref(),
            Some("media-buy/a.json#/$defs/b")
        );
    }

    #[test]
    fn a_reference_never_leaves_its_release() {
        for reference in [
            "/schemas/3.0.0/core/x.json",
            "../../x.json",
            "https://example.org/x",
            "#anchor",
        ] {
            assert_eq!(check(reference), None, "{reference}");
        }
    }
}
