//! One format option, with the legacy ids that it stands for.

use adcp::v3_2::ProductFormatDeclaration;
use adcp::{Json, Model, Problem, Subject, V3_2};

use super::id::LegacyId;
use crate::protocol::payload::{Lookup, Object, list};

/// What a package's list of formats needs from a declaration.
const KEPT_MEMBERS: [&str; 7] = [
    "format_option_id",
    "publisher_domain",
    "format_kind",
    "params",
    "format_shape",
    "format_schema",
    "canonical_formats_only",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Route {
    pub declaration: Object,
    pub ids: Vec<LegacyId>,
    /// It was made here from a legacy id, so the seller has never heard of it.
    pub is_projected: bool,
}

/// How a reference names an option: its publisher, if it is not the product's own, and its id.
pub(super) type OptionName<'a> = (Option<&'a str>, &'a str);

impl Route {
    /// A declaration as its seller wrote it.
    pub fn published(declaration: &Object) -> Self {
        let kept = KEPT_MEMBERS
            .into_iter()
            .filter_map(|name| Some((name, declaration.get(name)?.clone())));
        Self {
            declaration: kept.collect(),
            ids: LegacyId::all_in(declaration, "v1_format_ref"),
            is_projected: false,
        }
    }

    /// An id that a product lists with no option behind it.
    pub fn bare(id: LegacyId) -> Self {
        Self {
            declaration: Object::new(),
            ids: vec![id],
            is_projected: false,
        }
    }

    /// A declaration from a definition, whose author may know members and values that we do not.
    pub fn projected(declaration: Object, id: &LegacyId) -> Option<Self> {
        Self::checked(declaration, id, |problem| {
            matches!(problem.keyword, "additionalProperties" | "enum")
        })
    }

    /// A declaration from the application's converter, where an unknown value is a mistake.
    pub fn converted(declaration: Object, id: &LegacyId) -> Option<Self> {
        Self::checked(declaration, id, |_| false)
    }

    /// It is `None` if the declaration is not usable, so that it never spoils a whole response.
    fn checked(
        mut declaration: Object,
        id: &LegacyId,
        is_tolerated: fn(&Problem) -> bool,
    ) -> Option<Self> {
        if declaration.get("format_option_id").is_none() {
            declaration.insert("format_option_id", id.option_id());
        }
        declaration.insert("v1_format_ref", list([id.json().clone()]));
        let schema = Subject::schema("core/product-format-declaration.json");
        let json = declaration.to_json().ok()?;
        let problems = V3_2.validate(schema, &json).ok()?;
        let is_usable = problems.is_empty()
            || problems.iter().all(is_tolerated)
                && ProductFormatDeclaration::from_json(&json).is_ok();
        is_usable.then(|| Self {
            declaration,
            ids: vec![id.clone()],
            is_projected: true,
        })
    }

    pub fn name(&self) -> Option<OptionName<'_>> {
        option_name(&self.declaration)
    }

    /// A bare id has none.
    pub fn kind(&self) -> Option<&str> {
        self.declaration.text(&["format_kind"])
    }

    pub fn is_canonical_only(&self) -> bool {
        self.declaration.is_true(&["canonical_formats_only"])
    }

    /// Whether the option's id is the one that is derived from its legacy id.
    pub fn has_generated_name(&self) -> bool {
        matches!((&self.ids[..], self.name()), ([id], Some((None, name))) if id.option_id() == name)
    }

    pub fn reference(&self) -> Option<Json> {
        let (publisher, id) = self.name()?;
        let scope = publisher.map_or("product", |_| "publisher");
        let mut reference = Object::from([("scope", scope)]);
        reference.extend(publisher.map(|domain| ("publisher_domain", domain)));
        reference.insert("format_option_id", id);
        Some(reference.into())
    }

    /// Whether the option has the selector's `format_kind`, and each of its `params`.
    pub fn meets(&self, selector: &Object) -> bool {
        let mut wanted = selector.object(&["params"]).into_iter().flatten();
        self.kind().is_some()
            && self.kind() == selector.text(&["format_kind"])
            && wanted.all(|(name, value)| self.declaration.at(&["params", name]) == Some(value))
    }

    /// Roughly the bytes that it takes in memory.
    pub fn weight(&self) -> usize {
        members_weight(&self.declaration) + ids_weight(&self.ids)
    }
}

/// The option that a declaration or a reference names.
pub(super) fn option_name(object: &impl Lookup) -> Option<OptionName<'_>> {
    Some((
        object.text(&["publisher_domain"]),
        object.text(&["format_option_id"])?,
    ))
}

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

/// A value's slot in its parent, with the allocator's share.
const NODE_BYTES: usize = 96;

/// An id is also kept as text, in itself and in the index.
pub(super) fn ids_weight(ids: &[LegacyId]) -> usize {
    let one = |id: &LegacyId| weight(id.json()) + 4 * (NODE_BYTES + id.key().len());
    ids.iter().map(one).sum()
}

pub(super) fn weight(value: &Json) -> usize {
    NODE_BYTES
        + match value {
            Json::Null | Json::Bool(_) => 0,
            Json::Number(number) => number.to_string().len(),
            Json::String(text) => text.len(),
            Json::Array(items) => items.iter().map(weight).sum(),
            Json::Object(members) => members_weight(members),
        }
}

fn members_weight(members: &Object) -> usize {
    members
        .iter()
        .map(|(name, value)| name.len() + weight(value))
        .sum()
}
