//! Remembers calls, for the replies and webhooks that follow them.

use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

use adcp::Release;
use adcp_runtime::__private::ValueRef;
use lru::LruCache;

use super::shape::Purpose;

/// How many requests wait for a reply, and how many tasks are known. The oldest is then forgotten.
const CAPACITY: usize = 100_000;

/// A call whose id has had this many replies is taken to have lost its own, so that the id is free.
const MAX_OVERTAKEN: u8 = 2;

/// What a call settles for whatever answers it.
#[derive(Clone, Default)]
pub struct Asked {
    pub tool: Option<&'static str>,
    pub release: Option<Release>,
    pub wants_reports: bool,
    /// Only a conversion keeps them.
    pub arguments: Option<Rc<str>>,
}

impl Asked {
    /// What holds for a reply to either call.
    fn shared_with(self, other: &Self) -> Self {
        Self {
            tool: self.tool.filter(|_| self.tool == other.tool),
            release: self.release.filter(|_| self.release == other.release),
            wants_reports: self.wants_reports || other.wants_reports,
            arguments: (self.arguments).filter(|own| other.arguments.as_ref() == Some(own)),
        }
    }
}

#[derive(Clone)]
pub enum Request {
    /// Connections number their calls apart, so several may wait under one id.
    Calls {
        /// It has no tool if theirs differ.
        asked: Asked,
        waiting: u64,
        replies: u8,
    },
    Other(Purpose),
}

/// What a later message may know a call by.
#[derive(Clone, Copy, Hash)]
pub enum Name<'a> {
    Task(&'a str),
    A2aTask(&'a str),
    Operation(&'a str),
    Buy(&'a str),
}

/// A frame's id, in which `1` and `"1"` differ.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Id {
    Text(String),
    Number(String),
}

impl Id {
    pub fn of(frame: ValueRef) -> Option<Self> {
        let id = frame.get("id").filter(|_| frame.get("status").is_none())?;
        match (id.text(&[]), id.whole_number(&[])) {
            (Some(text), _) => Some(Self::Text(text.to_owned())),
            // A peer that reads numbers as doubles answers `1` with `1.0`.
            (_, Some(number)) => Some(Self::Number(number.to_string())),
            _ => id.is_number().then(|| Self::Number(id.to_json())),
        }
    }
}

/// Its keys are hashes, so that long ids take no more memory than short ones.
pub struct Calls {
    hasher: RandomState,
    requests: LruCache<u64, Request>,
    tasks: LruCache<u64, Asked>,
    pub unanswered: u64,
}

impl Calls {
    pub fn new() -> Self {
        Self {
            hasher: RandomState::new(),
            // A bounded cache would take all of its memory at once.
            requests: LruCache::unbounded(),
            tasks: LruCache::unbounded(),
            unanswered: 0,
        }
    }

    pub fn add_call(&mut self, id: &Id, asked: Asked) {
        let key = self.key(id, false);
        let (asked, waiting, replies) = match self.requests.peek(&key) {
            Some(Request::Calls {
                asked: earlier,
                waiting: waiting @ 1..,
                replies: replies @ ..MAX_OVERTAKEN,
            }) => (asked.shared_with(earlier), waiting + 1, *replies),
            _ => (asked, 1, 0),
        };
        let calls = Request::Calls {
            asked,
            waiting,
            replies,
        };
        put(&mut self.requests, key, calls);
        self.unanswered += 1;
    }

    pub fn add_other(&mut self, id: &Id, purpose: Purpose) {
        let key = self.key(id, matches!(purpose, Purpose::Aside));
        put(&mut self.requests, key, Request::Other(purpose));
    }

    /// Whether a reply that is no tool's result answers a ping or the like.
    pub fn answer_aside(&mut self, id: &Id) -> bool {
        self.requests.pop(&self.key(id, true)).is_some()
    }

    pub fn awaits(&self, id: &Id) -> bool {
        matches!(
            self.requests.peek(&self.key(id, false)),
            Some(Request::Calls { .. })
        )
    }

    /// What was asked under this id. It is forgotten, unless more replies may follow.
    pub fn answer(&mut self, id: &Id, mut goes_on: bool) -> Option<Request> {
        let key = self.key(id, false);
        let request = self.requests.get_mut(&key)?;
        if let Request::Calls {
            waiting: waiting @ 1..,
            replies,
            ..
        } = request
        {
            (*waiting, *replies) = (*waiting - 1, replies.saturating_add(1));
            self.unanswered -= 1;
            goes_on |= *waiting > 0;
        }
        if goes_on {
            Some(request.clone())
        } else {
            self.requests.pop(&key)
        }
    }

    pub fn name(&mut self, name: Name, asked: &Asked) {
        put(&mut self.tasks, self.hasher.hash_one(name), asked.clone());
    }

    /// A delivery report is in the release of the call that asked for its buy's reports.
    pub fn name_buy(&mut self, response: ValueRef, asked: &Asked) {
        if let Some(buy) = response
            .text(&["media_buy_id"])
            .filter(|_| asked.wants_reports)
        {
            self.name(Name::Buy(buy), asked);
        }
    }

    pub fn named(&mut self, name: Name) -> Option<Asked> {
        self.tasks.get(&self.hasher.hash_one(name)).cloned()
    }

    fn key(&self, id: &Id, is_aside: bool) -> u64 {
        self.hasher.hash_one((id, is_aside))
    }
}

fn put<T>(cache: &mut LruCache<u64, T>, key: u64, value: T) {
    cache.put(key, value);
    if cache.len() > CAPACITY {
        cache.pop_lru();
    }
}
