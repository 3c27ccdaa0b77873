//! `adcp-codegen generate`: writes `generated/`, and gives the root package each release's feature.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, InlineTable, value};

use super::crates::{self, ROOT_PACKAGE};
use crate::base::{Error, Result, files};
use crate::config::Config;
use crate::graph::{Graph, Release};
use crate::models::{self, Api, ModelOptions, Models, Notes};
use crate::review::Builder;
use crate::tree::MANIFEST;

const GENERATED: &str = "generated";
const NOTES: &str = "codegen/notes";
const FORMAT_REGISTRY: &str = "registries/v1-canonical-mapping.json";
const MAX_LISTED: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  adcp-codegen generate\n  adcp-codegen generate --check")]
pub(super) struct Args {
    /// Write nothing, and fail if a file is stale, missing or stray
    #[arg(long)]
    check: bool,
    /// Accept changes that would break a program written against the committed types
    #[arg(long, conflicts_with = "check")]
    accept_breaking: bool,
    /// The workspace: the folder that holds Cargo.toml and schemas/
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
}

/// Returns any warnings, and a line that says what was done.
pub(super) fn run(arguments: &Args) -> Result<String> {
    let root = &arguments.root;
    let mut config = Config::new();
    for (_, tree) in files::list(&root.join("schemas"))?
        .iter()
        .filter(|(_, path)| path.join(MANIFEST).is_file())
    {
        config.release(tree);
    }
    let (mut graph, releases) = config.load_releases()?;
    let (tables, warnings) = config.tables(&mut graph, &releases, Builder::Repository)?;
    let (notes, missing) = checked_notes(root, &graph, &releases)?;
    let warnings = warnings.iter().chain(&missing);
    let warnings = warnings.map(|line| format!("warning: {line}\n"));
    let warnings: String = warnings.collect();

    let pinned = releases
        .iter()
        .map(|release| read_api(root, release))
        .collect::<Result<Vec<_>>>()?;
    let (options, sources) = (ModelOptions::default(), config.doc_sources(notes)?);
    let models = models::generate(&graph, &releases, &options, &pinned, &sources)?;
    if !arguments.accept_breaking {
        refuse_breaking(&releases, &pinned, &models)?;
    }

    let path = root.join("Cargo.toml");
    let manifest = files::read_text(&path)?
        .parse()
        .map_err(Error::in_file(&path))?;
    let requirement = exact_version(&path, &manifest)?;

    // `cargo fmt` would otherwise reformat what prettyplease wrote.
    let mut wanted = BTreeMap::from([(
        format!("{GENERATED}/rustfmt.toml"),
        "disable_all_formatting = true\n".to_owned(),
    )]);
    for (release, models) in releases.iter().zip(&models) {
        let files = crates::files(&release.version, models, &requirement).into_iter();
        wanted.extend(files.map(|(path, text)| {
            (
                format!("{GENERATED}/{}/{path}", release.version.module()),
                text,
            )
        }));
    }
    let typed = config.model_crates(ROOT_PACKAGE).typed(&graph, &releases)?;
    let included = crates::root_files(tables, &typed, format_registry(root, &releases));
    wanted
        .extend(included.map(|(name, text)| (format!("{GENERATED}/{ROOT_PACKAGE}/{name}"), text)));
    let manifest = with_releases(&path, manifest, &releases, &requirement)?;

    let mut stray = BTreeSet::new();
    list_files(root, GENERATED, &mut stray)?;
    stray.retain(|path| !wanted.contains_key(path));
    // Cargo stops at a member with no manifest or sources, so the root manifest changes last.
    let files = wanted
        .iter()
        .map(|(path, text)| (path.as_str(), text))
        .chain([("Cargo.toml", &manifest)]);
    let stale: Vec<_> = files
        .filter(|(path, text)| !is_current(&root.join(path), text))
        .collect();

    match (stale.len(), stray.len(), arguments.check) {
        (0, 0, _) => Ok(format!("{warnings}{GENERATED}/ is up to date")),
        (_, _, true) => {
            let lines = stale
                .iter()
                .map(|(path, _)| format!("stale: {path}"))
                .chain(stray.iter().map(|path| format!("stray: {path}")));
            Err(Error::new(
                GENERATED,
                format!(
                    "run `cargo run -p adcp-codegen -- generate`{}",
                    listed(lines.collect())
                ),
            ))
        }
        (written, removed, false) => {
            install(root, &stale, &stray)?;
            Ok(format!(
                "{warnings}Wrote {written} files and removed {removed}"
            ))
        }
    }
}

/// The notes, and a warning if some are missing. A workspace answers only for notes of its own.
fn checked_notes(
    root: &Path,
    graph: &Graph,
    releases: &[Release],
) -> Result<(Notes, Option<String>)> {
    let folder = root.join(NOTES);
    if !folder.is_dir() {
        return Ok((Notes::built_in()?, None));
    }
    let notes = Notes::read(&folder)?;
    let audit = models::audit(graph, releases, &notes)?;
    if !audit.stale.is_empty() {
        let cause =
            "these notes are stale; read each description, then correct the note or its digests";
        return Err(Error::new(NOTES, format!("{cause}{}", listed(audit.stale))));
    }
    let warning = (!audit.missing.is_empty())
        .then(|| format!("{NOTES}: these need a note{}", listed(audit.missing)));
    Ok((notes, warning))
}

/// The path of the newest stable release's registry, from the root of the workspace.
fn format_registry(root: &Path, releases: &[Release]) -> Option<String> {
    let stable = (releases.iter().rev()).filter(|release| release.version.prerelease.is_none());
    stable
        .map(|release| format!("schemas/{}/{FORMAT_REGISTRY}", release.version.release()))
        .find(|path| root.join(path).is_file())
}

fn read_api(root: &Path, release: &Release) -> Result<Api> {
    let path = root
        .join(GENERATED)
        .join(release.version.module())
        .join(crates::API_FILE);
    if path.exists() {
        Api::read(&path)
    } else {
        Ok(Api::default())
    }
}

fn refuse_breaking(releases: &[Release], pinned: &[Api], models: &[Models]) -> Result<()> {
    let broken = releases
        .iter()
        .zip(pinned)
        .zip(models)
        .flat_map(|((release, pinned), models)| {
            pinned
                .broken_by(&models.api)
                .into_iter()
                .map(|line| format!("{}: {line}", release.version.module()))
        });
    match broken.collect::<Vec<_>>() {
        broken if broken.is_empty() => Ok(()),
        broken => {
            let cause = "these would no longer hold, which breaks programs that use them; to accept that, add --accept-breaking";
            Err(Error::new(GENERATED, format!("{cause}{}", listed(broken))))
        }
    }
}

/// The requirement by which the workspace's crates pin each other.
fn exact_version(path: &Path, manifest: &DocumentMut) -> Result<String> {
    let workspace = manifest.get("workspace");
    let version =
        workspace.and_then(|workspace| workspace.get("package")?.get("version")?.as_str());
    (version.map(|version| format!("={version}")))
        .ok_or_else(|| Error::new(path.display(), "it has no `workspace.package.version`"))
}

/// The root manifest, with a member, a dependency and a feature for each release. The default
/// features stay, because programs rely on them.
fn with_releases(
    path: &Path,
    mut manifest: DocumentMut,
    releases: &[Release],
    requirement: &str,
) -> Result<String> {
    if let Some(table) = ["features", "dependencies"]
        .iter()
        .find(|table| !manifest.get(table).is_some_and(|item| item.is_table()))
    {
        return Err(Error::new(path.display(), format!("it has no `[{table}]`")));
    }
    for release in releases {
        let (module, package) = (
            release.version.module(),
            crates::package_name(&release.version),
        );
        let folder = format!("{GENERATED}/{module}");
        if let Some(members) = manifest["workspace"]["members"]
            .as_array_mut()
            .filter(|members| {
                members
                    .iter()
                    .all(|member| member.as_str() != Some(&folder))
            })
        {
            members.push(&folder);
        }
        let mut dependency = InlineTable::from_iter([("path", &*folder), ("version", requirement)]);
        dependency.insert("optional", true.into());
        manifest["dependencies"][&package] = value(dependency);
        manifest["features"][&module] = value(Array::from_iter([format!("dep:{package}")]));
    }
    Ok(manifest.to_string())
}

fn list_files(root: &Path, folder: &str, found: &mut BTreeSet<String>) -> Result<()> {
    if root.join(folder).is_dir() {
        for (name, path) in files::list(&root.join(folder))? {
            let relative = format!("{folder}/{name}");
            if path.is_dir() && !path.is_symlink() {
                list_files(root, &relative, found)?
            } else {
                _ = found.insert(relative)
            }
        }
    }
    Ok(())
}

/// A checkout may have changed the line endings.
fn is_current(path: &Path, text: &str) -> bool {
    files::read_text(path).is_ok_and(|current| current.lines().eq(text.lines()))
}

/// Everything is staged before anything moves, and each file then arrives whole.
fn install(root: &Path, files: &[(&str, &String)], stray: &BTreeSet<String>) -> Result<()> {
    let target = root.join("target");
    let staging = fs::create_dir_all(&target)
        .and_then(|()| tempfile::tempdir_in(&target))
        .map_err(Error::in_file(&target))?;
    let staged = |index: usize| staging.path().join(index.to_string());
    for (index, (_, text)) in files.iter().enumerate() {
        fs::write(staged(index), text).map_err(Error::in_file(staging.path()))?;
    }
    for (index, (path, _)) in files.iter().enumerate() {
        let path = root.join(path);
        let moved = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| {
                // `target` may be a link to another file system.
                fs::rename(staged(index), &path)
                    .or_else(|_| fs::copy(staged(index), &path).map(drop))
            });
        moved.map_err(Error::in_file(&path))?;
    }
    stray
        .iter()
        .map(|path| root.join(path))
        .try_for_each(|path| fs::remove_file(&path).map_err(Error::in_file(&path)))
}

fn listed(mut lines: Vec<String>) -> String {
    if lines.len() > MAX_LISTED {
        let more = lines.len() - MAX_LISTED;
        lines.splice(MAX_LISTED.., [format!("and {more} more")]);
    }
    lines.iter().map(|line| format!("\n  {line}")).collect()
}
