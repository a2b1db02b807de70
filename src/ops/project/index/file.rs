//! The index file: a mark, the chunks of all tracks, their entries track by track, the contents as
//! JSON, and a trailer that is written last. Numbers are little-endian.

use std::fs::File;
use std::io::{BufWriter, Write};

use byteorder::{ByteOrder, LittleEndian as Le};
use memmap2::Mmap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::track::{Cursor, Entry, Word};
use crate::trace::call_path::PathId;
use crate::trace::error::{Error, InFile, Result};
use crate::trace::resources::Resources;
use crate::trace::sorter::Sorter;

/// How an index of any version starts.
pub const MARK: &[u8] = b"slog2-tools timeline index\n";
/// Part of the fingerprint, so that an index of another version is rebuilt.
pub const VERSION: u32 = 1;

/// The offsets of the entries and of the contents, and a checksum of the contents that is seeded
/// with the trace's fingerprint.
const TRAILER: usize = 24;
const SMALLEST_CHUNK: usize = 192;
const LARGEST_CHUNK: usize = 96 << 10;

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
    /// For each track, the number of entries up to its last.
    pub track_ends: Vec<u64>,
}

/// Takes records in time order for each track, and holds one chunk of each.
pub struct TrackWriter {
    out: BufWriter<File>,
    name: String,
    size: u64,
    chunk_size: usize,
    chunks: Vec<Vec<u8>>,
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
            chunk_size: (memory / busy.max(1)).clamp(SMALLEST_CHUNK, LARGEST_CHUNK),
            chunks: vec![Vec::new(); tracks],
            entries: Sorter::new(resources, 8),
            failure: None,
        })
    }

    pub fn add_track(&mut self) -> u32 {
        self.chunks.push(Vec::new());
        self.chunks.len() as u32 - 1
    }

    pub fn is_unused(&self, track: u32) -> bool {
        self.chunks[track as usize].is_empty()
    }

    /// From `time` on, `word` holds. A failure waits for [`Self::check`].
    #[inline]
    pub fn record<W: Word>(&mut self, track: u32, time: f64, word: W) {
        let mut record = [0; 16];
        Le::write_f64(&mut record, time);
        Le::write_u64(&mut record[8..], word.bits());
        let (chunk, record) = (&mut self.chunks[track as usize], &record[..W::RECORD]);
        if let Some(last) = chunk.rchunks_exact_mut(W::RECORD).next() {
            if Le::read_f64(last) == time {
                return last.copy_from_slice(record);
            } else if last[8..] == record[8..] {
                return;
            }
        }
        if chunk.capacity() - chunk.len() < W::RECORD {
            self.make_room(track);
        }
        self.chunks[track as usize].extend_from_slice(record);
    }

    #[cold]
    fn make_room(&mut self, track: u32) {
        let chunk = &mut self.chunks[track as usize];
        match chunk.capacity() {
            0 => chunk.reserve_exact(SMALLEST_CHUNK),
            room if room < self.chunk_size => {
                chunk.reserve_exact(self.chunk_size.max(room + 16) - chunk.len());
            }
            _ => self.failure = self.failure.take().or(self.flush(track).err()),
        }
    }

    fn flush(&mut self, track: u32) -> Result<()> {
        let chunk = &mut self.chunks[track as usize];
        let mut entry: Entry = [0; 24];
        Le::write_u64_into(&[Le::read_u64(chunk), self.size, chunk.len() as u64], &mut entry);
        let (key, written) = ([track.into(), self.size, 0], self.out.write_all(chunk));
        self.size += chunk.len() as u64;
        chunk.clear();
        written.in_file(&self.name)?;
        self.entries.push(key, [&entry])
    }

    #[inline]
    pub fn check(&mut self) -> Result<()> {
        if self.failure.is_none() { Ok(()) } else { self.failure.take().map_or(Ok(()), Err) }
    }

    pub fn finish(mut self, mut contents: Contents, fingerprint: u64) -> Result<IndexFile> {
        self.check()?;
        for track in 0..self.chunks.len() as u32 {
            if !self.is_unused(track) {
                self.flush(track)?;
            }
        }
        contents.track_ends = vec![0; std::mem::take(&mut self.chunks).len()];
        let Self { mut out, name, size, entries, .. } = self;
        entries.finish()?.for_each(|key, entry| {
            contents.track_ends[key[0] as usize] += 1;
            out.write_all(entry).in_file(&name)
        })?;
        let mut count = 0;
        for end in &mut contents.track_ends {
            count += *end;
            *end = count;
        }
        let json = serde_json::to_vec(&contents).expect("the contents are plain numbers");
        let contents_at = size + count * size_of::<Entry>() as u64;
        let trailer = [size, contents_at, xxh3_64_with_seed(&json, fingerprint)];
        let tail = [&json, trailer.map(u64::to_le_bytes).as_flattened()].concat();
        out.write_all(&tail).and_then(|()| out.flush()).in_file(&name)?;
        let bytes = map(out.get_ref()).in_file(&name)?;
        Ok(IndexFile { name, bytes, entries_at: size as usize, contents })
    }
}

fn map(file: &File) -> std::io::Result<Mmap> {
    // SAFETY: a finished index is never written again; a stale one is unlinked, not truncated.
    unsafe { Mmap::map(file) }
}

/// A finished index, mapped into memory.
pub struct IndexFile {
    pub name: String,
    bytes: Mmap,
    entries_at: usize,
    pub contents: Contents,
}

impl IndexFile {
    /// `None` unless the file is a whole index of the trace that has this fingerprint.
    pub fn open(file: &File, name: &str, fingerprint: u64) -> Option<Self> {
        let bytes = map(file).ok()?;
        let (body, trailer) = bytes.split_last_chunk::<TRAILER>()?;
        let [entries_at, contents_at, sum] = [0, 8, 16].map(|at| Le::read_u64(&trailer[at..]));
        let json = body.get(contents_at as usize..)?;
        let entries = contents_at.checked_sub(entries_at)? / size_of::<Entry>() as u64;
        if !body.starts_with(MARK) || sum != xxh3_64_with_seed(json, fingerprint) {
            return None;
        }
        let contents: Contents = serde_json::from_slice(json).ok()?;
        let ends = &contents.track_ends;
        let is_sound = ends.is_sorted()
            && ends.last().is_none_or(|&last| last == entries)
            && (0..).zip(&contents.paths).all(|(before, path)| path.0 <= before);
        let (name, entries_at) = (name.to_owned(), entries_at as usize);
        is_sound.then_some(Self { name, bytes, entries_at, contents })
    }

    /// The start of a track. One that the index lacks is empty.
    pub fn track<W: Word>(&self, track: u32) -> Cursor<'_, W> {
        let ends = &self.contents.track_ends;
        let end = |track: u32| ends.get(track as usize).map_or(0, |&end| end as usize);
        let (entries, _) = self.bytes[self.entries_at..].as_chunks();
        let own = entries.get(track.checked_sub(1).map_or(0, end)..end(track));
        Cursor::new(&self.bytes, own.unwrap_or_default())
    }
}
