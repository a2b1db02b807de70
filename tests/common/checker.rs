//! A second reader of SLOG 2.0.6, which holds a file to the format. It shares no code with the tools.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The error names the first breach.
type Result<T> = std::result::Result<T, String>;
/// Primitives by category.
type Counts = BTreeMap<i32, i64>;

const HEADER_SIZE: usize = 108;
const EVENT: i32 = 0;
const STATE: i32 = 1;
const ARROW: i32 = 2;

macro_rules! require {
    ($holds:expr, $($breach:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($breach)+));
        }
    };
}

#[derive(Debug, Clone, PartialEq)]
pub struct Primitive {
    pub category: i32,
    pub info: Vec<u8>,
    /// The time and the line of each.
    pub vertices: Vec<(f64, i32)>,
}

/// What the directory, the node itself and its preview each say of a node.
#[derive(Debug, Clone, PartialEq)]
struct Head {
    /// Depth and position.
    id: (i16, i32),
    span: Range<f64>,
    block: Range<usize>,
}

struct Category {
    topology: i32,
    count: i64,
}

/// The bytes of one part that are still to be read.
struct Part<'a>(&'a [u8]);

impl<'a> Part<'a> {
    /// Has `read` take all the bytes of `block`.
    fn whole<T>(
        file: &'a [u8],
        block: &Range<usize>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let place = |breach: String| format!("bytes {block:?}: {breach}");
        let mut part = Self(file.get(block.clone()).ok_or_else(|| place("past the end".into()))?);
        let value = read(&mut part).map_err(place)?;
        require!(part.0.is_empty(), "bytes {block:?}: {} are left over", part.0.len());
        Ok(value)
    }

    fn take(&mut self, size: usize) -> Result<&'a [u8]> {
        self.0.split_off(..size).ok_or_else(|| "cut short".into())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.try_into().unwrap())
    }

    fn i16(&mut self) -> Result<i16> {
        self.array().map(i16::from_be_bytes)
    }

    fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    fn i64(&mut self) -> Result<i64> {
        self.array().map(i64::from_be_bytes)
    }

    fn time(&mut self) -> Result<f64> {
        let time = f64::from_be_bytes(self.array()?);
        require!(time.is_finite(), "a time is {time}");
        Ok(time)
    }

    fn span(&mut self) -> Result<Range<f64>> {
        Ok(self.time()?..self.time()?)
    }

    fn block(&mut self) -> Result<Range<usize>> {
        let offset = self.i64()?;
        let size = self.i32()?;
        require!(offset >= 0 && size >= 0, "a block is negative");
        Ok(offset as usize..offset as usize + size as usize)
    }

    /// A string, or info bytes.
    fn text(&mut self) -> Result<&'a [u8]> {
        let size = self.i16()?;
        self.take(size.try_into().map_err(|_| "a size is negative")?)
    }

    fn items<T>(
        &mut self,
        count: i32,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        require!(count >= 0, "a count is negative");
        (0..count).map(|_| item(self)).collect()
    }

    fn list16<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.i16()?;
        self.items(count.into(), item)
    }

    fn list32<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.i32()?;
        self.items(count, item)
    }

    fn category(&mut self) -> Result<(i32, Category)> {
        let index = self.i32()?;
        let _name = self.text()?;
        let topology = self.i32()?;
        require!((EVENT..=ARROW).contains(&topology), "there is no topology {topology}");
        let _color_and_width = self.take(6)?;
        let _keys = self.list16(Self::text)?;
        require!(
            self.text()?.iter().all(|code| b"hdlxXeEs".contains(code)),
            "an unknown type code"
        );
        let _methods = self.list16(Self::i32)?;
        let _ratios = self.take(8)?;
        Ok((index, Category { topology, count: self.i64()? }))
    }

    /// The line ids of a line map.
    fn line_map(&mut self) -> Result<BTreeSet<i32>> {
        let _title = self.text()?;
        let columns = self.list32(Self::text)?.len();
        let lines =
            self.list32(|row| row.i32().and_then(|line| row.take(4 * columns).map(|_| line)))?;
        let _methods = self.list16(Self::i32)?;
        let distinct = BTreeSet::from_iter(lines.iter().copied());
        require!(distinct.len() == lines.len(), "a line map lists a line twice");
        Ok(distinct)
    }

    fn entry(&mut self) -> Result<Head> {
        Ok(Head { id: (self.i16()?, self.i32()?), span: self.span()?, block: self.block()? })
    }

    fn head(&mut self) -> Result<Head> {
        Ok(Head { span: self.span()?, id: (self.i16()?, self.i32()?), block: self.block()? })
    }

    fn primitive(&mut self) -> Result<Primitive> {
        Ok(Primitive {
            category: self.i32()?,
            info: self.text()?.to_vec(),
            vertices: self.list16(|vertex| Ok((vertex.time()?, vertex.i32()?)))?,
        })
    }

    /// The category of a composite, and the primitives.
    fn drawable(&mut self) -> Result<(Option<i32>, Vec<Primitive>)> {
        match self.array()? {
            [0] => Ok((None, vec![self.primitive()?])),
            [1] => {
                let category = self.i32()?;
                let _info = self.text()?;
                Ok((Some(category), self.list16(Self::primitive)?))
            }
            [tag] => Err(format!("a drawable has the tag {tag}")),
        }
    }
}

fn span_of(primitives: &[Primitive]) -> Range<f64> {
    let times = || primitives.iter().flat_map(|one| &one.vertices).map(|vertex| vertex.0);
    times().fold(f64::INFINITY, f64::min)..times().fold(f64::NEG_INFINITY, f64::max)
}

/// By start, and the longer first.
fn is_in_order(spans: impl Iterator<Item = Range<f64>>) -> bool {
    spans.is_sorted_by_key(|span| (span.start, -span.end))
}

fn holds(outer: &Range<f64>, inner: &Range<f64>) -> bool {
    outer.start <= inner.start && inner.start <= inner.end && inner.end <= outer.end
}

/// A file that keeps the format.
pub struct Trace {
    pub primitives: Vec<Primitive>,
    /// The rules for writers that it breaks, so that MPE's readers may lose drawables. MPE's own files do.
    pub lapses: BTreeSet<&'static str>,
    categories: BTreeMap<i32, Category>,
    line_maps: Vec<BTreeSet<i32>>,
    nodes: BTreeMap<(i16, i32), Head>,
    root: Head,
    fan_out: i32,
}

impl Trace {
    pub fn read(file: &[u8]) -> Result<Self> {
        let mut header = Part(file);
        require!(header.text()? == b"SLOG 2.0.6", "the version is not 2.0.6");
        let fan_out = header.i16()?.into();
        let _leaf_size = header.i32()?;
        let root_depth = header.i16()?;
        let largest = header.i32()?;
        let mut blocks = header.items(7, Part::block)?;
        let [categories, _, line_maps, root, directory, annotations, _] = &blocks[..] else {
            unreachable!()
        };
        require!(fan_out >= 2, "the fan-out is {fan_out}");

        let listed = Part::whole(file, categories, |part| part.list32(Part::category))?;
        let count = listed.len();
        let categories = BTreeMap::from_iter(listed);
        require!(categories.len() == count, "two categories have one index");
        require!(count > 0, "there is no category");
        let line_maps = Part::whole(file, line_maps, |part| part.list32(Part::line_map))?;
        require!(!line_maps.is_empty(), "there is no line map");
        let entries = Part::whole(file, directory, |part| part.list32(Part::entry))?;
        check_tiling(&entries)?;
        let top = entries.first().filter(|top| top.id == (root_depth, 0) && top.block == *root);
        let root = top.ok_or("the header's root is not the directory's")?.clone();

        // Jumpshot reads every block but the annotations into one buffer.
        let annotations = annotations.clone();
        blocks.retain(|block| !block.is_empty() && *block != root.block);
        blocks.extend(entries.iter().map(|entry| entry.block.clone()));
        let fits =
            |block: &Range<usize>| block.len() as i64 <= largest.into() || *block == annotations;
        require!(blocks.iter().all(fits), "a block is larger than the largest");
        blocks.extend([0..HEADER_SIZE, file.len()..usize::MAX]);
        blocks.sort_by_key(|block| block.start);
        require!(blocks.is_sorted_by(|a, b| a.end <= b.start), "blocks overlap or pass the end");

        let mut trace = Self {
            primitives: Vec::new(),
            lapses: BTreeSet::new(),
            categories,
            line_maps,
            nodes: entries.into_iter().map(|entry| (entry.id, entry)).collect(),
            root: root.clone(),
            fan_out,
        };
        let counts = trace.subtree(file, &root)?;
        require!(trace.nodes.len() == 1, "the directory has a node that is not in the tree");
        for (index, category) in trace.categories.range(0..) {
            let found = counts.get(index).copied().unwrap_or(0);
            require!(
                category.count == found,
                "category {index} counts {}, not {found}",
                category.count
            );
        }
        Ok(trace)
    }

    /// Reads a node and all below it, and takes the latter out of `nodes`.
    fn subtree(&mut self, file: &[u8], head: &Head) -> Result<Counts> {
        let (depth, position) = head.id;
        let mut counts = Counts::new();
        let previews = Part::whole(file, &head.block, |part| {
            require!(part.head()? == *head, "the node's head is not its directory entry");
            for is_nestable in [false, true] {
                let spans =
                    part.list32(|part| self.drawable(part, head, is_nestable, &mut counts))?;
                require!(is_in_order(spans.into_iter()), "drawables are out of order");
            }
            part.list32(|part| self.preview(part))
        })?;
        if position == 0 && head.span.start != self.root.span.start {
            self.lapses.insert("a first node starts after the root");
        }
        require!(
            previews.len() <= self.fan_out as usize,
            "node {:?} has too many children",
            head.id
        );
        require!(previews.is_empty() == (depth == 0), "node {:?} is at the wrong depth", head.id);
        for ((child, previewed), at) in previews.into_iter().zip(position * self.fan_out..) {
            let entry = self.nodes.remove(&(depth - 1, at));
            require!(entry.as_ref() == Some(&child), "a preview's head is not its directory entry");
            require!(holds(&head.span, &child.span), "node {:?} is outside its parent", child.id);
            let below = self.subtree(file, &child)?;
            require!(previewed == below, "the preview of node {:?} miscounts", child.id);
            below.into_iter().for_each(|(index, count)| *counts.entry(index).or_default() += count);
        }
        Ok(counts)
    }

    /// Returns its span.
    fn drawable(
        &mut self,
        part: &mut Part<'_>,
        node: &Head,
        is_nestable: bool,
        counts: &mut Counts,
    ) -> Result<Range<f64>> {
        let (composite, members) = part.drawable()?;
        if let Some(category) = composite {
            self.topology(category)?;
            require!(is_nestable, "a composite is in the wrong list");
            require!(is_in_order(members.chunks(1).map(span_of)), "members are out of order");
        }
        for member in &members {
            let is_state = self.shape(member)? == STATE;
            require!(
                composite.is_some() || is_state == is_nestable,
                "a drawable is in the wrong list"
            );
            *counts.entry(member.category).or_default() += 1;
        }
        let span = span_of(&members);
        require!(holds(&node.span, &span), "a drawable is outside its node");
        let root = &self.root.span;
        if span.end == node.span.start || span.start == root.start || span.end == root.end {
            self.lapses.insert("a drawable lies on an edge");
        }
        self.primitives.extend(members);
        Ok(span)
    }

    /// The child's head, and how many primitives its shadows stand for.
    fn preview(&self, part: &mut Part<'_>) -> Result<(Head, Counts)> {
        let head = part.head()?;
        let mut counts = Counts::new();
        for is_nestable in [false, true] {
            let spans = part.list32(|part| {
                let topology = self.shape(&part.primitive()?)?;
                require!((topology == STATE) == is_nestable, "a shadow is in the wrong list");
                let span = part.span()?;
                require!(holds(&head.span, &span), "a shadow is outside its node");
                let total = part.i64()?;
                let shares = part.list32(|part| {
                    let category = part.i32()?;
                    let _ratios = part.take(8)?;
                    let count = part.i64()?;
                    require!((1..=total.min(1 << 40)).contains(&count), "a shadow miscounts");
                    require!(self.topology(category)? == topology, "a shadow mixes topologies");
                    *counts.entry(category).or_default() += count;
                    Ok(count)
                })?;
                require!(shares.iter().sum::<i64>() == total, "a shadow miscounts");
                Ok(span)
            })?;
            require!(is_in_order(spans.into_iter()), "shadows are out of order");
        }
        Ok((head, counts))
    }

    fn topology(&self, index: i32) -> Result<i32> {
        let category = self.categories.get(&index);
        Ok(category.ok_or_else(|| format!("category {index} is undefined"))?.topology)
    }

    /// The topology of a primitive, whose vertices must fit it.
    fn shape(&self, primitive: &Primitive) -> Result<i32> {
        let topology = self.topology(primitive.category)?;
        let fits = match primitive.vertices[..] {
            [_] => topology == EVENT,
            [from, to] => topology == ARROW || topology == STATE && from.1 == to.1,
            _ => false,
        };
        require!(fits, "the vertices do not fit the topology");
        for (_, line) in &primitive.vertices {
            require!(
                self.line_maps.iter().all(|map| map.contains(line)),
                "a map lacks line {line}"
            );
        }
        Ok(topology)
    }
}

/// The directory goes down depth by depth, and the nodes of one depth tile time.
fn check_tiling(entries: &[Head]) -> Result<()> {
    for [before, next] in entries.windows(2).map(|pair| [&pair[0], &pair[1]]) {
        let (depth, position) = before.id;
        if next.id == (depth, position + 1) {
            require!(before.span.end == next.span.start, "node {:?} leaves a gap", next.id);
        } else {
            require!(next.id == (depth.wrapping_sub(1), 0), "the directory is out of order");
        }
    }
    Ok(())
}
