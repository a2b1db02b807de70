//! Small OTF2 archives, byte by byte. `otf2-print` checks that they are what they claim to be.

use std::fs;
use std::path::Path;

/// One field of a record.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    /// Compressed.
    N(u64),
    Byte(u8),
    Full(u64),
    Text(&'a str),
}
use Field::*;

pub const UNDEFINED: Field<'static> = N(u64::MAX);

const CHUNK_SIZE: usize = 1 << 20;

/// A file of definitions or of events.
pub struct Records {
    bytes: Vec<u8>,
    big_endian: bool,
    count: u64,
}

impl Records {
    pub fn new(big_endian: bool) -> Self {
        let mut file =
            Self { bytes: vec![3, if big_endian { 0x23 } else { 0x42 }], big_endian, count: 0 };
        file.bytes.extend(file.encode(&[Full(1), Full(0)]));
        file
    }

    fn encode(&self, fields: &[Field<'_>]) -> Vec<u8> {
        let ordered = |n: u64, size: usize| match self.big_endian {
            true => n.to_be_bytes()[8 - size..].to_vec(),
            false => n.to_le_bytes()[..size].to_vec(),
        };
        let one = |field: &Field<'_>| match *field {
            N(u64::MAX) => vec![0xff],
            N(n) => {
                let size = 8 - n.leading_zeros() as usize / 8;
                [vec![size as u8], ordered(n, size)].concat()
            }
            Byte(byte) => vec![byte],
            Full(n) => ordered(n, 8),
            Text(text) => [text.as_bytes(), b"\0"].concat(),
        };
        fields.iter().flat_map(one).collect()
    }

    pub fn define(&mut self, kind: u8, fields: &[Field<'_>]) -> &mut Self {
        let fields = self.encode(fields);
        self.count += 1;
        let head = match fields.len() {
            size @ ..0xff => vec![kind, size as u8],
            size => self.encode(&[Byte(kind), Byte(0xff), Full(size as u64)]),
        };
        self.bytes.extend(head.iter().chain(&fields));
        self
    }

    /// Ends the chunk, and starts another with the same header.
    pub fn next_chunk(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(CHUNK_SIZE), 0);
        self.bytes.extend_from_within(..18);
    }

    pub fn event(&mut self, time: u64, kind: u8, fields: &[Field<'_>]) -> &mut Self {
        self.bytes.extend(self.encode(&[Byte(5), Full(time)]));
        if ![12, 13, 16, 17, 21].contains(&kind) {
            return self.define(kind, fields);
        }
        self.bytes.extend(self.encode(&[&[Byte(kind)], fields].concat()));
        self
    }

    pub fn save(&self, path: &Path) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, [&self.bytes[..], &[2, 1]].concat()).unwrap();
    }

    /// Writes these global definitions as `NAME.def`, and their anchor as `NAME.otf2`.
    pub fn save_archive(&self, name: &Path, locations: u64) {
        self.save(&name.with_extension("def"));
        let versions = [3, 2, 3, 0, 2].map(Byte);
        let rest = [
            Full(CHUNK_SIZE as u64),
            Full(CHUNK_SIZE as u64),
            Byte(1),
            Byte(1),
            Full(locations),
            Full(self.count),
        ];
        // Three empty strings, no properties, a trace id, no snapshots and no thumbnails.
        let tail = [0; 3 + 4 + 8 + 4 + 4];
        let fields = self.encode(&[&[Text("OTF2")], &versions[..], &rest].concat());
        fs::write(
            name.with_extension("otf2"),
            [&self.bytes[..2], &fields, &tail, &[2, 1]].concat(),
        )
        .unwrap();
    }
}
