//! The request's `context`, which every reply repeats.

use adcp::{Json, Releases};
use adcp_runtime::__private::{Payload, ValueId, ValueRef};

use crate::protocol::tree::Object;

const CONTEXT: &str = "context";

/// A copy of it, since the request is converted in place and may be gone before the reply is made.
#[derive(Default)]
pub(super) struct Echo(Option<Payload>);

impl Echo {
    pub fn of(releases: Releases, request: &Payload) -> Result<Self, adcp::Error> {
        let Some(context) = request.root().object(&[CONTEXT]) else {
            return Ok(Self(None));
        };
        let mut holder = Payload::of(releases, &Object::new())?;
        holder.set_copy(ValueId::ROOT, CONTEXT, context)?;
        Ok(Self(Some(holder)))
    }

    pub fn add_to(&self, response: &mut Payload) -> Result<(), adcp::Error> {
        if let Some(context) = self.context() {
            response.set_copy(ValueId::ROOT, CONTEXT, context)?;
        }
        Ok(())
    }

    pub fn add_to_failure(&self, failure: &mut Object) {
        let context = self
            .context()
            .and_then(|context| context.read::<Json>().ok());
        failure.extend(context.map(|context| (CONTEXT, context)));
    }

    pub fn members(&self) -> Option<Object> {
        self.context()?.read().ok()
    }

    fn context(&self) -> Option<ValueRef<'_>> {
        self.0.as_ref()?.root().get(CONTEXT)
    }
}
