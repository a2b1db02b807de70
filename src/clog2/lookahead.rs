//! Finding out what identifies the states of a category, before its definition is reached.

use foldhash::HashMap;

use super::log::Log;
use super::record::Definition;
use super::states::{Identities, Identity};
use crate::base::error::Result;
use crate::base::int_map::IntMap;
use crate::base::resources::Resources;
use crate::trace::info::Format;

pub struct Lookahead<'a> {
    log: &'a Log,
    keys: &'a [String],
    resources: Resources,
    /// The last format of each start event, once the definitions are known.
    formats: Option<HashMap<i32, Format>>,
    start_events: IntMap<i32>,
    known: HashMap<i32, Identity>,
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

impl<'a> Lookahead<'a> {
    /// Without `ahead`, `log` is scanned for its definitions when they are first needed.
    pub fn new(
        log: &'a Log,
        keys: &'a [String],
        ahead: Option<&[Definition]>,
        resources: &Resources,
    ) -> Self {
        Self {
            log,
            keys,
            resources: resources.clone(),
            formats: ahead.map(formats),
            start_events: IntMap::default(),
            known: HashMap::default(),
        }
    }

    #[inline]
    pub fn note_start(&mut self, category: i32, event: i32) {
        self.start_events.get_or_insert_with(category, || event);
    }
}

impl Identities for Lookahead<'_> {
    fn identity(&mut self, category: i32) -> Result<&Identity> {
        let formats = match &mut self.formats {
            Some(formats) => formats,
            none => none.insert(formats(&definitions(self.log, &self.resources)?)),
        };
        // Only a start with info can be compared, so until one is met there is nothing to learn.
        let Some(event) = self.start_events.get(category) else {
            return Ok(&Identity::Anonymous);
        };
        Ok(self.known.entry(category).or_insert_with(|| {
            let Some(format) = formats.get(&event).cloned() else {
                return Identity::Raw;
            };
            let positions: Vec<_> =
                self.keys.chunks(1).filter_map(|key| format.positions(key)).flatten().collect();
            match (format.codes.is_empty(), positions.is_empty()) {
                (true, _) => Identity::Anonymous,
                (_, true) => Identity::Values(format),
                _ => Identity::Keys(format, positions),
            }
        }))
    }
}
