//! A map from ids to values that costs an array look-up for the small ids most traces use.

use foldhash::HashMap;

const LOWEST_DENSE: i32 = -16;
const DENSE_IDS: usize = 1 << 18;

/// A map from `i32` to small `Copy` values.
#[derive(Debug, Clone)]
pub struct IntMap<T> {
    dense: Vec<Option<T>>,
    sparse: HashMap<i32, T>,
}

impl<T> Default for IntMap<T> {
    fn default() -> Self {
        let (dense, sparse) = Default::default();
        Self { dense, sparse }
    }
}

fn place(id: i32) -> usize {
    id.wrapping_sub(LOWEST_DENSE) as u32 as usize
}

impl<T: Copy> IntMap<T> {
    #[inline(always)]
    pub fn get(&self, id: i32) -> Option<T> {
        match self.dense.get(place(id)) {
            Some(&value) => value,
            None if self.sparse.is_empty() => None,
            None => self.get_sparse(id),
        }
    }

    #[inline(never)]
    fn get_sparse(&self, id: i32) -> Option<T> {
        self.sparse.get(&id).copied()
    }

    pub fn insert(&mut self, id: i32, value: T) {
        let at = place(id);
        if at >= DENSE_IDS {
            self.sparse.insert(id, value);
            return;
        }
        if at >= self.dense.len() {
            self.dense.resize(at + 1, None);
        }
        self.dense[at] = Some(value);
    }

    pub fn remove(&mut self, id: i32) {
        match self.dense.get_mut(place(id)) {
            Some(value) => *value = None,
            None => _ = self.sparse.remove(&id),
        }
    }

    #[inline(always)]
    pub fn get_or_insert_with(&mut self, id: i32, make: impl FnOnce() -> T) -> T {
        match self.get(id) {
            Some(value) => value,
            None => self.insert_with(id, make),
        }
    }

    #[cold]
    #[inline(never)]
    fn insert_with(&mut self, id: i32, make: impl FnOnce() -> T) -> T {
        let value = make();
        self.insert(id, value);
        value
    }
}

impl<T: Copy> FromIterator<(i32, T)> for IntMap<T> {
    fn from_iter<I: IntoIterator<Item = (i32, T)>>(pairs: I) -> Self {
        let mut map = Self::default();
        pairs.into_iter().for_each(|(id, value)| map.insert(id, value));
        map
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_id_is_a_key() {
        let ids = [i32::MIN, -17, -16, 0, 262_127, 262_128, i32::MAX];
        let map: IntMap<i32> = ids.iter().map(|&id| (id, !id)).collect();
        assert_eq!(ids.map(|id| map.get(id)), ids.map(|id| Some(!id)));
        assert_eq!((map.get(1), map.get(-99)), (None, None));
    }
}
