//! One HTTP exchange: bounded in time and size, and kept to the trusted origins.

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use adcp::{Release, Releases};
use http::header::{LOCATION, RETRY_AFTER};
use http::{HeaderMap, Method};
use reqwest::{RequestBuilder, Response, Url};
use url::Position;

use super::fault::{Fault, root_cause};
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;

const MAX_REDIRECTS: usize = 5;

pub(crate) struct Http {
    pub client: reqwest::Client,
    pub url: Url,
    /// The only origins that anything is sent to.
    pub origins: Vec<Url>,
    pub has_credentials: bool,
    pub max_response_bytes: usize,
    /// What replies are parsed with.
    pub releases: Releases,
    pub seal: Option<Arc<dyn Seal>>,
}

/// Adds the headers that hold for one URL and one delivery, such as a signature.
pub(crate) trait Seal: Send + Sync {
    /// `release` is that of the call that the request carries, if it carries one.
    fn seal(
        &self,
        request: &mut reqwest::Request,
        release: Option<Release>,
    ) -> Result<(), AdcpError>;
}

/// A response's body, up to a limit.
pub(crate) struct Body {
    response: Response,
    limit: usize,
    length: usize,
}

impl Http {
    pub fn trusts(&self, url: &Url) -> bool {
        self.origins
            .iter()
            .any(|trusted| trusted.origin() == url.origin())
            && url.username().is_empty()
            && url.password().is_none()
    }

    pub fn sealed(
        &self,
        mut request: reqwest::Request,
        release: Option<Release>,
    ) -> Result<reqwest::Request, Fault> {
        if let Some(seal) = &self.seal {
            seal.seal(&mut request, release).map_err(Fault::unsent)?;
        }
        Ok(request)
    }

    /// Only a 307 or a 308 says that a POST was not carried out, so only those move one. No URL is
    /// asked twice.
    pub async fn send(
        &self,
        request: RequestBuilder,
        release: Option<Release>,
    ) -> Result<Response, Fault> {
        let mut request = request.build().map_err(Fault::of_network)?;
        let mut asked = Vec::new();
        loop {
            asked.push(request.url().clone());
            let again = request.try_clone();
            let response = self
                .client
                .execute(self.sealed(request, release)?)
                .await
                .map_err(Fault::of_network)?;
            let moves = |again: &reqwest::Request| match response.status().as_u16() {
                301..=303 => again.method() == Method::GET,
                status => matches!(status, 307 | 308),
            };
            let target = (response.headers().get(LOCATION))
                .and_then(|location| response.url().join(location.to_str().ok()?).ok())
                .filter(|target| self.trusts(target));
            let Some((again, target)) = again.filter(moves).zip(target) else {
                return Ok(response);
            };
            // A fragment is never sent, so it makes no other URL.
            let sent = ..Position::AfterQuery;
            if asked.iter().any(|url| url[sent] == target[sent]) {
                return Err(Fault::of_redirect_loop(response.status()));
            }
            if asked.len() > MAX_REDIRECTS {
                return Ok(response);
            }
            request = again;
            *request.url_mut() = target;
        }
    }
}

impl Body {
    pub fn new(response: Response, limit: usize) -> Self {
        Self {
            response,
            limit,
            length: 0,
        }
    }

    pub async fn chunk(&mut self) -> Result<Option<impl Deref<Target = [u8]> + use<>>, Fault> {
        let chunk = self.response.chunk().await.map_err(|error| {
            let cause = root_cause(&error.without_url());
            Fault::unanswered(format!("the seller's reply was cut off: {cause}"))
        })?;
        self.length += chunk.as_ref().map_or(0, |chunk| chunk.len());
        if self.length > self.limit {
            let message = format!(
                "the seller's reply is over the limit of {} bytes",
                self.limit
            );
            let error = AdcpError::new("INTERNAL_ERROR", message);
            return Err(Fault::new(error, Delivery::Unknown));
        }
        Ok(chunk)
    }
}

pub(crate) async fn within<T>(
    limit: Duration,
    exchange: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    (tokio::time::timeout(limit, exchange).await).unwrap_or_else(|_| {
        Err(Fault::unanswered(format!(
            "the seller did not answer within {limit:?}"
        )))
    })
}

/// The header holds seconds or a date. A date that has passed is no delay.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
