//! The filters, the order and the pages of `list_tasks`.

use std::collections::BTreeMap;

use adcp::Json;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::TaskRecord;
use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object, list, whole_number};

const DEFAULT_PAGE: u64 = 50;
const MAX_PAGE: u64 = 100;

/// Reads one property of a task.
type Property<T> = fn(&TaskRecord) -> &T;

/// The filters that take one name, their twins that take several, and what they compare.
const NAMED: [(&str, &str, Property<String>); 4] = [
    ("protocol", "protocols", |task| &task.protocol),
    ("status", "statuses", |task| &task.status),
    ("task_type", "task_types", |task| &task.tool),
    ("", "task_ids", |task| &task.id),
];

const TIMED: [(&str, &str, Property<i64>); 2] = [
    ("created_after", "created_before", |task| &task.created_at),
    ("updated_after", "updated_before", |task| &task.updated_at),
];

/// Where a task stands in an order: by a name, by a time, and then by its id. A cursor holds one,
/// so tasks that come and go between two pages move no others.
type Place = (String, i64, String);

/// One request, and what it has found among the tasks that it has been shown.
#[derive(Default)]
pub(crate) struct Query {
    names: Vec<(Vec<String>, Property<String>)>,
    /// Exclusive bounds, in nanoseconds.
    spans: Vec<([i128; 2], Property<i64>)>,
    has_webhook: Option<bool>,
    context_contains: Option<String>,
    applied: Vec<&'static str>,
    field: String,
    is_ascending: bool,
    size: usize,
    cursor: Option<Place>,
    /// The page, and one more row if another page follows.
    rows: BTreeMap<Place, Object>,
    statuses: BTreeMap<String, u64>,
    domains: BTreeMap<String, u64>,
}

impl Query {
    pub fn new(request: &Object) -> Result<Self, AdcpError> {
        let size = (request.at(&["pagination", "max_results"])).and_then(whole_number);
        let field = request.text(&["sort", "field"]).unwrap_or("created_at");
        let mut query = Self {
            field: field.to_owned(),
            is_ascending: request.text(&["sort", "direction"]) == Some("asc"),
            size: size.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE) as usize,
            ..Self::default()
        };
        if let Some(filters) = request.object(&["filters"]) {
            query.read_filters(filters)?;
        }
        if let Some(cursor) = request.text(&["pagination", "cursor"]) {
            let cause = "this cursor is not from a list in this order";
            let place = query.read_cursor(cursor);
            query.cursor = Some(place.ok_or_else(|| refusal("/pagination/cursor", cause))?);
        }
        Ok(query)
    }

    /// Counts a task if it passes the filters, and keeps its row if that may be on the page.
    pub fn offer(&mut self, task: &TaskRecord) {
        if !self.admits(task) {
            return;
        }
        *self.statuses.entry(task.status.clone()).or_default() += 1;
        *self.domains.entry(task.protocol.clone()).or_default() += 1;
        let place = self.place(task);
        let is_ahead = |cursor: &Place| place != *cursor && (place > *cursor) == self.is_ascending;
        if !self.cursor.as_ref().is_none_or(is_ahead) {
            return;
        }
        let mut row = task.summary();
        row.insert("domain", task.protocol.as_str());
        self.rows.insert(place, row);
        if self.rows.len() > self.size + 1 {
            if self.is_ascending {
                self.rows.pop_last();
            } else {
                self.rows.pop_first();
            }
        }
    }

    pub fn into_response(mut self) -> Object {
        let mut rows = Vec::from_iter(std::mem::take(&mut self.rows));
        if !self.is_ascending {
            rows.reverse();
        }
        let has_more = rows.len() > self.size;
        rows.truncate(self.size);
        let total: u64 = self.statuses.values().sum();

        let mut pagination = Object::from([("has_more", has_more)]);
        let last = rows.last().filter(|_| has_more);
        pagination.extend(last.map(|(place, _)| ("cursor", self.write_cursor(place))));
        pagination.insert("total_count", total);

        let counts = |counts: BTreeMap<String, u64>| {
            let counts = counts.into_iter();
            Object::from_iter(counts.map(|(name, count)| (name, Json::from(count))))
        };
        let direction = if self.is_ascending { "asc" } else { "desc" };
        let sort = Object::from([("field", &*self.field), ("direction", direction)]);
        let mut summary =
            Object::from([("total_matching", total), ("returned", rows.len() as u64)]);
        summary.insert("status_breakdown", counts(self.statuses));
        summary.insert("domain_breakdown", counts(self.domains));
        summary.insert("filters_applied", list(self.applied));
        summary.insert("sort_applied", sort);
        Object::from([
            ("status", Json::from("completed")),
            ("query_summary", summary.into()),
            ("tasks", list(rows.into_iter().map(|(_, row)| row))),
            ("pagination", pagination.into()),
        ])
    }

    fn read_filters(&mut self, filters: &Object) -> Result<(), AdcpError> {
        for (one, several, property) in NAMED {
            for name in [one, several].into_iter().filter(|name| !name.is_empty()) {
                let wanted = match filters.get(name) {
                    Some(Json::Array(items)) => &items[..],
                    Some(one) => std::slice::from_ref(one),
                    None => continue,
                };
                let mut wanted = Vec::from_iter(wanted.iter().filter_map(Json::as_str));
                wanted.sort_unstable();
                (self.names).push((wanted.into_iter().map(str::to_owned).collect(), property));
                self.applied.push(name);
            }
        }
        for (after, before, property) in TIMED {
            let mut span = [i128::MIN, i128::MAX];
            for (name, bound) in [after, before].into_iter().zip(&mut span) {
                let Some(text) = filters.text(&[name]) else {
                    continue;
                };
                let unreadable = |_| refusal(&format!("/filters/{name}"), "it is not a date-time");
                let time: jiff::Timestamp = text.parse().map_err(unreadable)?;
                *bound = time.as_nanosecond();
                self.applied.push(name);
            }
            self.spans.push((span, property));
        }
        if let Some(Json::Bool(wanted)) = filters.get("has_webhook") {
            self.has_webhook = Some(*wanted);
            self.applied.push("has_webhook");
        }
        if let Some(wanted) = filters.text(&["context_contains"]) {
            self.context_contains = Some(wanted.to_owned());
            self.applied.push("context_contains");
        }
        Ok(())
    }

    fn admits(&self, task: &TaskRecord) -> bool {
        let is_within = |([after, before], property): &([i128; 2], Property<i64>)| {
            let time = i128::from(*property(task)) * 1_000_000;
            *after < time && time < *before
        };
        let is_in_context = |wanted: &String| {
            let mut values = task.context.iter().flat_map(|context| context.0.iter());
            values.any(|(_, value)| contains(value, wanted))
        };
        (self.names.iter()).all(|(wanted, property)| wanted.binary_search(property(task)).is_ok())
            && self.spans.iter().all(is_within)
            && (self.has_webhook).is_none_or(|wanted| wanted == task.webhook.is_some())
            && self.context_contains.as_ref().is_none_or(is_in_context)
    }

    fn place(&self, task: &TaskRecord) -> Place {
        let (name, time) = match &*self.field {
            "updated_at" => ("", task.updated_at),
            "status" => (&*task.status, task.created_at),
            "task_type" => (&*task.tool, task.created_at),
            "protocol" => (&*task.protocol, task.created_at),
            _ => ("", task.created_at),
        };
        (name.to_owned(), time, task.id.clone())
    }

    fn write_cursor(&self, place: &Place) -> String {
        let cursor = serde_json::json!([self.field, self.is_ascending, place]);
        URL_SAFE_NO_PAD.encode(cursor.to_string())
    }

    fn read_cursor(&self, cursor: &str) -> Option<Place> {
        let (field, is_ascending, place): (String, bool, Place) =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
        (field == self.field && is_ascending == self.is_ascending).then_some(place)
    }
}

fn contains(value: &Json, wanted: &str) -> bool {
    match value {
        Json::String(text) => text.contains(wanted),
        Json::Array(items) => items.iter().any(|item| contains(item, wanted)),
        Json::Object(members) => members.iter().any(|(_, value)| contains(value, wanted)),
        _ => false,
    }
}

fn refusal(pointer: &str, cause: &str) -> AdcpError {
    AdcpError::new("INVALID_REQUEST", format!("{pointer}: {cause}")).with_field(pointer)
}
