//! An object or array of the payload, as each release describes it.

use std::cell::OnceCell;

use super::envelope::Envelope;
use crate::json::ValueId;
use crate::release::Release;
use crate::subject::Topic;
use crate::tables::Annotation;
use crate::validate::{Outline, Outliner};

pub(super) struct Place<'a> {
    pub value: ValueId,
    origin: Origin<'a>,
    /// By release. Those of the others are needed only on the way to an undeclared member.
    outlines: Vec<OnceCell<Outline>>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// A whole message or document, as the release names it.
    Root(Topic, Release),
    Child(&'a Place<'a>),
    /// A member that only the protocol's envelope declares.
    Envelope(&'a Place<'a>),
}

impl<'a> Place<'a> {
    pub fn new(value: ValueId, origin: Origin<'a>, release: Release) -> Self {
        let outlines = release.siblings().iter().map(|_| OnceCell::new());
        Self {
            value,
            origin,
            outlines: outlines.collect(),
        }
    }

    pub fn topic(&self) -> Option<Topic> {
        match self.origin {
            Origin::Root(topic, _) => Some(topic),
            _ => None,
        }
    }

    pub fn outline(&self, outliner: &Outliner, release: Release) -> &Outline {
        self.outlines[release.index].get_or_init(|| match self.origin {
            Origin::Root(topic, own) => self.root(
                outliner,
                topic.carried(own, release).unwrap_or(topic),
                release,
            ),
            Origin::Child(parent) => {
                outliner.of_child(parent.outline(outliner, release), self.value)
            }
            Origin::Envelope(message) => {
                let envelope = Envelope::node(release);
                let envelope = envelope.map(|node| outliner.of(message.value, node));
                outliner.of_child(&envelope.unwrap_or_default(), self.value)
            }
        })
    }

    fn root(&self, outliner: &Outliner, topic: Topic, release: Release) -> Outline {
        let Ok(node) = topic.node(release) else {
            return Outline::default();
        };
        // An async variant is an arm of the main response too.
        let main = topic.main().node(release).ok().filter(|main| *main != node);
        let siblings = release.annotations(node).filter_map(|it| match it {
            Annotation::AlsoDeclaredBy(sibling) => Some(sibling),
            _ => None,
        });
        let mut outline = outliner.of(self.value, node);
        for other in siblings.chain(main) {
            outline.extend(outliner.of(self.value, other));
        }
        outline
    }
}
