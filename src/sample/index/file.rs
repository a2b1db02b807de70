//! The index file: a mark, the blocks of all tracks, their entries track by track, the contents as
//! JSON, and a trailer that is written last. Numbers are little-endian.
//!
//! The trailer has a checksum of the contents, those one of each track's entries, and an entry one
//! of its block. So damage is noticed wherever it is, without reading more than a question needs.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;

use byteorder::{ByteOrder, LittleEndian as Le};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::track::{Cursor, Damaged, Entry, MAX_BLOCK, Word};
use crate::base::budget::Share;
use crate::base::error::{Error, InFile, Result};
use crate::base::resources::Resources;
use crate::base::sorter::Sorter;
use crate::trace::call_path::PathId;

/// How an index of any version starts.
pub const MARK: &[u8] = b"slog2-tools timeline index\n";
/// Part of the fingerprint, so that an index of another version is rebuilt.
pub const VERSION: u32 = 2;

/// The offsets of the entries and of the contents, the size of the contents, and a checksum of those
/// that is seeded with the trace's fingerprint and the offset of the entries.
const TRAILER: usize = 32;
const MIN_BLOCK: usize = 192;

/// What an index holds besides records.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Contents {
    /// The parent and the category of each path but the root.
    pub paths: Vec<(PathId, i32)>,
    /// The lane, the category and the track of each counter.
    pub counters: Vec<(u32, i32, u32)>,
    /// The lanes that have counters and no calls.
    pub only_counters: Vec<u32>,
    /// How many there are in all lanes, whoever's share those are.
    pub arrows: u64,
    pub events: u64,
    /// For each track: the number of entries up to its last, and the checksum of its own.
    pub tracks: Vec<(u64, u64)>,
}

/// The checksum of a track's entries, with one more.
fn chained(checksum: u64, entry: &[u8]) -> u64 {
    xxh3_64_with_seed(entry, checksum)
}

/// Takes records in time order for each track, and holds one block of each.
pub struct TrackWriter {
    out: BufWriter<File>,
    name: String,
    size: u64,
    block_size: usize,
    blocks: Vec<Vec<u8>>,
    entries: Sorter,
    failure: Option<Error>,
}

impl TrackWriter {
    /// A writer that holds about `memory` bytes when `busy` of its `tracks` are in use.
    pub fn new(
        file: File,
        name: &str,
        [tracks, busy]: [usize; 2],
        memory: usize,
        resources: &Resources,
    ) -> Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 20, file);
        out.write_all(MARK).and_then(|()| out.flush()).in_file(name)?;
        Ok(Self {
            out,
            name: name.to_owned(),
            size: MARK.len() as u64,
            block_size: (memory / busy.max(1)).clamp(MIN_BLOCK, MAX_BLOCK),
            blocks: vec![Vec::new(); tracks],
            entries: Sorter::new(resources, Share::SideSort),
            failure: None,
        })
    }

    pub fn add_track(&mut self) -> u32 {
        self.blocks.push(Vec::new());
        self.blocks.len() as u32 - 1
    }

    pub fn is_unused(&self, track: u32) -> bool {
        self.blocks[track as usize].is_empty()
    }

    /// From `time` on, `word` holds. A failure waits for [`Self::check`].
    #[inline]
    pub fn record<W: Word>(&mut self, track: u32, time: f64, word: W) {
        let mut record = [0; 16];
        Le::write_f64(&mut record, time);
        Le::write_u64(&mut record[8..], word.bits());
        let (block, record) = (&mut self.blocks[track as usize], &record[..W::RECORD]);
        if let Some(last) = block.rchunks_exact_mut(W::RECORD).next() {
            if Le::read_f64(last) == time {
                return last.copy_from_slice(record);
            } else if last[8..] == record[8..] {
                return;
            }
        }
        if block.capacity() - block.len() < W::RECORD {
            self.make_room(track);
        }
        self.blocks[track as usize].extend_from_slice(record);
    }

    #[cold]
    fn make_room(&mut self, track: u32) {
        let block = &mut self.blocks[track as usize];
        match block.capacity() {
            0 => block.reserve_exact(MIN_BLOCK),
            room if room < self.block_size => {
                block.reserve_exact(self.block_size.max(room + 16) - block.len());
            }
            _ => self.failure = self.failure.take().or(self.flush(track).err()),
        }
    }

    fn flush(&mut self, track: u32) -> Result<()> {
        let block = &mut self.blocks[track as usize];
        let entry = Entry::of(block, self.size).encode();
        let (key, written) = ([track.into(), self.size, 0], self.out.write_all(block));
        self.size += block.len() as u64;
        block.clear();
        written.in_file(&self.name)?;
        self.entries.push(key, [&entry])
    }

    #[inline]
    pub fn check(&mut self) -> Result<()> {
        if self.failure.is_none() { Ok(()) } else { self.failure.take().map_or(Ok(()), Err) }
    }

    pub fn finish(mut self, mut contents: Contents, fingerprint: u64) -> Result<IndexFile> {
        self.check()?;
        for track in 0..self.blocks.len() as u32 {
            if !self.is_unused(track) {
                self.flush(track)?;
            }
        }
        contents.tracks = vec![(0, 0); std::mem::take(&mut self.blocks).len()];
        let Self { mut out, name, size, entries, .. } = self;
        entries.finish()?.for_each(|key, entry| {
            let (count, checksum) = &mut contents.tracks[key[0] as usize];
            *count += 1;
            *checksum = chained(*checksum, entry);
            out.write_all(entry).in_file(&name)
        })?;
        let mut count = 0;
        for (end, _) in &mut contents.tracks {
            count += *end;
            *end = count;
        }
        let json = serde_json::to_vec(&contents).expect("the contents are plain numbers");
        let contents_at = size + count * Entry::SIZE as u64;
        let checksum = xxh3_64_with_seed(&json, fingerprint ^ size);
        let trailer = [size, contents_at, json.len() as u64, checksum].map(u64::to_le_bytes);
        out.write_all(&json).and_then(|()| out.write_all(trailer.as_flattened())).in_file(&name)?;
        let file = out.into_inner().map_err(|failure| failure.into_error()).in_file(&name)?;
        Ok(IndexFile { name, file, entries_at: size, contents })
    }
}

/// A finished index. It is read and not mapped, since a mapped file that is cut kills its reader.
pub struct IndexFile {
    pub name: String,
    file: File,
    entries_at: u64,
    pub contents: Contents,
}

impl IndexFile {
    /// `None` unless the file is a finished index of the trace that has this fingerprint.
    pub fn open(file: File, name: &str, fingerprint: u64) -> Option<Self> {
        let trailer_at = file.metadata().ok()?.len().checked_sub(TRAILER as u64)?;
        let (mut mark, mut trailer) = ([0; MARK.len()], [0; TRAILER]);
        file.read_exact_at(&mut mark, 0).ok()?;
        file.read_exact_at(&mut trailer, trailer_at).ok()?;
        let [entries_at, contents_at, size, checksum] =
            [0, 8, 16, 24].map(|at| Le::read_u64(&trailer[at..]));
        if mark != MARK || contents_at.checked_add(size)? != trailer_at {
            return None;
        }
        let mut json = vec![0; size as usize];
        file.read_exact_at(&mut json, contents_at).ok()?;
        if checksum != xxh3_64_with_seed(&json, fingerprint ^ entries_at) {
            return None;
        }
        let contents = serde_json::from_slice(&json).ok()?;
        Some(Self { name: name.to_owned(), file, entries_at, contents })
    }

    /// Has `read` go through a track, and returns its result if all that it met was sound.
    pub fn read<W: Word, T>(
        &self,
        track: u32,
        read: impl FnOnce(&mut Cursor<'_, W>) -> T,
    ) -> Result<T, Damaged> {
        let mut cursor = self.track(track)?;
        let result = read(&mut cursor);
        cursor.finish().map(|()| result)
    }

    /// The start of a track. One that the index lacks is empty.
    fn track<W: Word>(&self, track: u32) -> Result<Cursor<'_, W>, Damaged> {
        let tracks = &self.contents.tracks;
        let Some(&(end, checksum)) = tracks.get(track as usize) else {
            return Ok(Cursor::new(&self.file, Vec::new()));
        };
        let start = track.checked_sub(1).map_or(0, |before| tracks[before as usize].0);
        let mut bytes = vec![0; (end - start) as usize * Entry::SIZE];
        let offset = self.entries_at + start * Entry::SIZE as u64;
        self.file.read_exact_at(&mut bytes, offset).map_err(|_| Damaged)?;
        let (entries, _) = bytes.as_chunks::<{ Entry::SIZE }>();
        if entries.iter().fold(0, |sum, entry| chained(sum, entry)) != checksum {
            return Err(Damaged);
        }
        Ok(Cursor::new(&self.file, entries.iter().map(Entry::decode).collect()))
    }
}
