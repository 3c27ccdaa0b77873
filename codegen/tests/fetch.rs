//! Runs `fetch` against a server on the loopback interface. The ignored test needs `ADCP_BUNDLES`.

mod support;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, mem, thread};

use serde_json::json;
use support::{Tar, checksum, published, run, sha256, snapshot};
use tempfile::TempDir;

#[derive(Default)]
struct State {
    /// Whole HTTP responses, by path.
    responses: BTreeMap<String, Vec<u8>>,
    requests: Vec<String>,
}

/// A server, and a folder to fetch into.
struct Site {
    url: String,
    state: Arc<Mutex<State>>,
    folder: TempDir,
}

fn response(status: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

fn answer(stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    if !reader.fill_buf().ok()?.starts_with(b"GET ") {
        return None;
    }
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    lines.find(String::is_empty)?;
    let found = {
        let mut state = state.lock().unwrap();
        state.requests.push(path.clone());
        state.responses.get(&path).cloned()
    };
    let bytes = found.unwrap_or_else(|| response("404 Not Found", b"<html>"));
    let mut writer = stream;
    writer.write_all(&bytes).ok()?;
    // Without this header the connection stays open and silent until the client gives up.
    if !bytes.windows(17).any(|text| text == b"Connection: close") {
        reader.read_to_end(&mut Vec::new()).ok()?;
    }
    Some(())
}

impl Site {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self {
            url: format!("http://{}/", listener.local_addr().unwrap()),
            state: Arc::default(),
            folder: TempDir::new().unwrap(),
        };
        let state = Arc::clone(&site.state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                answer(&stream, &state);
            }
        });
        site
    }

    fn respond(&self, path: &str, response: impl Into<Vec<u8>>) {
        let mut state = self.state.lock().unwrap();
        state.responses.insert(path.to_owned(), response.into());
    }

    fn serve(&self, path: &str, body: impl AsRef<[u8]>) {
        self.respond(path, response("200 OK", body.as_ref()));
    }

    fn publish(&self, version: &str, tar: Tar) -> Vec<u8> {
        let tarball = tar.gzip();
        self.serve(&format!("/protocol/{version}.tgz"), &tarball);
        self.serve(
            &format!("/protocol/{version}.tgz.sha256"),
            checksum(&tarball),
        );
        tarball
    }

    /// Whether a tarball was asked for since the last call.
    fn sent_a_tarball(&self) -> bool {
        let requests = mem::take(&mut self.state.lock().unwrap().requests);
        requests.iter().any(|path| path.ends_with(".tgz"))
    }

    /// Returns the printed path, and the messages.
    fn fetch(&self, arguments: &[&str]) -> Result<(PathBuf, String), String> {
        let fixed = ["fetch", "--base-url", &self.url, "--cache", "cache"];
        let (path, messages) = run(self.folder.path(), &[&fixed, arguments].concat())?;
        Ok((self.folder.path().join(path.trim_end()), messages))
    }

    #[track_caller]
    fn assert_refused(&self, arguments: &[&str], expected: &str) {
        let error = self.fetch(arguments).unwrap_err();
        assert!(error.contains(expected), "{error}");
        assert!(snapshot(self.folder.path()).is_empty(), "{expected}");
    }
}

#[test]
fn a_release_is_cached_by_digest_and_ready_to_import() {
    let site = Site::new();
    let tarball = site.publish("7.1.0-rc.1", Tar::release("7.1.0-rc.1"));
    site.assert_refused(&["7.1.0-rc.1", "--require-signature"], "is required");

    let (path, messages) = site.fetch(&["7.1.0-rc.1"]).unwrap();
    assert!(path.ends_with(format!("cache/{}/7.1.0-rc.1.tgz", sha256(&tarball))));
    assert!(messages.contains("warning: checksum-only"), "{messages}");
    assert_eq!(snapshot(path.parent().unwrap()).len(), 2);
    let (_, messages) = run(site.folder.path(), &["import", path.to_str().unwrap()]).unwrap();
    assert!(messages.starts_with("Imported 7.1.0-rc.1"), "{messages}");
}

#[test]
fn the_cache_is_used_only_while_it_matches_the_site() {
    let site = Site::new();
    site.publish("7.0.1", Tar::release("7.0.1"));
    let (path, _) = site.fetch(&["7.0.1"]).unwrap();
    let clean = snapshot(site.folder.path());
    assert!(site.sent_a_tarball());
    assert_eq!(site.fetch(&["7.0.1"]).unwrap().0, path);
    assert!(!site.sent_a_tarball());

    let planted = Tar::release("7.0.1").file("adcp-7.0.1/more", "").gzip();
    fs::write(&path, &planted).unwrap();
    fs::write(path.with_added_extension("sha256"), checksum(&planted)).unwrap();
    fs::write(path.with_added_extension("sig"), "stale").unwrap();
    site.fetch(&["7.0.1"]).unwrap();
    assert!(site.sent_a_tarball());
    assert!(snapshot(site.folder.path()) == clean);

    let republished = site.publish("7.0.1", Tar::release("7.0.1").file("adcp-7.0.1/new", ""));
    let (new_path, _) = site.fetch(&["7.0.1"]).unwrap();
    assert!(new_path != path && fs::read(new_path).unwrap() == republished);
}

#[test]
fn names_come_from_latest_stable_and_aliases_and_never_from_the_list() {
    let site = Site::new();
    let versions = ["8.1.0-beta.1", "7.0.9", "8.0.0", "7.1.2", "7.1.3"];
    for version in versions {
        site.publish(version, Tar::release(version));
    }
    let index = json!({
        "latest": "8.1.0-beta.1",
        "latest_stable": "8.0.0",
        "aliases": {"v7": "7.1.2", "v7.0": "7.0.9", "v8": "8.1.0-beta.1", "v7.2": "7.1.2", "v6": "6.0.0/../\u{1b}"},
        "versions": versions.map(|version| json!({"version": version})),
    });
    site.serve("/schemas/index.json", index.to_string());
    site.serve("/schemas/latest.json", index.to_string());

    site.assert_refused(&["v9"], "#/aliases/v9: not found (the aliases are [\"v6\"");
    for alias in ["v8", "v7.2", "v6"] {
        site.assert_refused(&[alias], "is not a stable version of that name");
    }
    for (name, expected) in [
        ("latest", "8.0.0.tgz"),
        ("v7", "7.1.2.tgz"),
        ("v7.0", "7.0.9.tgz"),
        ("7.0", "7.0.9.tgz"),
        ("v7.1.3", "7.1.3.tgz"),
    ] {
        assert!(site.fetch(&[name]).unwrap().0.ends_with(expected), "{name}");
    }
}

#[test]
fn a_bad_answer_is_refused_and_nothing_is_cached() {
    let ok = |body: &[u8]| response("200 OK", body);
    let head = |rest: &str| format!("HTTP/1.1 200 OK\r\nConnection: close\r\n{rest}").into_bytes();
    let endless = format!("\r\n{}", "A".repeat(70_000));
    let to_itself = response("302 Found\r\nLocation: /protocol/7.0.1.tgz", b"");
    let examples = [
        ("", ok(&Tar::release("7.0.2").gzip()), "its .sha256 says"),
        ("", head("Content-Length: 999999999999\r\n\r\n"), "128 MiB"),
        ("", head("Content-Length: 9\r\n\r\ncut"), "try again"),
        ("", to_itself, "too many redirects"),
        (".sha256", response("404 Not Found", b""), "not found"),
        (".sha256", ok(b"../../outside"), "expected 64 hex digits"),
        (".sig", ok(b"AAAA"), "has a .sig but no .crt"),
        (".sig", response("503 Unavailable", b""), "503"),
        (".crt", response("403 Forbidden", b""), "403"),
        (".crt", response("204 No Content", b""), "204"),
        (".crt", head(&endless), "the limit of 64 KiB"),
    ];
    for (suffix, response, expected) in examples {
        let site = Site::new();
        site.publish("7.0.1", Tar::release("7.0.1"));
        site.respond(&format!("/protocol/7.0.1.tgz{suffix}"), response);
        site.assert_refused(&["7.0.1"], expected);
    }
}

#[test]
fn another_release_under_the_right_name_is_refused() {
    let site = Site::new();
    site.publish("7.0.9", Tar::release("7.0.1"));
    site.assert_refused(&["7.0.9"], "it holds 7.0.1, not 7.0.9");
}

#[test]
fn a_redirect_is_followed() {
    let site = Site::new();
    let tarball = site.publish("7.0.1", Tar::release("7.0.1"));
    site.serve("/moved", &tarball);
    let redirect = response("302 Found\r\nLocation: /moved", b"");
    site.respond("/protocol/7.0.1.tgz", redirect);
    assert!(fs::read(site.fetch(&["7.0.1"]).unwrap().0).unwrap() == tarball);
}

#[test]
fn a_server_that_stalls_is_given_up_on() {
    for sent in ["", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"] {
        let site = Site::new();
        site.respond("/schemas/latest.json", sent);
        site.assert_refused(&["latest", "--timeout", "1"], "raise `--timeout`");
    }
}

#[test]
fn bad_arguments_reach_no_server() {
    let mut site = Site::new();
    for version in ["../7.0.1", "7.0.1.2", "v", "7."] {
        site.assert_refused(&[version], "expected a version such as");
    }
    let plain = site.url.clone();
    for start in ["ftp://", "http://user:secret@", ""] {
        site.url = plain.replace("http://", start);
        site.assert_refused(&["7.0.1"], "expected an http or https URL");
    }
    assert!(site.state.lock().unwrap().requests.is_empty());
}

#[test]
fn an_https_url_never_falls_back_to_plain_text() {
    let mut site = Site::new();
    site.publish("7.0.1", Tar::release("7.0.1"));
    site.url = site.url.replace("http:", "https:");
    site.assert_refused(&["7.0.1"], "check `--base-url`");
    assert!(site.state.lock().unwrap().requests.is_empty());
}

#[test]
#[ignore = "needs ADCP_BUNDLES"]
fn the_published_release_arrives_signed() {
    let site = Site::new();
    for suffix in ["", ".sha256", ".sig", ".crt"] {
        let name = format!("3.0.26.tgz{suffix}");
        site.serve(&format!("/protocol/{name}"), published(&name));
        site.serve(&format!("/protocol/3.0.27.tgz{suffix}"), published(&name));
    }
    site.assert_refused(&["3.0.27"], "it holds 3.0.26, not 3.0.27");

    let (path, messages) = site.fetch(&["3.0.26", "--require-signature"]).unwrap();
    assert!(messages.contains("note: signed by"), "{messages}");
    let import = ["import", path.to_str().unwrap(), "--require-signature"];
    run(site.folder.path(), &import).unwrap();
}
