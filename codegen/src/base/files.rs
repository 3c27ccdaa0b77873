//! Reading the files that the generator is given.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Error, Result};

/// The largest published schema is under 1 MiB.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Reads UTF-8, or UTF-16 that starts with a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::in_file(path))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(path.display(), "the file is over 16 MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => {
            let cause = format!(
                "the file is not valid {}; save it as UTF-8",
                encoding.name()
            );
            Err(Error::new(path.display(), cause))
        }
    }
}

/// Reads JSON with its members sorted, whichever features `serde_json` was built with.
pub(crate) fn read_json(path: &Path) -> Result<Value> {
    let mut value: Value = serde_json::from_str(&read_text(path)?).map_err(Error::in_file(path))?;
    value.sort_all_objects();
    Ok(value)
}

/// A directory's entries with their names, sorted, without the hidden ones.
pub(crate) fn list(directory: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(directory).map_err(Error::in_file(directory))? {
        let entry = entry.map_err(Error::in_file(directory))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            entries.push((name, entry.path()));
        }
    }
    entries.sort();
    Ok(entries)
}
