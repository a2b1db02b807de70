//! What the processes that share an index say to each other. `sample::mpi` carries it.

use std::collections::HashMap;
use std::ffi::OsString;

use byteorder::{ByteOrder, LittleEndian as Le};
use serde::{Deserialize, Serialize};

use super::Recipe;
use super::cache::outline;
use super::shard::{Question, Shard, Share};
use crate::base::error::{Error, Result};
use crate::base::resources::Resources;
use crate::sample::rows::lanes;

/// The other processes, as rank 0 sees them.
pub trait Peers: Send + Sync {
    /// How many processes there are, rank 0 included.
    fn size(&self) -> u32;

    /// Sends `message` to all others, calls `meanwhile`, and returns their replies by rank.
    fn exchange(&self, message: &[u8], meanwhile: &mut dyn FnMut()) -> Vec<Vec<u8>>;
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The reply is the index's contents, as JSON.
    Open { id: u64, path: OsString, outline: u64, recipe: Recipe },
    /// With the tracks for each rank. The reply is each answer after its length.
    Ask { id: u64, question: Question, tracks: Vec<Vec<u32>> },
}

/// The last byte of a reply. After a failure, the rest is its message.
const DONE: u8 = 0;
const FAILED: u8 = 1;

/// Does `own` while the peers work on `request`, and returns its result and their replies.
pub fn together<T>(
    peers: Option<&dyn Peers>,
    request: impl FnOnce() -> Request,
    own: impl Fn() -> T,
) -> Result<(T, Vec<Vec<u8>>)> {
    let Some(peers) = peers else { return Ok((own(), Vec::new())) };
    let message =
        serde_json::to_vec(&request()).map_err(|error| Error::Limit(error.to_string()))?;
    let mut result = None;
    let mut replies = peers.exchange(&message, &mut || result = Some(own()));
    for (rank, reply) in (1..).zip(&mut replies) {
        if reply.pop() != Some(DONE) {
            return Err(Error::input(&format!("MPI rank {rank}"), String::from_utf8_lossy(reply)));
        }
    }
    Ok((result.unwrap_or_else(own), replies))
}

/// The answers in a reply to [`Request::Ask`].
pub fn answers(reply: &[u8]) -> Vec<Vec<u32>> {
    let (mut words, mut answers) = (reply.chunks_exact(4).map(Le::read_u32), Vec::new());
    while let Some(length) = words.next() {
        answers.push(words.by_ref().take(length as usize).collect());
    }
    answers
}

/// A process other than rank 0.
#[cfg_attr(not(feature = "mpi"), allow(dead_code))]
pub struct Follower {
    share: Share,
    resources: Resources,
    shards: HashMap<u64, Shard>,
}

#[cfg_attr(not(feature = "mpi"), allow(dead_code))]
impl Follower {
    pub fn new(rank: u32, of: u32, resources: &Resources) -> Self {
        Self { share: Share { rank, of }, resources: resources.clone(), shards: HashMap::new() }
    }

    pub fn reply(&mut self, message: &[u8]) -> Vec<u8> {
        let (mut reply, status) = match self.work(message) {
            Ok(reply) => (reply, DONE),
            Err(error) => (error.to_string().into_bytes(), FAILED),
        };
        reply.push(status);
        reply
    }

    fn work(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        let foreign = || Error::Usage("the ranks do not run the same program".to_owned());
        match serde_json::from_slice(message).map_err(|_| foreign())? {
            Request::Open { id, path, outline: expected, recipe } => {
                let reader = crate::formats::open(path, &self.resources)?;
                if outline(&reader) != expected {
                    return Err(Error::input(
                        reader.name(),
                        "it is not the trace that rank 0 has: give every rank the same file",
                    ));
                }
                let lanes = lanes(&reader.timelines(recipe.map.as_deref())?);
                let shard = Shard::open(&reader, &recipe, &lanes, self.share)?;
                let reply = serde_json::to_vec(&shard.file().contents).map_err(|_| foreign());
                self.shards.insert(id, shard);
                reply
            }
            Request::Ask { id, question, tracks } => {
                let shard = self.shards.get(&id).ok_or_else(foreign)?;
                let answers = shard.answer(question, &tracks[self.share.rank as usize])?;
                let framed =
                    answers.into_iter().flat_map(|a| [a.len() as u32].into_iter().chain(a));
                Ok(framed.flat_map(u32::to_le_bytes).collect())
            }
        }
    }
}
