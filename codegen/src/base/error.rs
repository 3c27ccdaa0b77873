use std::fmt;
use std::path::Path;

/// Why generation failed. It prints as the place, then the cause.
pub struct Error(Box<Details>);

struct Details {
    place: String,
    cause: String,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub(crate) fn new(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            place: place.to_string(),
            cause: cause.to_string(),
        }))
    }

    /// Builds the argument of `map_err` for a failure that concerns one file.
    pub(crate) fn in_file<E: fmt::Display>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::new(path.display(), cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Schemas are other people's text: their control characters must not reach a terminal.
        let Details { place, cause } = &*self.0;
        let place = place.chars().map(|c| (c, c.is_control()));
        let cause = cause.chars().map(|c| (c, c.is_control() && c != '\n'));
        let separator = ": ".chars().map(|c| (c, false));
        for (character, needs_escape) in place.chain(separator).chain(cause) {
            if needs_escape {
                write!(f, "{}", character.escape_default())?;
            } else {
                write!(f, "{character}")?;
            }
        }
        Ok(())
    }
}

// A build script's `main` prints its error with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
