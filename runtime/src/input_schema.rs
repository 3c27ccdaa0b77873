//! Writes a request's constraints back out as one JSON Schema 2020-12 document.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::release::{Release, Tool};
use crate::subject::Direction;
use crate::tables::{ANY, Bound, Check, Format, Name, NodeId, Span, Tables};
use crate::trimmed;

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

/// The bits of each JSON type. `number` comes before `integer`, which it includes.
const TYPES: [(&str, u8); 7] = [
    ("object", 64),
    ("array", 32),
    ("string", 16),
    ("number", 12),
    ("integer", 4),
    ("boolean", 2),
    ("null", 1),
];
const EVERY_TYPE: u8 = 127;

/// A reference is about this long, so a shorter schema is repeated instead.
const MAX_REPEATED_BYTES: usize = 72;

type Keywords = Map<String, Value>;

impl Tool {
    /// The schema of the request in JSON Schema 2020-12, as MCP's `tools/list` wants it.
    ///
    /// It has no annotations, and refers only to its own `$defs`. With formats asserted, it accepts
    /// exactly the objects that the release's draft-07 schema does. For a tool that a build script
    /// trimmed from the tables, it accepts nothing.
    pub fn input_schema(self) -> Map<String, Value> {
        let (release, tables) = (self.release, self.release.tables);
        let path = self.schema_path(Direction::Request).unwrap_or_default();
        let Some(root) = release.schema(tables.name(path)) else {
            let absence = trimmed::absence("tool", self.name());
            let keywords = [
                ("$schema", DIALECT.into()),
                ("$comment", absence.reason().into()),
                ("type", "object".into()),
                ("not", json!({})),
            ];
            return Keywords::from_iter(keywords.map(|(key, value)| (key.to_owned(), value)));
        };

        let mut writer = Writer::new(release, root);
        let mut schema = writer.keywords(root);
        writer.surface_members(root, &mut schema);
        schema.insert("$schema".to_owned(), DIALECT.into());
        schema.insert("type".to_owned(), "object".into());
        if !writer.definitions.is_empty() {
            schema.insert("$defs".to_owned(), writer.definitions.into());
        }
        schema
    }
}

struct Writer {
    tables: &'static Tables,
    /// The file that a node is the root of, which names its definition.
    paths: BTreeMap<NodeId, &'static str>,
    uses: BTreeMap<NodeId, usize>,
    recursive: BTreeSet<NodeId>,
    /// What stands for a shared node: a reference, or a short schema.
    shared: BTreeMap<NodeId, Value>,
    definitions: Keywords,
}

impl Writer {
    fn new(release: Release, root: NodeId) -> Self {
        let tables = release.tables;
        let files = release.row().schemas.of(tables.keyed_nodes);
        let mut writer = Self {
            tables,
            paths: (files.iter().map(|(path, node)| (*node, tables.text(*path)))).collect(),
            uses: BTreeMap::new(),
            recursive: BTreeSet::new(),
            shared: BTreeMap::new(),
            definitions: Keywords::new(),
        };
        writer.count_uses(root);
        writer
    }

    fn count_uses(&mut self, node: NodeId) {
        let uses = self.uses.entry(node).or_default();
        *uses += 1;
        if *uses > 1 {
            return;
        }
        for check in self.tables.node(node).1 {
            if let Check::Recur(target) = check {
                self.recursive.insert(*target);
            }
            for child in self.children(*check) {
                self.count_uses(child);
            }
        }
    }

    fn children(&self, check: Check) -> Vec<NodeId> {
        let keyed = |span: Span| span.of(self.tables.keyed_nodes).iter().map(|row| row.1);
        match check {
            Check::Items(node)
            | Check::Contains(node)
            | Check::PropertyNames(node)
            | Check::Dependency(_, node)
            | Check::All(node)
            | Check::Recur(node)
            | Check::Not(node) => vec![node],
            Check::Properties(named, patterned, other) => {
                let listed = keyed(named.0).chain(keyed(patterned));
                listed.chain([other]).collect()
            }
            Check::If(test, then, otherwise) => vec![test, then, otherwise],
            Check::Union(union) => union.arms.of(self.tables.numbers).to_vec(),
            _ => Vec::new(),
        }
    }

    fn schema(&mut self, node: NodeId) -> Value {
        match self.tables.node(node) {
            (0, _) => return false.into(),
            (EVERY_TYPE, [Check::Recur(target)]) => return self.schema(*target),
            _ => {}
        }
        if let Some(known) = self.shared.get(&node) {
            return known.clone();
        }
        if self.uses.get(&node).is_none_or(|uses| *uses == 1) {
            return self.keywords(node).into();
        }
        let name = self.definition_name(node);
        let reference = json!({"$ref": format!("#/$defs/{name}")});
        self.shared.insert(node, reference.clone());
        self.definitions.insert(name.clone(), Value::Null);
        let schema = Value::from(self.keywords(node));
        if self.recursive.contains(&node) || schema.to_string().len() > MAX_REPEATED_BYTES {
            self.definitions.insert(name, schema);
            return reference;
        }
        self.definitions.remove(&name);
        self.shared.insert(node, schema.clone());
        schema
    }

    fn definition_name(&self, node: NodeId) -> String {
        let file = self.paths.get(&node).and_then(|path| {
            let stem = path.rsplit('/').next()?.strip_suffix(".json")?;
            Some(stem.replace(|character: char| !character.is_ascii_alphanumeric(), "_"))
        });
        match file {
            Some(name) if !self.definitions.contains_key(&name) => name,
            // No file's name has a hyphen by now, and no two nodes get here with the same count.
            _ => format!("shared-{}", self.shared.len()),
        }
    }

    fn keywords(&mut self, node: NodeId) -> Keywords {
        let (types, checks) = self.tables.node(node);
        let mut schema = Keywords::new();
        if types != EVERY_TYPE {
            schema.insert("type".to_owned(), type_names(types));
        }
        let (mut conjuncts, mut dependencies) = (Vec::new(), Keywords::new());
        for check in checks {
            match *check {
                Check::All(inner) | Check::Recur(inner) => conjuncts.push(self.schema(inner)),
                Check::Dependency(name, inner) => {
                    dependencies.insert(self.tables.text(name).to_owned(), self.schema(inner));
                }
                check => {
                    let keywords = self.assertion(check);
                    if keywords.keys().any(|keyword| schema.contains_key(keyword)) {
                        conjuncts.push(keywords.into());
                    } else {
                        schema.extend(keywords);
                    }
                }
            }
        }
        if !conjuncts.is_empty() {
            schema.insert("allOf".to_owned(), conjuncts.into());
        }
        if !dependencies.is_empty() {
            schema.insert("dependentSchemas".to_owned(), dependencies.into());
        }
        schema
    }

    /// The keywords that belong together in one schema object.
    fn assertion(&mut self, check: Check) -> Keywords {
        let tables = self.tables;
        let texts = |span: Span| {
            span.of(tables.numbers)
                .iter()
                .map(|name| tables.text(*name))
        };
        let literal = |text| serde_json::from_str(text).unwrap_or(Value::Null);
        let (keyword, value) = match check {
            Check::Values(strings, others) => {
                let strings: BTreeSet<_> = texts(strings.0).collect();
                let strings = strings.into_iter().map(Value::from);
                let mut values: Vec<_> = strings.chain(texts(others).map(literal)).collect();
                match values.len() {
                    0 => ("not", json!({})),
                    1 => ("const", values.remove(0)),
                    _ => ("enum", values.into()),
                }
            }
            Check::Bound(bound, number) => (bound_keyword(bound), literal(tables.text(number))),
            Check::MultipleOf(number) => ("multipleOf", literal(tables.text(number))),
            Check::MinLength(count) => ("minLength", count.into()),
            Check::MaxLength(count) => ("maxLength", count.into()),
            Check::MinItems(count) => ("minItems", count.into()),
            Check::MaxItems(count) => ("maxItems", count.into()),
            Check::MinProperties(count) => ("minProperties", count.into()),
            Check::MaxProperties(count) => ("maxProperties", count.into()),
            Check::Matches(pattern) => ("pattern", tables.pattern(pattern).source.into()),
            Check::Format(format) => ("format", format_name(format).into()),
            Check::UniqueItems => ("uniqueItems", true.into()),
            Check::Required(names) => ("required", texts(names.0).collect()),
            Check::Items(node) => ("items", self.schema(node)),
            Check::Contains(node) => ("contains", self.schema(node)),
            Check::PropertyNames(node) => ("propertyNames", self.schema(node)),
            Check::Not(node) => ("not", self.schema(node)),
            Check::Union(union) => {
                let arms = union.arms.of(tables.numbers).iter();
                let keyword = if union.is_exclusive { "oneOf" } else { "anyOf" };
                (keyword, arms.map(|arm| self.schema(*arm)).collect())
            }
            Check::If(test, then, otherwise) => {
                let branches = [("then", then), ("else", otherwise)];
                let branches = branches.into_iter().filter(|(_, node)| *node != ANY);
                return ([("if", test)].into_iter().chain(branches))
                    .map(|(keyword, node)| (keyword.to_owned(), self.schema(node)))
                    .collect();
            }
            Check::Properties(named, patterned, other) => {
                return self.properties(named.0, patterned, other);
            }
            // `keywords` gathers these, since one schema may have several.
            Check::All(_) | Check::Recur(_) | Check::Dependency(..) => return Keywords::new(),
        };
        Keywords::from_iter([(keyword.to_owned(), value)])
    }

    fn properties(&mut self, named: Span, patterned: Span, other: NodeId) -> Keywords {
        let tables = self.tables;
        let mut keywords = Keywords::new();
        let mut list = |keyword: &str, span: Span, key: &dyn Fn(Name) -> &'static str| {
            if !span.is_empty() {
                let rows = span.of(tables.keyed_nodes).iter();
                let schemas = rows.map(|(name, node)| (key(*name), self.schema(*node)));
                keywords.insert(keyword.to_owned(), schemas.collect());
            }
        };
        list("properties", named, &|name| tables.text(name));
        list("patternProperties", patterned, &|pattern| {
            tables.pattern(pattern).source
        });
        if other != ANY {
            keywords.insert("additionalProperties".to_owned(), self.schema(other));
        }
        keywords
    }

    /// Repeats under `properties` what an open root declares through `allOf`. That changes no
    /// verdict, and some clients send only the members that they find there.
    fn surface_members(&mut self, node: NodeId, root: &mut Keywords) {
        if root.contains_key("additionalProperties") {
            return;
        }
        for check in self.tables.node(node).1 {
            match *check {
                Check::All(inner) => self.surface_members(inner, root),
                Check::Properties(named, ..) => {
                    for (name, member) in named.of(self.tables.keyed_nodes) {
                        let members = root.entry("properties").or_insert_with(|| json!({}));
                        if let Some(members) = members.as_object_mut() {
                            let entry = members.entry(self.tables.text(*name));
                            entry.or_insert_with(|| self.schema(*member));
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

fn type_names(mut types: u8) -> Value {
    let mut names = Vec::new();
    for (name, bits) in TYPES {
        if types & bits == bits {
            names.push(name);
            types &= !bits;
        }
    }
    match names[..] {
        [only] => only.into(),
        _ => names.into(),
    }
}

fn bound_keyword(bound: Bound) -> &'static str {
    match bound {
        Bound::Minimum => "minimum",
        Bound::Maximum => "maximum",
        Bound::ExclusiveMinimum => "exclusiveMinimum",
        Bound::ExclusiveMaximum => "exclusiveMaximum",
    }
}

fn format_name(format: Format) -> &'static str {
    match format {
        Format::Date => "date",
        Format::DateTime => "date-time",
        Format::Email => "email",
        Format::Hostname => "hostname",
        Format::Uri => "uri",
        Format::UriTemplate => "uri-template",
    }
}
