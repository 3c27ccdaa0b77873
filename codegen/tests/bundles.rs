//! Gives tarballs to `import` and `Config`. The ignored tests need `ADCP_BUNDLES`.

mod support;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io, thread};

use adcp_codegen::Config;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use support::{Tar, checksum, gzip, published, run, sha256, snapshot};
use tar::EntryType;
use tempfile::TempDir;

/// A folder with `release.tgz` in it, and a release that was imported before.
struct Project(TempDir);

impl Project {
    fn new(tarball: &[u8]) -> Self {
        let project = Self(TempDir::new().unwrap());
        project.replace(&Tar::release("7.0.0").gzip());
        project.import(&[]).unwrap();
        project.replace(tarball);
        project
    }

    fn replace(&self, tarball: &[u8]) {
        fs::write(self.path("release.tgz"), tarball).unwrap();
        self.sidecar("sha256", checksum(tarball));
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn sidecar(&self, kind: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(&format!("release.tgz.{kind}")), contents).unwrap();
    }

    fn remove(&self, kind: &str) {
        fs::remove_file(self.path(&format!("release.tgz.{kind}"))).unwrap();
    }

    fn import(&self, flags: &[&str]) -> Result<String, String> {
        let arguments = [&["import", "release.tgz"], flags].concat();
        run(self.0.path(), &arguments).map(|(_, messages)| messages)
    }

    #[track_caller]
    fn assert_refused(&self, flags: &[&str], expected: &str) {
        let before = snapshot(self.0.path());
        let error = self.import(flags).unwrap_err();
        assert!(error.starts_with("error: release.tgz"), "{error}");
        assert!(error.contains(expected), "{error}");
        assert!(snapshot(self.0.path()) == before, "{expected}");
    }

    fn locked(&self, release: &str) -> Value {
        let lock = fs::read(self.path("schemas/lock.json")).unwrap();
        serde_json::from_slice::<Value>(&lock).unwrap()["releases"][release].take()
    }

    fn generate(&self, release: &str, config: &mut Config) -> Result<String, String> {
        let config = config.release(self.path(release)).out_dir(&self.0);
        config.generate().map_err(|error| error.to_string())?;
        Ok(fs::read_to_string(self.path("adcp.rs")).unwrap())
    }
}

#[test]
fn a_checksum_alone_is_accepted_aloud_and_recorded() {
    let tarball = Tar::release("7.0.1").gzip();
    let project = Project::new(&tarball);
    project.assert_refused(&["--require-signature"], "a signature is required");

    let messages = project.import(&[]).unwrap();
    assert!(messages.contains("warning: checksum-only"), "{messages}");
    let entry = project.locked("7.0");
    let expected = json!({
        "version": "7.0.1",
        "origin": "the tarball release.tgz",
        "sha256": entry["sha256"],
        "trust": "checksum-only",
        "tarball_sha256": sha256(&tarball),
    });
    assert_eq!(entry, expected);

    let saved_on_windows = format!("\u{feff}{}\r\n", sha256(&tarball).to_uppercase());
    project.sidecar("sha256", saved_on_windows);
    assert_eq!(project.import(&[]), Ok(messages));
}

#[test]
fn a_checksum_is_read_as_any_common_tool_writes_it() {
    let tarball = Tar::release("7.0.1").gzip();
    let project = Project::new(&tarball);
    let other = sha256(b"other");
    let forms = |hex: &str| {
        let pairs = Vec::from_iter((0..64).step_by(2).map(|at| &hex[at..at + 2]));
        let bytes = Vec::from_iter(
            pairs
                .iter()
                .map(|pair| u8::from_str_radix(pair, 16).unwrap()),
        );
        let base64 = BASE64_STANDARD.encode(bytes);
        [
            format!("SHA256 (release.tgz) = {hex}\n"),
            format!("SHA2-256(cache/{other}/release (1).tgz)= {hex}\n"),
            format!("{hex} *release(1)=.tgz\n"),
            format!("\\{hex}  odd\\\\name.tgz\n"),
            format!("# {other}\n\nsha256:{hex}"),
            format!(
                "\r\nAlgorithm Hash Path\r\n--------- ---- ----\r\nSHA256 {} C:\\release.tgz\r\n",
                hex.to_uppercase()
            ),
            format!(
                "SHA256 hash of release.tgz:\r\n{}\r\nCertUtil: done.\r\n",
                pairs.join(" ")
            ),
            format!("{other}  old-release.tgz\n{hex}  release.tgz\n"),
            format!("SHA3-256 (release.tgz) = {other}\nSHA256 (release.tgz) = {hex}\n"),
            format!("SHA256 (release.tgz) = {base64}\n"),
            format!("sha256-{base64}"),
        ]
    };
    for form in forms(&sha256(b"a third")) {
        project.sidecar("sha256", form);
        project.assert_refused(&[], &format!("but its .sha256 says {}", sha256(b"a third")));
    }
    for form in [format!("SHA3-256 (release.tgz) = {other}"), other.repeat(2)] {
        project.sidecar("sha256", form);
        project.assert_refused(&[], "it holds no SHA-256");
    }
    for form in forms(&sha256(&tarball)) {
        project.sidecar("sha256", &form);
        assert_eq!(project.import(&[]).err(), None, "{form}");
    }
}

#[test]
fn a_tarball_without_sidecars_needs_the_flag() {
    let project = Project::new(&Tar::release("7.1.0-beta.2").gzip());
    project.remove("sha256");
    project.assert_refused(&[], "--allow-unverified");

    let messages = project.import(&["--allow-unverified"]).unwrap();
    assert!(messages.contains("warning: unverified"), "{messages}");
    assert_eq!(project.locked("7.1-beta.2")["trust"], "unverified");
    assert!(project.path("schemas/7.1-beta.2/a.json").is_file());
    assert_eq!(project.locked("7.0")["trust"], "checksum-only");
}

#[test]
fn no_flag_excuses_a_sidecar_that_is_wrong_or_alone() {
    let examples: [(&[(&str, &str)], &str); 7] = [
        (&[("sha256", &checksum(b"other"))], "but its .sha256 says"),
        (&[("sha256", "")], "expected 64 hex digits"),
        (&[("sha256", &"0".repeat(70_000))], "the limit of 64 KiB"),
        (&[("sig", "AAAA")], "has a .sig but no .crt"),
        (&[("crt", "")], "has a .crt but no .sig"),
        (&[("sig", ""), ("crt", "")], "not a PEM certificate"),
        (
            &[("sig", ""), ("crt", "-----BEGIN \u{1b}[2J\n")],
            "not a PEM",
        ),
    ];
    for (sidecars, expected) in examples {
        let project = Project::new(&Tar::release("7.0.1").gzip());
        for (kind, contents) in sidecars {
            project.sidecar(kind, contents);
        }
        project.assert_refused(&["--allow-unverified"], expected);
    }
}

#[test]
fn an_entry_that_is_out_of_place_is_refused() {
    use EntryType::{Fifo, GNUSparse, Link, Regular, Symlink};
    let examples = [
        (Regular, "../outside", "leaves the release's folder"),
        (Regular, "adcp-7.0.1/schemas/../../b.json", "leaves the"),
        (Regular, "/adcp-7.0.1/schemas/b.json", "leaves the"),
        (Regular, "adcp-7.0.1/schemas/..\\b.json", "not a portable"),
        (Regular, "adcp-7.0.1/schemas/c:b.json", "not a portable"),
        (Regular, "adcp-7.0.1/\u{1b}[2J\n", "\\u{1b}[2J\\n` is not a"),
        (Regular, "README.md", "outside a folder named adcp-"),
        (Regular, "adcp-7.0.10/b.json", "outside adcp-7.0.1/"),
        (Regular, "adcp-7.0.1/schemas/./a.json", "`a.json` twice"),
        (Regular, "adcp-7.0.1/schemas/A.json", "`A.json` twice"),
        (Regular, "adcp-7.0.1/schemas/a.json/b.json", "both a file"),
        (Regular, "adcp-7.0.1/schemas/b.json", "b.json: EOF while"),
        (Symlink, "adcp-7.0.1/docs", "is a link"),
        (Link, "adcp-7.0.1/schemas/b.json", "is a link"),
        (Fifo, "adcp-7.0.1/pipe", "neither a file nor a folder"),
        (GNUSparse, "adcp-7.0.1/holes", "cannot unpack it"),
    ];
    for (kind, path, expected) in examples {
        let tarball = Tar::release("7.0.1").entry(kind, path, 0, b"").gzip();
        Project::new(&tarball).assert_refused(&[], expected);
    }
}

#[test]
fn what_is_not_a_whole_release_is_refused() {
    let whole = Tar::release("7.0.1").gzip();
    let no_schemas = Tar(tar::Builder::new(Vec::new())).file("adcp-7.0.1/README.md", "");
    let too_old = Tar(tar::Builder::new(Vec::new())).file("adcp-3.0.3/schemas/index.json", "{}");
    let examples = [
        (b"<html>".to_vec(), "not a gzipped tarball"),
        (gzip(b""), "it is empty"),
        (gzip(&[b'x'; 2000]), "cannot unpack it"),
        (whole[..whole.len() / 2].to_vec(), "cannot unpack it"),
        (whole[..whole.len() - 4].to_vec(), "cannot unpack it"),
        (no_schemas.gzip(), "manifest.json: the tarball lacks"),
        (too_old.gzip(), "3.0.4 is the oldest that can be read"),
        (
            Tar::release_in("7.0.1", "7.0.2").gzip(),
            "is \"7.0.2\", but the top folder is adcp-7.0.1",
        ),
    ];
    for (tarball, expected) in examples {
        Project::new(&tarball).assert_refused(&[], expected);
    }
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    let release = || Tar::release("7.0.1");
    let claim = |path, size| release().entry(EntryType::Regular, path, size, b"");
    let long_name = |length: usize| {
        let name = vec![b'a'; length];
        let tar = release().entry(EntryType::GNULongName, "name", length as u64, &name);
        tar.file("short", "")
    };
    let many = (0..50_000).fold(release(), |tar, _| tar.file("adcp-7.0.1/empty", ""));
    let blank = vec![b' '; 16 << 20];
    let heavy = (0..4).fold(release(), |tar, index| {
        tar.file(&format!("adcp-7.0.1/schemas/{index}.json"), &blank)
    });
    let examples = [
        (claim("adcp-7.0.1/big", 1 << 40), "unpacks to over 512 MiB"),
        (claim("adcp-7.0.1/schemas/b.json", 17 << 20), "over 16 MiB"),
        (long_name(600), "a path is over 512 bytes"),
        (long_name(70_000), "headers are over 64 KiB"),
        (many, "over 50000 entries"),
        (heavy, "schemas come to over 64 MiB"),
    ];
    for (tar, expected) in examples {
        Project::new(&tar.gzip()).assert_refused(&[], expected);
    }
}

/// Imports a tarball, and the folder that the `tar` crate unpacks it to, and compares the two.
fn assert_same_as_unpacked(tarball: &[u8], version: &str, release: &str) -> Project {
    let project = Project::new(tarball);
    project.import(&[]).unwrap();
    let mut archive = tar::Archive::new(GzDecoder::new(tarball));
    archive.unpack(&project.0).unwrap();
    let folder = format!("adcp-{version}");
    run(project.0.path(), &["import", &folder, "--into", "other"]).unwrap();
    let [ours, theirs] = ["schemas", "other"].map(|into| project.path(into).join(release));
    assert!(snapshot(&ours) == snapshot(&theirs));
    let [ours, theirs] =
        ["release.tgz", &folder].map(|path| project.generate(path, &mut Config::new()).unwrap());
    assert!(ours == theirs);
    project
}

#[test]
fn a_tarball_gives_what_its_folder_gives() {
    let tarball = Tar::release("7.0.1")
        .entry(EntryType::XGlobalHeader, "pax_global_header", 0, b"")
        .file("./adcp-7.0.1/schemas/core/b.json", "\u{feff}{}")
        .file("adcp-7.0.1/schemas/core.json", r#"{"title": "Prose"}"#)
        .file("adcp-7.0.1/schemas/._a.json", "not JSON")
        .file("adcp-7.0.1/schemas/bundled/a.json", "not JSON")
        .file(
            "adcp-7.0.1/schemas/mcp/1/profiles/small/manifest.json",
            r#"{"tools": {"act": {}}}"#,
        )
        .gzip();
    let project = assert_same_as_unpacked(&tarball, "7.0.1", "7.0");
    for path in ["core/b.json", "core.json", "profiles.json"] {
        assert!(project.path("schemas/7.0").join(path).is_file(), "{path}");
    }
}

#[test]
fn imports_at_the_same_time_all_reach_the_lock_file() {
    let project = Project::new(b"");
    thread::scope(|scope| {
        for minor in 1..=6 {
            let (name, folder) = (format!("{minor}.tgz"), project.0.path());
            let tarball = Tar::release(&format!("7.{minor}.0")).gzip();
            fs::write(folder.join(&name), tarball).unwrap();
            scope.spawn(move || run(folder, &["import", &name, "--allow-unverified"]).unwrap());
        }
    });
    for minor in 0..=6 {
        let entry = project.locked(&format!("7.{minor}"));
        assert_eq!(entry["version"], format!("7.{minor}.0"));
    }
}

#[test]
fn a_build_script_has_the_same_policy() {
    let project = Project::new(&Tar::release("7.0.1").gzip());
    let strict = || {
        let mut config = Config::new();
        config.require_signature(true).allow_unverified(true);
        config
    };
    for release in ["release.tgz", "schemas/7.0"] {
        let error = project.generate(release, &mut strict()).unwrap_err();
        assert!(error.contains("a signature is required"), "{error}");
    }
    project.remove("sha256");
    let error = project.generate("release.tgz", &mut Config::new());
    assert!(error.unwrap_err().contains("`Config::allow_unverified`"));
    let source = project.generate("release.tgz", Config::new().allow_unverified(true));
    assert!(source.unwrap().contains("V7_0"));
}

/// Runs itself again as the build script, because directives go to standard output.
#[test]
fn cargo_is_warned_and_watches_the_sidecars_that_exist() {
    if env::var_os("ADCP_AS_BUILD_SCRIPT").is_some() {
        let mut config = Config::new();
        return config
            .release("release.tgz")
            .out_dir(".")
            .generate()
            .unwrap();
    }
    let project = Project::new(&Tar::release("7.0.1").gzip());
    let output = Command::new(env::current_exe().unwrap())
        .args(["cargo_is_warned", "--nocapture", "--quiet"])
        .env("ADCP_AS_BUILD_SCRIPT", "1")
        .current_dir(&project.0)
        .output()
        .unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let directives = |kind| {
        let lines = stdout.lines().filter_map(|line| line.strip_prefix(kind));
        lines.collect::<Vec<_>>()
    };
    assert_eq!(
        directives("cargo::rerun-if-changed="),
        ["release.tgz", "release.tgz.sha256"]
    );
    let warnings = directives("cargo::warning=release.tgz: ");
    assert!(matches!(warnings[..], [only] if only.starts_with("checksum-only")));
}

fn signed_project() -> Project {
    let project = Project::new(&published("3.0.26.tgz"));
    for kind in ["sha256", "sig", "crt"] {
        project.sidecar(kind, published(&format!("3.0.26.tgz.{kind}")));
    }
    project
}

#[test]
#[ignore = "needs ADCP_BUNDLES"]
fn the_published_release_is_signed() {
    let project = signed_project();
    let messages = project.import(&["--require-signature"]).unwrap();
    assert!(messages.contains("cannot be proved offline"), "{messages}");
    let entry = project.locked("3.0");
    assert_eq!(entry["version"], "3.0.26");
    assert_eq!(entry["trust"], "signed");
    assert_eq!(entry["log_inclusion"], "unproved");
    let signer = entry["signer"].as_str().unwrap();
    assert!(signer.ends_with("release.yml@refs/heads/3.0.x"), "{signer}");

    for kind in ["sig", "crt"] {
        let text = String::from_utf8(published(&format!("3.0.26.tgz.{kind}"))).unwrap();
        let units = format!("\u{feff}{text}").encode_utf16().collect::<Vec<_>>();
        project.sidecar(
            kind,
            Vec::from_iter(units.into_iter().flat_map(u16::to_le_bytes)),
        );
    }
    project.import(&["--require-signature"]).unwrap();

    // The signature covers all that the checksum does.
    project.remove("sha256");
    let source = project.generate("release.tgz", Config::new().require_signature(true));
    assert!(source.unwrap().contains("V3_0"));
}

#[test]
#[ignore = "needs ADCP_BUNDLES"]
fn the_published_release_is_refused_repacked_or_with_another_signature() {
    let project = signed_project();
    let mut tar = Vec::new();
    io::copy(&mut GzDecoder::new(&published("3.0.26.tgz")[..]), &mut tar).unwrap();
    fs::write(project.path("release.tgz"), gzip(&tar)).unwrap();
    project.assert_refused(&[], "but its .sha256 says");
    project.replace(&gzip(&tar));
    project.assert_refused(&[], "the signature does not match");

    let project = signed_project();
    for kind in ["sig", "crt"] {
        project.sidecar(kind, published(&format!("3.0.25.tgz.{kind}")));
        project.assert_refused(&[], "the signature does not match");
    }
}

#[test]
#[ignore = "needs ADCP_BUNDLES"]
fn the_published_tarballs_give_what_their_folders_give() {
    assert_same_as_unpacked(&published("3.0.26.tgz"), "3.0.26", "3.0");
    let prerelease = published("schemas-3.2.0-beta.0.tgz");
    assert_same_as_unpacked(&prerelease, "3.2.0-beta.0", "3.2-beta.0");
}
