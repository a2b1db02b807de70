//! Where an index is kept, and whether one that is there still fits its trace.

use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::build::Build;
use super::file::{IndexFile, MARK, VERSION};
use crate::base::error::{Error, Result};
use crate::base::resources::cache_folder;
use crate::slog2::reader::Reader;

/// A smaller trace is indexed in milliseconds, which is not worth a file.
const SMALLEST_KEPT: u64 = 1 << 20;

/// The same for equal traces, wherever they are, and almost never for others.
pub fn outline(reader: &Reader) -> u64 {
    let mut hasher = Xxh3::new();
    for head in reader.directory.iter() {
        (head.start.to_bits(), head.end.to_bits(), head.block.size).hash(&mut hasher);
    }
    hasher.finish()
}

/// The file that a trace is read from in place. What was converted, unpacked, piped or since
/// replaced has none.
pub fn own_file(reader: &Reader) -> Option<(PathBuf, Metadata)> {
    let source = &reader.nodes.source;
    let path = source.path()?.canonicalize().ok()?;
    let file = fs::metadata(&path).ok()?;
    source.is_at_path().then_some((path, file))
}

/// The index for `build`, from the cache if it can be. `map` is the number of its line map.
pub fn find_or_build(build: &Build<'_>, map: usize) -> Result<IndexFile> {
    let reader = build.reader;
    let is_worth_it = |(_, file): &(_, Metadata)| file.len() >= SMALLEST_KEPT;
    if let Some((path, trace)) = own_file(reader).filter(is_worth_it)
        && build.recipe.window.is_none()
    {
        let (places, fingerprint) = (places(&path, build, map), fingerprint(build, &trace));
        let open = |place: &PathBuf| {
            let file = place.is_file().then(|| File::open(place))?.ok()?;
            IndexFile::open(file, &place.display().to_string(), fingerprint)
        };
        if let Some(found) = places.iter().filter(|_| build.damaged.is_none()).find_map(open) {
            return Ok(found);
        }
        for place in places {
            let name = place.display().to_string();
            let Ok(file) = create(&place, trace.mode()) else { continue };
            let built = build.run(file, &name, fingerprint);
            match built.inspect_err(|_| drop(fs::remove_file(&place))) {
                Err(Error::Io { file, .. }) if file == name => {}
                other => return other,
            }
        }
    }
    build.run(reader.resources.temp_file()?, &reader.resources.temp_name(), 0)
}

fn fingerprint(build: &Build<'_>, trace: &Metadata) -> u64 {
    let mut hasher = Xxh3::new();
    (VERSION, outline(build.reader), build.lanes, build.share).hash(&mut hasher);
    (trace.len(), trace.ino(), trace.mtime(), trace.mtime_nsec()).hash(&mut hasher);
    (trace.ctime(), trace.ctime_nsec()).hash(&mut hasher);
    hasher.finish()
}

/// Beside the trace, and in the user's cache folder.
fn places(trace: &Path, build: &Build<'_>, map: usize) -> Vec<PathBuf> {
    let mut suffix = if map > 0 { format!(".map{map}") } else { String::new() };
    if build.share.of > 1 {
        suffix += &format!(".{}of{}", build.share.rank + 1, build.share.of);
    }
    suffix += ".index";
    let name = format!("{:016x}{suffix}", xxh3_64(trace.as_os_str().as_encoded_bytes()));
    let mut beside = trace.as_os_str().to_owned();
    beside.push(suffix);
    let cached = cache_folder().map(|folder| folder.join(name));
    [beside.into()].into_iter().chain(cached).collect()
}

/// A new file that only those who may read the trace can read. It takes the place of an index, but
/// of nothing else. Whoever still uses or writes the old one keeps it.
fn create(place: &Path, mode: u32) -> io::Result<File> {
    if place.is_file() {
        let mut start = Vec::new();
        File::open(place)?.take(MARK.len() as u64).read_to_end(&mut start)?;
        if MARK.starts_with(&start) {
            fs::remove_file(place)?;
        }
    }
    DirBuilder::new().recursive(true).mode(0o700).create(place.parent().unwrap_or(place))?;
    File::options().read(true).write(true).create_new(true).mode(mode & 0o644).open(place)
}
