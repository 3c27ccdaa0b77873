//! The jobs that are measured.

use std::fs;
use std::path::Path;

use adcp::{Conversion, Direction, RELEASES, Release, Subject, V3_0, V3_2};
use adcp_suite::oracle::Kind;
use serde_json::{Value, json};

use crate::Result;

const PRODUCTS: usize = 60;

/// A job in the batch format.
pub struct Workload {
    pub name: String,
    pub tool: String,
    pub direction: Direction,
    pub source: Release,
    pub target: Release,
    job: Value,
}

impl Workload {
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let text =
            fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let jobs = serde_json::Deserializer::from_str(&text).into_iter();
        jobs.map(|job| Self::new(job?)).collect()
    }

    pub fn built_in() -> Result<Vec<Self>> {
        let products: Vec<Value> = serde_json::from_str(include_str!("inputs/products.json"))?;
        let catalogue = json!({"status": "completed", "cache_scope": "public", "products": numbered(&products, PRODUCTS)});
        let older = Conversion::new(Subject::response("get_products"), V3_2, V3_0)
            .run_value(&catalogue)?
            .value;
        let buy: Value = serde_json::from_str(include_str!("inputs/buy.json"))?;
        let jobs = [
            (
                "products",
                "get_products",
                "response",
                "3.2",
                "3.1",
                &catalogue,
            ),
            (
                "products",
                "get_products",
                "response",
                "3.2",
                "3.0",
                &catalogue,
            ),
            ("products", "get_products", "response", "3.0", "3.2", &older),
            ("buy", "create_media_buy", "request", "3.2", "3.0", &buy),
        ];
        let jobs = jobs.map(|(name, tool, direction, from, to, payload)| {
            json!({"id": format!("{name}-{from}-to-{to}"), "tool": tool, "direction": direction, "from": from, "to": to, "payload": payload})
        });
        jobs.into_iter().map(Self::new).collect()
    }

    fn new(job: Value) -> Result<Self> {
        let text = |key: &str| {
            job[key]
                .as_str()
                .ok_or_else(|| format!("a job has no `{key}`"))
        };
        Ok(Self {
            name: text("id")?.to_owned(),
            tool: text("tool")?.to_owned(),
            direction: text("direction")?.parse()?,
            source: RELEASES.get(text("from")?)?,
            target: RELEASES.get(text("to")?)?,
            job,
        })
    }

    pub fn line(&self) -> String {
        self.job.to_string()
    }

    pub fn payload(&self) -> &Value {
        &self.job["payload"]
    }

    pub fn kind(&self) -> Kind<'_> {
        Kind::Message(&self.tool, self.direction)
    }

    /// `None` unless the payload is a catalogue.
    pub fn with_products_times(&self, factor: usize) -> Option<Self> {
        let products = self.payload()["products"].as_array()?;
        let mut job = self.job.clone();
        job["payload"]["products"] = numbered(products, products.len() * factor);
        Self::new(job).ok()
    }
}

/// Repeats the products, each time under a new id.
fn numbered(products: &[Value], count: usize) -> Value {
    let copies = products.iter().cycle().take(count).cloned().enumerate();
    let copies = copies.map(|(index, mut product)| {
        product["product_id"] = format!(
            "{}-{index}",
            product["product_id"].as_str().unwrap_or_default()
        )
        .into();
        product
    });
    copies.collect()
}
