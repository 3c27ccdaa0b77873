//! What the caller of a new buying tool gives, and what it gets.

use std::collections::BTreeSet;
use std::fmt;

use adcp::v3_2::{
    AcceptProposalRequest, BuyProductsRequest, ControlMediaBuyRequest, CreateMediaBuyRequest,
    CreateMediaBuyResponse, DeclineProposalsRequest, GetProductsResponse,
    LegacyPurchaseContinuationInput, ListProductsRequest, RefineProposalsRequest,
    RequestProposalsRequest, UpdateMediaBuyResponse,
};
use adcp::{App3_2, Json, Map, Model, Speaks};
use adcp_runtime::__private::ValueRef;

use crate::buyer::{CallOptions, Readable};
use crate::continuations::report::{FallbackLoss, PurchaseContinuation};

/// The options of one call that may fall back. What they accept holds for no other call.
#[derive(Clone, Default)]
#[must_use]
pub struct FallbackOptions {
    pub(crate) call: CallOptions,
    pub(super) accepted: Vec<FallbackLoss>,
    pub(super) proposal: Option<Json>,
}

/// The data of a call that may fall back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response<N, V> {
    /// The response of the tool that was asked for: the seller's own, or made from the older tool's
    /// with nothing made up.
    New(N),
    /// The older tool's response, because no true response of the new tool can be made from it. A
    /// task that is pending in the older tool has this too.
    View(V),
}

/// The request of one of the seven buying tools that 3.2 added. It is sealed.
pub trait FallsBack: Model + Sealed {
    /// The response of its tool.
    type Response: Model;
    /// The response of the tool that it replaces.
    type View: Model;
}

pub trait Sealed {
    const TOOL: &'static str;
}

macro_rules! falls_back {
    ($($request:ty => $view:ty,)*) => {$(
        impl FallsBack for $request {
            type Response = <App3_2 as Speaks<Self>>::Response;
            type View = $view;
        }

        impl Sealed for $request {
            const TOOL: &'static str = <App3_2 as Speaks<Self>>::TOOL;
        }
    )*};
}

falls_back! {
    ListProductsRequest => GetProductsResponse,
    RequestProposalsRequest => GetProductsResponse,
    RefineProposalsRequest => GetProductsResponse,
    DeclineProposalsRequest => GetProductsResponse,
    AcceptProposalRequest => CreateMediaBuyResponse,
    BuyProductsRequest => CreateMediaBuyResponse,
    ControlMediaBuyRequest => UpdateMediaBuyResponse,
}

impl FallbackOptions {
    /// The defaults, which accept no loss.
    pub fn new() -> Self {
        Self::default()
    }

    /// Accepts these weaker guarantees, should the call need them.
    pub fn accept(mut self, losses: impl IntoIterator<Item = FallbackLoss>) -> Self {
        self.accepted.extend(losses);
        self
    }

    /// Gives the committed proposal that an `accept_proposal` names. `create_media_buy` needs its
    /// brand, flight and budget.
    pub fn proposal(mut self, proposal: &impl Model) -> Self {
        // One that cannot be written is refused as one whose digest does not verify.
        self.proposal = Some(proposal.cast().unwrap_or(Json::Null));
        self
    }
}

/// The options that any call has. Whatever `on_loss` says, an older tool is never sent less than
/// was asked, except for labels on a new buy and what the policy on account keys allows.
impl From<CallOptions> for FallbackOptions {
    fn from(call: CallOptions) -> Self {
        Self {
            call,
            ..Self::default()
        }
    }
}

/// It leaves out the proposal, which is a payload.
impl fmt::Debug for FallbackOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FallbackOptions")
            .field("call", &self.call)
            .field("accepted", &self.accepted)
            .finish_non_exhaustive()
    }
}

impl PurchaseContinuation {
    /// The input with which [`Client::redeem`](crate::Client::redeem) sends `request`. It has the
    /// request's own key, account and products, and accepts those of this continuation's losses that
    /// are in `accepted`.
    ///
    /// # Errors
    ///
    /// The request cannot be written as JSON.
    pub fn input(
        &self,
        request: &CreateMediaBuyRequest,
        accepted: impl IntoIterator<Item = FallbackLoss>,
    ) -> Result<LegacyPurchaseContinuationInput, adcp::Error> {
        let accepted = Vec::from_iter(accepted);
        let losses = self.losses.iter().filter(|loss| accepted.contains(loss));
        let products = request.packages().iter().map(|it| it.product_id.clone());
        Ok(LegacyPurchaseContinuationInput::new(
            &request.idempotency_key,
            &self.token,
            request.account.clone(),
            Vec::from_iter(BTreeSet::from_iter(products)),
            Vec::from_iter(losses.map(|loss| loss.as_str().into())),
            request.cast::<Map<Json>>()?,
        ))
    }
}

impl<N: Model, V: Model> Readable for Response<N, V> {
    fn read_data(data: ValueRef, is_view: bool) -> Result<Self, adcp::Error> {
        if is_view {
            return data.read().map(Self::View);
        }
        data.read().map(Self::New)
    }

    fn write_data(&self) -> Result<String, adcp::Error> {
        match self {
            Self::New(response) => response.to_json(),
            Self::View(response) => response.to_json(),
        }
    }
}
