//! Replaces a release's folder and the lock file together.
//!
//! That takes three renames, and a process can be killed between any two. So the staging folder is
//! also a journal: while the new lock file waits there the swap is unfinished, and the next run
//! undoes it. Moving that file into place is what commits the import.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::{STAGED_LOCK, STAGING};
use crate::base::{Error, Result};

const NEW: &str = "new";
const OLD: &str = "old";
/// Holds the name of the release that is being replaced.
const RELEASE: &str = "release";
const DRAFT_LOCK: &str = "draft";

/// The folder that holds the releases, with other imports kept out.
pub(crate) struct Releases {
    folder: PathBuf,
    staging: PathBuf,
    _exclusive: Option<File>,
}

type Rename = (PathBuf, PathBuf);

impl Releases {
    /// Waits for any other import, and undoes one that was interrupted.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).map_err(Error::in_file(folder))?;
        // Not every system can lock a folder, and a file to lock instead would be left behind.
        let exclusive = File::open(folder).ok().filter(|file| file.lock().is_ok());
        let releases = Self {
            folder: folder.to_owned(),
            staging: folder.join(STAGING),
            _exclusive: exclusive,
        };
        releases.settle()?;
        Ok(releases)
    }

    /// Makes `files` the folder `release`, and `lock` the text of the file `lock_path`.
    pub fn install(
        &self,
        release: &str,
        files: &BTreeMap<String, String>,
        lock_path: &Path,
        lock: &str,
    ) -> Result<()> {
        let swapped = self
            .stage(release, files, lock)
            .and_then(|()| self.swap(release, lock_path).iter().try_for_each(rename));
        let settled = self.settle();
        swapped.and(settled)
    }

    fn stage(&self, release: &str, files: &BTreeMap<String, String>, lock: &str) -> Result<()> {
        for (path, text) in files {
            write(&self.staging.join(NEW).join(path), text)?;
        }
        write(&self.staging.join(RELEASE), release)?;
        write(&self.staging.join(DRAFT_LOCK), lock)
    }

    fn swap(&self, release: &str, lock_path: &Path) -> Vec<Rename> {
        let staged = |name| self.staging.join(name);
        let destination = self.folder.join(release);
        let mut renames = vec![(staged(DRAFT_LOCK), staged(STAGED_LOCK))];
        if destination.exists() {
            renames.push((destination.clone(), staged(OLD)));
        }
        renames.push((staged(NEW), destination));
        renames.push((staged(STAGED_LOCK), lock_path.to_owned()));
        renames
    }

    /// Undoes an unfinished swap, and removes the staging folder.
    fn settle(&self) -> Result<()> {
        if !self.staging.exists() {
            return Ok(());
        }
        self.undo()?.iter().try_for_each(rename)?;
        fs::remove_dir_all(&self.staging).map_err(Error::in_file(&self.staging))
    }

    /// The swap so far, backwards. Each step leaves a state that this can start from again.
    fn undo(&self) -> Result<Vec<Rename>> {
        let staged = |name| self.staging.join(name);
        if !staged(STAGED_LOCK).exists() {
            return Ok(Vec::new());
        }
        let release = fs::read_to_string(staged(RELEASE)).unwrap_or_default();
        if Path::new(&release).file_name() != Some(release.as_ref()) {
            let cause = "an interrupted import left this folder damaged; \
                         delete it, and restore the releases from version control";
            return Err(Error::new(self.staging.display(), cause));
        }
        let destination = self.folder.join(release);

        let mut renames = Vec::new();
        let swapped_in = destination.exists() && !staged(NEW).exists();
        if swapped_in {
            renames.push((destination.clone(), staged(NEW)));
        }
        // Any other folder in its place is one that the user has restored already.
        if staged(OLD).exists() && (swapped_in || !destination.exists()) {
            renames.push((staged(OLD), destination));
        }
        renames.push((staged(STAGED_LOCK), staged(DRAFT_LOCK)));
        Ok(renames)
    }
}

fn rename((from, to): &Rename) -> Result<()> {
    fs::rename(from, to).map_err(|cause| {
        let cause = format!("cannot move it to {}: {cause}", to.display());
        Error::new(from.display(), cause)
    })
}

fn write(path: &Path, text: &str) -> Result<()> {
    let created = path.parent().map_or(Ok(()), fs::create_dir_all);
    created
        .and_then(|()| fs::write(path, text))
        .map_err(Error::in_file(path))
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::bundle::{self, Policy};

    fn files(text: &str) -> BTreeMap<String, String> {
        BTreeMap::from([("a.json".to_owned(), text.to_owned())])
    }

    /// Installs 7.0, then stops after some renames of another import, as a killed process would.
    fn interrupted(release: &str, renames: usize) -> (TempDir, Releases) {
        let folder = TempDir::new().unwrap();
        let lock = folder.path().join("lock.json");
        let releases = Releases::open(folder.path()).unwrap();
        releases
            .install("7.0", &files("old"), &lock, "old")
            .unwrap();
        releases.stage(release, &files("new"), "new").unwrap();
        let swap = releases.swap(release, &lock);
        swap[..renames].iter().try_for_each(rename).unwrap();
        (folder, releases)
    }

    /// After the next run there is 7.0 and the lock file, both from one import, and nothing else.
    #[track_caller]
    fn assert_recovers_to(expected: &str, (folder, killed): (TempDir, Releases)) {
        drop(killed);
        Releases::open(folder.path()).unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
        for path in ["7.0/a.json", "lock.json"] {
            let text = fs::read_to_string(folder.path().join(path)).unwrap();
            assert_eq!(text, expected, "{path}");
        }
    }

    #[test]
    fn a_kill_anywhere_before_the_commit_or_during_recovery_leaves_the_old_tree() {
        for (release, renames) in [("7.0", 4), ("7.1", 3)] {
            for done in 0..renames {
                for undone in 0..=done {
                    let state = interrupted(release, done);
                    let undo = state.1.undo().unwrap();
                    undo[..undone].iter().try_for_each(rename).unwrap();
                    assert_recovers_to("old", state);
                }
            }
        }
    }

    #[test]
    fn a_kill_after_the_commit_leaves_the_new_tree() {
        assert_recovers_to("new", interrupted("7.0", 4));
    }

    #[test]
    fn a_folder_that_the_user_restored_is_kept() {
        let state = interrupted("7.0", 2);
        write(&state.0.path().join("7.0/a.json"), "old").unwrap();
        assert_recovers_to("old", state);
    }

    #[test]
    fn a_rename_that_fails_is_undone_at_once() {
        let (folder, releases) = interrupted("7.0", 0);
        let lock = folder.path().join("absent/lock.json");
        let error = releases.install("7.0", &files("new"), &lock, "new");
        assert!(error.unwrap_err().to_string().contains("cannot move it"));
        assert!(!releases.staging.exists());
        assert_recovers_to("old", (folder, releases));
    }

    #[test]
    fn nothing_is_generated_from_a_half_swapped_folder() {
        let (folder, _killed) = interrupted("7.0", 3);
        let opened = bundle::open(&folder.path().join("7.0"), Policy::default());
        assert!(opened.err().unwrap().to_string().contains("interrupted"));
    }

    #[test]
    fn a_journal_that_names_another_folder_is_not_followed() {
        let (_folder, releases) = interrupted("7.0", 3);
        for name in ["../elsewhere", "..", ""] {
            write(&releases.staging.join(RELEASE), name).unwrap();
            let error = releases.settle().unwrap_err();
            assert!(error.to_string().contains("damaged"), "{error}");
        }
    }
}
