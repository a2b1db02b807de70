//! The tree of calling contexts in `meta.db`, reduced to entry points and functions.

use foldhash::HashMap;

use super::db::Db;
use crate::base::error::Result;

const CONTEXT_SECTION: u64 = 3;
const CONTEXT_SIZE: u64 = 0x20;
const FUNCTION_LIKE: u64 = 0;
const DEEPEST: u32 = 100_000;

/// Where a frame's name is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name {
    /// At this pointer to a string.
    Entry(u64),
    /// In the function at this place, which is 0 for an unknown one.
    Function(u64),
}

/// One call. Frame 0 is above all others, and stands for not running.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    pub parent: u32,
    pub depth: u32,
    pub name: Name,
}

pub struct Contexts {
    pub frames: Vec<Frame>,
    /// The innermost frame of each context.
    pub frame_of: HashMap<u32, u32>,
}

impl Contexts {
    pub fn read(meta: &mut Db) -> Result<Self> {
        let root = Frame { parent: 0, depth: 0, name: Name::Function(0) };
        let mut contexts = Self { frames: vec![root], frame_of: [(0, 0)].into_iter().collect() };
        let (entries, mut unread) = (meta.array(CONTEXT_SECTION, 2, CONTEXT_SIZE)?, Vec::new());
        for at in (0..entries.count).map(|index| entries.at(index)) {
            unread.push((at, contexts.add(meta, at, 0, Some(Name::Entry(at + 0x18)))?));
        }
        while let Some((parent_at, parent)) = unread.pop() {
            let mut at = meta.pointer(parent_at + 8)?;
            let end = at + meta.pointer(parent_at)?;
            while at < end {
                let has_function = meta.number(at + 0x14, 1)? & 1 == 1;
                let name = match meta.number(at + 0x16, 1)? {
                    FUNCTION_LIKE if has_function => {
                        Some(Name::Function(meta.pointer(at + CONTEXT_SIZE)?))
                    }
                    FUNCTION_LIKE => Some(Name::Function(0)),
                    _ => None,
                };
                unread.push((at, contexts.add(meta, at, parent, name)?));
                at += CONTEXT_SIZE + 8 * meta.number(at + 0x17, 1)?;
            }
        }
        Ok(contexts)
    }

    /// Adds the context at `at`, which is a call if it has a name. Returns its frame.
    fn add(&mut self, meta: &mut Db, at: u64, parent: u32, name: Option<Name>) -> Result<u32> {
        let depth = self.frames[parent as usize].depth + 1;
        self.frames.extend(name.map(|name| Frame { parent, depth, name }));
        let frame = if name.is_some() { self.frames.len() as u32 - 1 } else { parent };
        match self.frame_of.insert(meta.number(at + 0x10, 4)? as u32, frame) {
            Some(_) => Err(meta.damaged(at, "a context is in the tree twice")),
            None if depth > DEEPEST => {
                Err(meta.damaged(at, "calls nest past the limit of 100,000"))
            }
            None => Ok(frame),
        }
    }
}

impl Name {
    pub fn read(self, meta: &mut Db) -> Result<String> {
        let at = match self {
            Name::Entry(at) => return Ok(meta.string(at)?.unwrap_or("unknown entry".to_owned())),
            Name::Function(0) => return Ok("<unknown procedure>".to_owned()),
            Name::Function(at) => at,
        };
        if let Some(name) = meta.string(at)?.filter(|name| !name.is_empty()) {
            return Ok(name);
        }
        // A function without a name is known by its module and offset, or its file and line.
        let (owner, place) = match meta.pointer(at + 8)? {
            0 => (meta.pointer(at + 0x18)?, format!("line {}", meta.number(at + 0x20, 4)?)),
            module => (module, format!("{:#x}", meta.number(at + 0x10, 8)?)),
        };
        let path = if owner == 0 { None } else { meta.string(owner + 8)? }.unwrap_or_default();
        Ok(format!("<unknown procedure> {place} [{}]", path.rsplit('/').next().unwrap_or_default()))
    }
}
