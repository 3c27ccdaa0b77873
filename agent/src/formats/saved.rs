//! The routes that are saved with a pending task. Their shape is part of its stored format.

use std::collections::BTreeSet;

use adcp::Json;
use adcp_runtime::__private::Payload;
use adcp_runtime::__private::formats::KnownRoutes;
use serde::{Deserialize, Serialize};

use super::Translation;
use crate::protocol::exact::Exact;
use crate::protocol::tree::Object;

/// The options of one product.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedOffer {
    product_id: String,
    routes: Vec<SavedRoute>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedRoute {
    declaration: Exact<Object>,
    ids: Exact<Vec<Json>>,
    is_projected: bool,
    /// The product no longer offers it.
    is_retired: bool,
}

impl Translation {
    /// The remembered options of each product that a request names.
    pub fn save_offers(&self, request: &Payload) -> Vec<SavedOffer> {
        let mut products = BTreeSet::new();
        request.root().visit_texts(&mut |value, text| {
            products.extend((value.key() == Some("product_id")).then_some(text));
        });
        let offers = products.into_iter().filter_map(|product_id| {
            let offer = self.0.routes().offer(product_id)?;
            let routes = offer.routes.iter().enumerate();
            let routes = routes.map(|(index, route)| SavedRoute {
                declaration: Exact(route.declaration.clone()),
                ids: Exact(route.ids.iter().map(|id| id.json().clone()).collect()),
                is_projected: route.is_projected,
                is_retired: index >= offer.current,
            });
            Some(SavedOffer {
                product_id: product_id.to_owned(),
                routes: routes.collect(),
            })
        });
        offers.collect()
    }

    /// Takes up a saved call. What the client knows of a product by now stands.
    #[cfg(feature = "client")]
    pub fn restored(self, dialect: Option<super::Dialect>, offers: &[SavedOffer]) -> Self {
        let known = self.0.routes();
        let restore = |route: &SavedRoute| {
            let ids = route.ids.0.iter().cloned();
            std::sync::Arc::new(super::Route {
                declaration: route.declaration.0.clone(),
                ids: ids.filter_map(|id| known.identify(id)).collect(),
                is_projected: route.is_projected,
            })
        };
        for SavedOffer { product_id, routes } in offers {
            if known.offer(product_id).is_some() {
                continue;
            }
            // The second discovery retires the routes of the first.
            for is_retired in [true, false] {
                let routes = routes.iter().filter(|route| route.is_retired == is_retired);
                known.discover(product_id, &Vec::from_iter(routes.map(restore)));
            }
        }
        Self(self.0.in_dialect(dialect))
    }
}
