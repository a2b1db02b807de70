//! The memory that an analysis holds. It is claimed before it is allocated, and cannot spill.

use std::hash::Hash;
use std::io;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;

#[cfg(test)]
use crate::base::budget::MIN_LIMIT;
use crate::base::error::{Error, Result};
use crate::base::resources::Resources;
use crate::base::system::reserve_in_large_pages;
use crate::base::units::show_size;

/// One limit, which all clones and all that [`Budget::for_file`] makes share.
#[derive(Debug, Clone)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    file: String,
    limit: usize,
    used: Arc<AtomicUsize>,
}

impl Budget {
    pub fn new(resources: &Resources) -> Self {
        let limit = resources.limit();
        Self(Arc::new(Account { file: String::new(), limit, used: Arc::default() }))
    }

    /// The same memory, with refusals that name `file`.
    pub fn for_file(&self, file: &str) -> Self {
        let used = self.0.used.clone();
        Self(Arc::new(Account { file: file.to_owned(), limit: self.0.limit, used }))
    }

    pub fn limit(&self) -> usize {
        self.0.limit
    }

    pub fn claim(&self, bytes: usize) -> Result<Claim> {
        let mut claim = self.empty_claim();
        claim.grow(bytes).map(|()| claim)
    }

    pub fn empty_claim(&self) -> Claim {
        Claim { budget: self.clone(), bytes: 0 }
    }

    /// An empty vector.
    pub fn vec<T>(&self) -> Held<T> {
        Held { items: Vec::new(), claim: self.empty_claim() }
    }

    /// A vector with `count` copies of `item`.
    pub fn filled<T: Clone>(&self, count: usize, item: T) -> Result<Held<T>> {
        let claim = self.claim(count.saturating_mul(size_of::<T>()))?;
        Ok(Held { items: vec![item; count], claim })
    }

    /// For what has outgrown its 32-bit numbers, which takes a `--memory` of tens of gigabytes.
    pub fn too_many(&self) -> Error {
        let what = "it has over 2 billion call paths or rows of values: take a part of the trace";
        Error::input(&self.0.file, what)
    }

    #[cold]
    fn refusal(&self) -> Error {
        let what = format!(
            "its call paths and their values take more than {} of memory: raise --memory, or take \
            a part of a trace with --ranks, --time or --exclude",
            show_size(self.0.limit as u64)
        );
        Error::input(&self.0.file, what)
    }
}

/// Bytes of a budget, which go back to it when this is dropped.
#[derive(Debug)]
pub struct Claim {
    budget: Budget,
    bytes: usize,
}

impl Claim {
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        let Account { limit, used, .. } = &*self.budget.0;
        let fitting = |used: usize| used.checked_add(bytes).filter(|sum| sum <= limit);
        used.fetch_update(Relaxed, Relaxed, fitting).map_err(|_| self.budget.refusal())?;
        self.bytes += bytes;
        Ok(())
    }

    pub fn shrink(&mut self, bytes: usize) {
        self.budget.0.used.fetch_sub(bytes, Relaxed);
        self.bytes -= bytes;
    }

    /// Makes room for one more entry in the one map that this claim is for.
    #[inline]
    pub fn make_room<K: Hash + Eq, V>(&mut self, map: &mut HashMap<K, V>) -> Result<()> {
        if map.len() < map.capacity() {
            return Ok(());
        }
        // A table is at most 7/8 full, has a control byte for each entry, and is copied to one of
        // twice its size.
        let old = self.bytes;
        self.grow(2 * map.capacity().max(4) * (size_of::<(K, V)>() + 1) * 8 / 7)?;
        map.reserve(1);
        self.shrink(old);
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shrink(self.bytes);
    }
}

/// A vector whose capacity is claimed.
#[derive(Debug)]
pub struct Held<T> {
    items: Vec<T>,
    claim: Claim,
}

impl<T> Held<T> {
    #[inline]
    fn reserve(&mut self, more: usize) -> Result<()> {
        if more <= self.items.capacity() - self.items.len() { Ok(()) } else { self.grow(more) }
    }

    /// It grows by an eighth, so that little of a budget goes to spare room.
    #[cold]
    fn grow(&mut self, more: usize) -> Result<()> {
        let more = more.max(self.items.len() / 8);
        self.claim_room(more).map(|()| self.items.reserve_exact(more))
    }

    fn claim_room(&mut self, more: usize) -> Result<()> {
        let bytes = self.items.len().saturating_add(more).saturating_mul(size_of::<T>());
        self.claim.grow(bytes.saturating_sub(self.claim.bytes))
    }

    /// Makes room for all that a large vector will ever have.
    pub fn reserve_for_good(&mut self, more: usize) -> Result<()> {
        self.claim_room(more).map(|()| reserve_in_large_pages(&mut self.items, more))
    }

    #[inline]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.reserve(1).map(|()| self.items.push(item))
    }

    /// Lengthens it to at least `len` items.
    #[inline]
    pub fn pad(&mut self, len: usize, item: T) -> Result<()>
    where
        T: Clone,
    {
        if len > self.items.len() {
            self.reserve(len - self.items.len())?;
            self.items.resize(len, item);
        }
        Ok(())
    }

    pub fn extend_from_slice(&mut self, items: &[T]) -> Result<()>
    where
        T: Clone,
    {
        self.reserve(items.len()).map(|()| self.items.extend_from_slice(items))
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
    }

    /// Keeps the first `len` items, and gives all other room back.
    pub fn shrink_to(&mut self, len: usize) {
        self.items.truncate(len);
        self.items.shrink_to_fit();
        self.claim.shrink(self.claim.bytes - size_of_val(&self.items[..]));
    }
}

impl<T> Deref for Held<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for Held<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl AsRef<[u8]> for Held<u8> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// A refusal is the cause inside the I/O error.
impl io::Write for Held<u8> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.extend_from_slice(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
impl Budget {
    pub fn for_tests() -> Self {
        Self::new(&Resources { memory: MIN_LIMIT, is_memory_chosen: true, ..Resources::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_share_one_limit_and_what_is_dropped_is_free_again() {
        let budget = Budget::for_tests();
        let most = budget.for_file("a").filled(MIN_LIMIT / 8 - 1, 0.0).unwrap();
        let mut rest = budget.for_file("b").vec();
        rest.push(1.0).unwrap();
        let refusal = rest.push(2.0).unwrap_err().to_string();
        assert!(refusal.starts_with("b: ") && refusal.contains("16.0 MiB"), "{refusal}");
        drop(most);
        rest.push(2.0).unwrap();
        assert_eq!(*rest, [1.0, 2.0]);
    }
}
