//! The traces that are served, their indexes, and the part of them that a request names.

use std::ops::{ControlFlow, RangeInclusive};
use std::sync::{Arc, OnceLock};

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tokio::sync::{Mutex, Semaphore};

use super::reply::{Refusal, blocking};
use super::{Later, lock};
use crate::base::budget::Share;
use crate::base::error::{Error, Result};
use crate::base::int_map::IntMap;
use crate::base::resources::Resources;
use crate::sample::rows::by_line;
use crate::slog2::reader::Reader;
use crate::trace::drawable::Drawable;
use crate::trace::order::Order;
use crate::view::{Grid, Index, Indexer};

/// The page starts with so many traces, side by side.
const FIRST_SHOWN: usize = 2;
/// The jobs that one request has under way at most.
const MOST_AHEAD: usize = 8;
/// The drawables that one job reads.
const STRIDE: usize = 100_000;

pub struct Traces {
    /// Each trace, and a place for each of its line maps.
    all: std::sync::Mutex<Vec<(Arc<Reader>, Vec<Slot>)>>,
    /// How many of them were there at the start, and where the others come from.
    first: usize,
    later: Later,
    indexer: Indexer,
    /// Held while an index is built, which may take all of `--memory`.
    building: Arc<Mutex<()>>,
    /// Readings of drawables share the memory. Long ones leave room for clicks and arrows.
    quick_readings: Semaphore,
    long_readings: Semaphore,
    pub ahead: usize,
}

type Slot = Arc<OnceLock<Arc<Mapped>>>;

/// A trace under one of its line maps.
pub struct Mapped {
    pub reader: Arc<Reader>,
    pub map: usize,
    pub index: Index,
    /// The row of each line's calls, or else of its first counter.
    rows: IntMap<u32>,
}

/// How long a reading of drawables may take.
#[derive(Clone, Copy)]
pub enum Reading {
    Quick,
    Long,
}

impl Mapped {
    fn open(reader: Arc<Reader>, map: usize, indexer: &Indexer) -> Result<Arc<Self>> {
        let index = indexer.open(&reader, (map > 0).then(|| map.to_string()).as_deref())?;
        let (none, mut last) = (Vec::new(), None);
        let rows = by_line(index.rows().iter().map(|row| {
            let lane = Some((row.timeline, row.lane));
            if std::mem::replace(&mut last, lane) == lane { &none } else { &row.lines }
        }));
        Ok(Arc::new(Self { reader, map, index, rows }))
    }

    /// The row that a primitive's vertex on `line` is drawn on.
    #[inline]
    pub fn row(&self, primitive: Drawable<'_>, line: i32) -> Option<u32> {
        let first = self.rows.get(line)?;
        if !self.reader.metadata().annotations.counters.contains(&primitive.category()) {
            return Some(first);
        }
        let rows = (first..).zip(&self.index.rows()[first as usize..]);
        let mut lane = rows.take_while(|(_, row)| row.lines.contains(&line));
        lane.find_map(|(at, row)| (row.counter == Some(primitive.category())).then_some(at))
    }

    /// The rows of a primitive's first and last vertex.
    #[inline]
    pub fn ends(&self, primitive: Drawable<'_>) -> [Option<u32>; 2] {
        [primitive.first(), primitive.last()].map(|vertex| self.row(primitive, vertex.line))
    }
}

fn with_slots(reader: Reader) -> (Arc<Reader>, Vec<Slot>) {
    let slots = reader.metadata().line_maps.iter().map(|_| Slot::default()).collect();
    (Arc::new(reader), slots)
}

impl Traces {
    pub fn open(
        readers: Vec<Reader>,
        later: Later,
        indexer: Indexer,
        resources: &Resources,
    ) -> Result<Self> {
        let footprint = readers.iter().map(Reader::footprint).max().unwrap_or(0);
        let readings = (resources.share(Share::Main) / footprint.max(16 << 20)).clamp(1, 8);
        let mut all = Vec::new();
        for reader in readers {
            reader.timelines(None)?;
            let (reader, slots) = with_slots(reader);
            if all.len() < FIRST_SHOWN {
                let _still_empty = slots[0].set(Mapped::open(reader.clone(), 0, &indexer)?);
            }
            all.push((reader, slots));
        }
        Ok(Self {
            first: all.len(),
            all: all.into(),
            later,
            indexer,
            building: Arc::default(),
            quick_readings: Semaphore::new(readings),
            long_readings: Semaphore::new(readings),
            ahead: resources.threads.clamp(1, MOST_AHEAD),
        })
    }

    fn find(&self, trace: usize, map: usize) -> Option<(Arc<Reader>, Slot)> {
        let mut all = lock(&self.all);
        let known = all.len() - self.first;
        all.extend(lock(&self.later)[known..].iter().cloned().map(with_slots));
        let (reader, slots) = all.get(trace)?;
        Some((reader.clone(), slots.get(map)?.clone()))
    }

    async fn mapped(&self, trace: usize, map: usize) -> Result<Arc<Mapped>, Refusal> {
        let unknown = || Error::Usage(format!("there is no trace {trace} with a line map {map}"));
        let (reader, slot) = self.find(trace, map).ok_or_else(unknown)?;
        reader.nodes.source.check_unchanged()?;
        if let Some(mapped) = slot.get() {
            return Ok(mapped.clone());
        }
        let turn = self.building.clone().lock_owned().await;
        let indexer = self.indexer.clone();
        blocking(move || {
            let _turn = turn;
            let mapped =
                slot.get().cloned().map_or_else(|| Mapped::open(reader, map, &indexer), Ok)?;
            Ok(slot.get_or_init(|| mapped).clone())
        })
        .await
    }

    /// Folds the drawables that overlap `window` into `sum`, in start order, until `add` breaks.
    pub async fn read<T: Send + 'static>(
        &self,
        reading: Reading,
        mapped: Arc<Mapped>,
        window: RangeInclusive<f64>,
        sum: T,
        add: impl Fn(&mut T, &Mapped, Drawable<'_>) -> ControlFlow<()> + Send + 'static,
    ) -> Result<T, Refusal> {
        let _place = match reading {
            Reading::Quick => self.quick_readings.acquire().await,
            Reading::Long => self.long_readings.acquire().await,
        };
        let mut work = (mapped.reader.window(Order::Start, window), mapped, sum, add);
        loop {
            let done;
            (work, done) = blocking(move || {
                let (drawables, mapped, sum, add) = &mut work;
                for _ in 0..STRIDE {
                    if drawables.next()?.is_none_or(|next| add(sum, mapped, next).is_break()) {
                        return Ok((work, true));
                    }
                }
                Ok((work, false))
            })
            .await?;
            if done {
                return Ok(work.2);
            }
        }
    }
}

/// What `trace`, `map`, `from`, `to` and `rows` name. Each may be left out.
pub struct Area {
    pub mapped: Arc<Mapped>,
    pub from: f64,
    pub to: f64,
    /// Ascending.
    pub rows: Vec<u32>,
}

#[derive(Deserialize)]
struct AreaQuery {
    #[serde(default)]
    trace: usize,
    #[serde(default)]
    map: usize,
    from: Option<f64>,
    to: Option<f64>,
    rows: Option<String>,
}

impl Area {
    pub fn grid(&self, width: u32) -> Result<Grid> {
        Grid::new(self.from, self.to, width)
    }

    /// Whether either end of a primitive is on one of the rows.
    pub fn touches(&self) -> impl Fn([Option<u32>; 2]) -> bool + use<> {
        let mut wanted = vec![false; self.mapped.index.rows().len()];
        self.rows.iter().for_each(|&row| wanted[row as usize] = true);
        move |ends| ends.into_iter().flatten().any(|row| wanted[row as usize])
    }
}

impl FromRequestParts<Arc<Traces>> for Area {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, traces: &Arc<Traces>) -> Result<Self, Response> {
        let query =
            Query::<AreaQuery>::try_from_uri(&parts.uri).map_err(IntoResponse::into_response)?;
        let area = async {
            let mapped = traces.mapped(query.trace, query.map).await?;
            let (count, span) = (mapped.index.rows().len() as u32, mapped.reader.span());
            let rows = query
                .rows
                .as_deref()
                .map_or(Ok((0..count).collect()), |text| parse_rows(text, count))?;
            let (from, to) = (query.from.unwrap_or(*span.start()), query.to.unwrap_or(*span.end()));
            Ok::<_, Refusal>(Self { mapped, from, to, rows })
        };
        area.await.map_err(IntoResponse::into_response)
    }
}

/// `0-3,8`. It has to ascend, so it names no more rows than there are.
fn parse_rows(text: &str, count: u32) -> Result<Vec<u32>> {
    let mut rows = Vec::new();
    for item in text.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let range = first.parse::<u32>().ok().zip(last.parse::<u32>().ok());
        let fits = |&(first, last): &(u32, u32)| {
            rows.last() < Some(&first) && first <= last && last < count
        };
        let expected =
            || format!("rows: at `{item}`: expected ascending rows below {count}, like 0-3,8");
        let (first, last) = range.filter(fits).ok_or_else(|| Error::Usage(expected()))?;
        rows.extend(first..=last);
    }
    Ok(rows)
}
