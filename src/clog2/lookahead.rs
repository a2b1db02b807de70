//! Finding out what identifies the states of a category, before its definition is reached.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::log::Log;
use super::record::Definition;
use super::states::{Identities, Identity};
use crate::base::error::Result;
use crate::base::int_map::IntMap;
use crate::base::resources::Resources;
use crate::base::system::lock;
use crate::trace::info::Format;

/// Its clones share what is found out, and each remembers the answers that it has had.
#[derive(Clone)]
pub struct Lookahead {
    shared: Arc<Mutex<Shared>>,
    noted: IntMap<()>,
    known: HashMap<i32, Identity>,
}

struct Shared {
    log: Log,
    keys: Vec<String>,
    resources: Resources,
    /// The last format of each start event, once the definitions are known.
    formats: Option<HashMap<i32, Format>>,
    start_events: IntMap<i32>,
}

/// Every definition in a log, in order.
pub fn definitions(log: &Log, resources: &Resources) -> Result<Vec<Definition>> {
    let mut definitions = Vec::new();
    log.scan(&mut definitions, &Resources { progress: Default::default(), ..resources.clone() })?;
    Ok(definitions)
}

fn formats(definitions: &[Definition]) -> HashMap<i32, Format> {
    definitions.iter().map(|d| (d.event, Format::parse(d.format.as_bytes()).0)).collect()
}

impl Lookahead {
    /// Without `ahead`, `log` is scanned for its definitions when they are first needed.
    pub fn new(
        log: &Log,
        keys: &[String],
        ahead: Option<&[Definition]>,
        resources: &Resources,
    ) -> Self {
        let shared = Shared {
            log: log.clone(),
            keys: keys.to_vec(),
            resources: resources.clone(),
            formats: ahead.map(formats),
            start_events: IntMap::default(),
        };
        Self {
            shared: Arc::new(shared.into()),
            noted: IntMap::default(),
            known: HashMap::default(),
        }
    }

    #[inline]
    pub fn note_start(&mut self, category: i32, event: i32) {
        self.noted.get_or_insert_with(category, || {
            lock(&self.shared).start_events.insert(category, event)
        });
    }
}

impl Shared {
    /// Only a start with info can be compared, so until one is met there is nothing to learn.
    fn identity(&mut self, category: i32) -> Result<Option<Identity>> {
        let Some(event) = self.start_events.get(category) else { return Ok(None) };
        let formats = match &mut self.formats {
            Some(formats) => formats,
            none => none.insert(formats(&definitions(&self.log, &self.resources)?)),
        };
        let Some(format) = formats.get(&event).cloned() else { return Ok(Some(Identity::Raw)) };
        let positions: Vec<_> =
            self.keys.chunks(1).filter_map(|key| format.positions(key)).flatten().collect();
        Ok(Some(match (format.codes.is_empty(), positions.is_empty()) {
            (true, _) => Identity::Anonymous,
            (_, true) => Identity::Values(format),
            _ => Identity::Keys(format, positions),
        }))
    }
}

impl Identities for Lookahead {
    fn identity(&mut self, category: i32) -> Result<&Identity> {
        if !self.known.contains_key(&category) {
            self.known.extend(
                lock(&self.shared).identity(category)?.map(|identity| (category, identity)),
            );
        }
        Ok(self.known.get(&category).unwrap_or(&Identity::Anonymous))
    }
}
