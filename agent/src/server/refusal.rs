//! Lets a route answer with a refusal.

use axum::response::{IntoResponse, Response};

use crate::wire::rpc::Refusal;

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.into_frame().into_response()
    }
}
