//! What a reader finds on a page of Markdown.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Page {
    pub anchors: BTreeSet<String>,
    pub links: Vec<String>,
    /// The words outside code.
    pub prose: String,
}

impl Page {
    pub fn parse(text: &str) -> Self {
        let mut page = Self::default();
        let (mut heading, mut is_code) = (String::new(), false);
        for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&heading),
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::End(TagEnd::CodeBlock) => is_code = false,
                Event::Code(code) => heading += &code,
                Event::Text(text) if !is_code => {
                    heading += &text;
                    page.prose.extend([&*text, " "]);
                }
                _ => {}
            }
        }
        page
    }

    /// Spelt as GitHub does, which numbers the repeats.
    fn add_anchor(&mut self, heading: &str) {
        let mut slug = heading.to_lowercase().replace(' ', "-");
        slug.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
        let (mut anchor, mut repeat) = (slug.clone(), 0);
        while !self.anchors.insert(anchor) {
            repeat += 1;
            anchor = format!("{slug}-{repeat}");
        }
    }
}

pub fn root() -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    root.canonicalize().unwrap()
}

/// Every page, by its whole path.
pub fn manual() -> BTreeMap<PathBuf, Page> {
    let folders = [root(), root().join("docs")];
    let entries = folders.iter().flat_map(|it| fs::read_dir(it).unwrap());
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .map(|path| {
            let page = Page::parse(&fs::read_to_string(&path).unwrap());
            (path, page)
        })
        .collect()
}

#[test]
fn code_holds_no_heading_link_or_prose() {
    let page = Page::parse(
        "# A buyer's `call_json`\n## 1. Go\n## 1. Go\n```\n# Hidden [a](a.md)\n```\n\
         | `[b](b.md)` | [c](c.md#d) |\n|---|---|\n",
    );
    let anchors = Vec::from_iter(&page.anchors);
    assert_eq!(anchors, ["1-go", "1-go-1", "a-buyers-call_json"]);
    assert_eq!(page.links, ["c.md#d"]);
    assert!(!page.prose.contains("Hidden") && !page.prose.contains("b.md"));
}
