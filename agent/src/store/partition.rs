//! Keeps each pair of a buyer and a seller apart.

use url::Url;

use super::digest;

/// Where a buyer's records at a seller are kept.
pub(crate) fn partition_of(buyer: &str, seller: &str) -> String {
    digest(&[buyer, &seller_identity(seller)])
}

fn seller_identity(seller: &str) -> String {
    match Url::parse(seller) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => {
            let (origin, path) = (url.origin().ascii_serialization(), url.path());
            let query = url.query().map(|query| format!("?{query}"));
            let query = query.unwrap_or_default();
            format!("{origin}{}{query}", path.trim_end_matches('/'))
        }
        _ => seller.to_owned(),
    }
}
