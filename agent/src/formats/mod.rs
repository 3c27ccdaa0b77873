//! Joins the two names that a creative format has: the legacy `format_id` of 3.0, and the canonical
//! `format_kind` and `format_option_ref` of 3.2. Release 3.1 has both.
//!
//! Clients and sellers translate by themselves, from what they saw in `get_products`. A [`Formats`]
//! adds what the messages cannot say: catalogues, known products, and functions of your own.
//! Nothing here uses the network, and no id is ever guessed.

mod catalogue;
mod declaration;
mod id;
mod memory;
mod offered;
mod peer;
mod reference;
mod registry;
mod saved;
mod translation;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

use adcp::{FormatOwner, Json, Model, V3_2};
#[doc(inline)]
pub use adcp_runtime::__private::formats::Dialect;
use adcp_runtime::__private::formats::{LegacyId, Route, routes_of_known_product};
use adcp_runtime::__private::{Payload, siblings};

use self::catalogue::Catalogue;
use self::memory::Memory;
pub(crate) use self::offered::{FormatFilter, OfferedFormats, Unselectable};
use self::peer::PeerRoutes;
pub(crate) use self::saved::SavedOffer;
pub(crate) use self::translation::{Translation, declared_dialect};
use crate::protocol::tree::Object;

const DEFAULT_MEMORY_LIMIT: usize = 32 << 20;

type Resolver = dyn Fn(&RouteQuery) -> Vec<Json> + Send + Sync;
type Converter = dyn Fn(&Json) -> Option<Json> + Send + Sync;

/// What a client or a seller knows about creative formats. Clones share their catalogue and their
/// memory.
#[derive(Clone)]
#[must_use]
pub struct Formats {
    resolver: Option<Arc<Resolver>>,
    converter: Option<Arc<Converter>>,
    catalogue: Arc<RwLock<Catalogue>>,
    memory: Arc<Mutex<Memory>>,
}

/// A canonical format whose legacy ids nothing else gives. See [`Formats::resolver`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RouteQuery<'a> {
    /// What kind of object names the format.
    pub owner: FormatOwner,
    /// The RFC 6901 pointer to the member that names it.
    pub pointer: &'a str,
    /// The product that the format belongs to, when the message says.
    pub product_id: Option<&'a str>,
    /// The creative that is in the format, if the owner is one.
    pub creative_id: Option<&'a str>,
    /// The option's id, from its declaration or from a reference to it.
    pub format_option_id: Option<&'a str>,
    /// A declaration, or else an object with those of `format_option_ref`, `format_kind` and
    /// `params` that select the format.
    pub format: &'a Object,
}

impl Formats {
    /// Knows only the protocol's registry of legacy ids and its reference creative agent's formats,
    /// and remembers up to 32 MiB of routes.
    pub fn new() -> Self {
        Self {
            resolver: None,
            converter: None,
            catalogue: Arc::default(),
            memory: Arc::new(Mutex::new(Memory::new(DEFAULT_MEMORY_LIMIT))),
        }
    }

    /// Gives a function that names the legacy ids of a canonical format, or none. It is asked when
    /// neither a declaration nor the memory has them. It runs inside a call, so it must not block.
    pub fn resolver(
        mut self,
        resolver: impl Fn(&RouteQuery) -> Vec<Json> + Send + Sync + 'static,
    ) -> Self {
        self.resolver = Some(Arc::new(resolver));
        self
    }

    /// Gives a function that declares the canonical form of a legacy id that no product, catalogue
    /// or registry explains. It runs inside a call, so it must not block.
    pub fn converter(
        mut self,
        converter: impl Fn(&Json) -> Option<Json> + Send + Sync + 'static,
    ) -> Self {
        self.converter = Some(Arc::new(converter));
        self
    }

    /// Sets roughly how many bytes the remembered routes may take. The least recently used go first.
    pub fn memory_limit(self, bytes: usize) -> Self {
        self.memory().set_limit(bytes);
        self
    }

    /// Adds legacy format definitions, such as those of a `list_creative_formats` response. One
    /// replaces any earlier definition of its id.
    ///
    /// # Errors
    ///
    /// A definition cannot be written as JSON. None is added then.
    pub fn add_catalogue(&self, formats: &[impl Model]) -> Result<(), adcp::Error> {
        let definitions: Vec<Object> = formats.iter().map(tree_of).collect::<Result<_, _>>()?;
        let mut catalogue = self
            .catalogue
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        for definition in definitions {
            catalogue.add(definition);
        }
        Ok(())
    }

    /// Adds the routes of products as if they had just been discovered, for every peer, and keeps
    /// them outside the memory limit. Use it so that a new process needs no discovery first.
    ///
    /// # Errors
    ///
    /// A product cannot be written as JSON. None is added then.
    pub fn add_products(&self, products: &[impl Model]) -> Result<(), adcp::Error> {
        let products: Vec<_> = products.iter().map(tape_of).collect::<Result<_, _>>()?;
        let known = PeerRoutes::new(self.clone(), String::new());
        for product in products.iter().map(Payload::root) {
            if let Some(product_id) = product.text(&["product_id"]) {
                let routes = routes_of_known_product(&known, product);
                self.memory().pin(product_id, &routes);
            }
        }
        Ok(())
    }

    /// The canonical declaration of a legacy id, from the catalogue, the registry or the converter.
    pub fn canonical(&self, id: &impl Model) -> Option<Object> {
        let route = self.project(&id::identify(tree_of(id).ok()?.into())?)?;
        Some(route.declaration)
    }

    fn project(&self, id: &LegacyId) -> Option<Route> {
        if !id::has_public_owner(id) {
            return None;
        }
        let (own, namesake) = self.catalogue().find(id);
        let own = own.as_deref();
        let converted = || match self.converter.as_ref()?(id.json())? {
            Json::Object(declaration) => Some(declaration),
            _ => None,
        };
        let known = (own.and_then(|definition| catalogue::stated(definition, id)))
            .or_else(|| registry::by_name(id))
            .or_else(|| registry::by_structure(own?, id))
            .or_else(|| reference::by_name(id));
        if known.is_none()
            && let Some(declaration) = converted()
        {
            return declaration::converted(declaration, id);
        }
        let declaration = known
            .or_else(|| registry::standard_display(id))
            .or_else(|| {
                let definition = namesake.as_deref()?;
                catalogue::stated(definition, id).or_else(|| registry::by_structure(definition, id))
            })?;
        declaration::defined(declaration, id)
    }

    fn catalogue(&self) -> RwLockReadGuard<'_, Catalogue> {
        self.catalogue
            .read()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Never hold this while a function of the application runs.
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It fails unless the model is an object.
fn tape_of(model: &impl Model) -> Result<Payload, adcp::Error> {
    let tape = Payload::of(siblings(V3_2), model)?;
    if !tape.root().is_object() {
        tape.root().read::<Object>()?;
    }
    Ok(tape)
}

fn tree_of(model: &impl Model) -> Result<Object, adcp::Error> {
    tape_of(model)?.root().read()
}

impl Default for Formats {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Formats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Formats")
            .field("has_resolver", &self.resolver.is_some())
            .field("has_converter", &self.converter.is_some())
            .finish_non_exhaustive()
    }
}
