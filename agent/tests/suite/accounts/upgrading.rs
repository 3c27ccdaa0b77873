//! The example seller, which moves to 3.2 at the same address and keeps its books.

use std::sync::{Arc, Mutex};

use adcp::{Release, V3_2};
use axum::Router;
use axum::extract::Request;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use crate::shop::Shop;
use crate::support::{serve_router, server};

pub struct UpgradingSeller {
    pub origin: String,
    shop: Shop,
    router: Arc<Mutex<Router>>,
}

impl UpgradingSeller {
    pub async fn start(release: Release) -> Self {
        let shop = Shop::open(Default::default()).unwrap();
        let router = Arc::new(Mutex::new(router(&shop, release)));
        let current = Arc::clone(&router);
        let forward = move |request: Request| {
            TowerToHyperService::new(current.lock().unwrap().clone()).call(request)
        };
        let origin = serve_router(Router::new().fallback(forward)).await;
        Self {
            origin,
            shop,
            router,
        }
    }

    pub fn upgrade(&self) {
        *self.router.lock().unwrap() = router(&self.shop, V3_2);
    }
}

fn router(shop: &Shop, release: Release) -> Router {
    let seller = shop.seller().unwrap().with_state(());
    server(seller.releases([release])).into_router()
}
