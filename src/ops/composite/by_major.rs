//! One composite from each major state and the minors within it.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BinaryHeap, VecDeque};

use foldhash::HashMap;

use super::{CompositeOptions, Gathering, Output, PREFIX};
use crate::base::batch::{Batch, time_key};
use crate::base::error::{Error, Result};
use crate::base::report::{Report, a_few};
use crate::ops::loose::read_loose;
use crate::slog2::reader::Reader;
use crate::trace::category::{Category, Topology};
use crate::trace::drawable::{Drawable, MAX_COUNT, Stamp};
use crate::trace::info::Format;
use crate::trace::metadata::{Metadata, PerCategory};
use crate::trace::names::bare;
use crate::trace::timelines::Timelines;

/// What a category is to the grouping.
struct Role {
    /// For a major, the category of its composites.
    composite: Option<i32>,
    format: Format,
    /// Where the `--same` keys are, if it has them.
    same: Option<Vec<usize>>,
}

/// A timeline, and the hash of the `--same` values.
type GroupId = (u32, u128);

/// The open majors that could claim the same minors.
struct Group {
    /// The ends and slots of those that end later than all before them. No other can come first.
    frontier: VecDeque<(f64, usize)>,
    /// A minor that ends by this time is inside two majors.
    second_end: f64,
}

struct Major {
    stamp: Stamp,
    bytes: Vec<u8>,
    /// The group whose frontier it is on.
    group: Option<GroupId>,
    gathering: Gathering,
}

struct Sweep<'a> {
    roles: &'a PerCategory<Role>,
    timelines: Timelines,
    output: &'a mut Output,
    majors: Vec<Major>,
    free: Vec<usize>,
    by_end: BinaryHeap<Reverse<(u64, usize)>>,
    groups: HashMap<GroupId, Group>,
    /// Minors of the current interval, held back in case a major with the same interval follows.
    held: Batch,
    interval: (f64, f64),
    contested: u64,
    unclaimed: u64,
}

pub fn group(
    reader: &Reader,
    options: &CompositeOptions,
    metadata: &mut Metadata,
    output: &mut Output,
) -> Result<Report> {
    let mut finder = reader.finder(options.allow_missing);
    let named = finder.categories("--major", &options.major)?;
    // A glob must not pick up the composites of an earlier run.
    let is_plain_state = |c: &&Category| {
        c.topology == Topology::State && !metadata.annotations.composites.contains_key(&c.index)
    };
    let majors: Vec<_> = named.iter().copied().filter(is_plain_state).collect();
    if majors.is_empty() && !named.is_empty() {
        let what = format!(
            "--major takes categories of plain states, unlike {}: slog2-print --summary shows which are states",
            a_few(named.iter().map(|c| &c.name))
        );
        return Err(Error::input(reader.name(), what));
    }
    let minors = finder.categories("--minor", &options.minor)?;
    if !majors.is_empty() {
        finder.keys("--same", &options.same, &majors)?;
    }
    let keyless: Vec<_> = minors
        .iter()
        .filter(|c| c.format.positions(&options.same).is_none())
        .map(|c| &c.name)
        .collect();
    let what = format!("of --minor without the --same keys, left loose: {}", a_few(&keyless));
    finder.report.tally("keyless-minors", keyless.len() as u64, "category", &what);
    let shared_keys = majors.first().map_or(Vec::new(), |major| {
        let shared = |key: &String| minors.iter().any(|minor| minor.format.keys().contains(key));
        major.format.keys().into_iter().filter(shared).collect()
    });

    let is_major: foldhash::HashSet<i32> = majors.iter().map(|c| c.index).collect();
    let roles = PerCategory::new(
        minors.into_iter().filter(|c| !is_major.contains(&c.index)).chain(majors),
        |c| {
            let composite = is_major.contains(&c.index).then(|| {
                let name = format!("{PREFIX}{}", bare(&c.name.to_str())).into();
                metadata.add_category(Category { name, ..c.clone() })
            });
            Some(Role {
                composite,
                format: c.format.clone(),
                same: c.format.positions(&options.same),
            })
        },
    );
    let mut sweep = Sweep {
        roles: &roles,
        timelines: reader.timelines(options.map.as_deref())?,
        output,
        majors: Vec::new(),
        free: Vec::new(),
        by_end: BinaryHeap::new(),
        groups: HashMap::default(),
        held: Batch::default(),
        interval: (f64::NAN, f64::NAN),
        contested: 0,
        unclaimed: 0,
    };
    let opened = read_loose(
        reader,
        |category| roles.get(category).is_some(),
        |drawable| sweep.take(drawable),
    )?;
    sweep.move_to(f64::INFINITY)?;

    let mut report = finder.report.and(opened);
    let advice = match (options.same.is_empty(), shared_keys.first()) {
        (true, key) => {
            format!(": --same {} would demand equal info values", key.map_or("KEY", |key| key))
        }
        _ => String::new(),
    };
    let what = format!("inside several majors, given to the one that started first{advice}");
    report.tally("contested-minors", sweep.contested, "minor", &what);
    report.tally(
        "unclaimed-minors",
        sweep.unclaimed,
        "minor",
        "that no major could claim, left loose",
    );
    Ok(report)
}

impl Sweep<'_> {
    #[inline]
    fn take(&mut self, drawable: Drawable<'_>) -> Result<()> {
        if (drawable.start(), drawable.end()) != self.interval {
            self.move_to(drawable.start())?;
            self.interval = (drawable.start(), drawable.end());
        }
        match self.roles.get(drawable.category()).filter(|_| !drawable.is_composite()) {
            Some(role @ Role { composite: Some(category), .. }) => {
                self.open(drawable, role, *category)
            }
            Some(_) => {
                self.held.keep(drawable);
                Ok(())
            }
            None => self.output.writer.push(drawable),
        }
    }

    /// Places the minors held, and writes the majors that end before `time`.
    #[inline]
    fn move_to(&mut self, time: f64) -> Result<()> {
        if !self.held.is_empty() {
            let mut held = std::mem::take(&mut self.held);
            held.drawables().try_for_each(|minor| self.place(minor))?;
            held.clear();
            self.held = held;
        }
        while let Some(&Reverse((_, slot))) =
            self.by_end.peek().filter(|least| least.0.0 < time_key(time))
        {
            self.by_end.pop();
            let Major { stamp, bytes, group, gathering } = &mut self.majors[slot];
            if let Some(Entry::Occupied(mut group)) = group.map(|id| self.groups.entry(id)) {
                group.get_mut().frontier.pop_front();
                if group.get().frontier.is_empty() {
                    group.remove();
                }
            }
            self.output.write(gathering, Some(Drawable { stamp: *stamp, bytes }))?;
            self.free.push(slot);
        }
        self.output.writer.settle(time)
    }

    /// `None` if a value is missing, or if an arrow leaves the timeline.
    #[inline]
    fn group_of(&self, primitive: Drawable<'_>, role: &Role) -> Result<Option<GroupId>> {
        let timeline = self.timelines.place(primitive.first().line)?.timeline;
        if self.timelines.place(primitive.last().line)?.timeline != timeline {
            return Ok(None);
        }
        let values =
            role.same.as_ref().and_then(|same| role.format.fingerprint(primitive.info(), same));
        Ok(values.map(|values| (timeline, values)))
    }

    fn open(&mut self, state: Drawable<'_>, role: &Role, category: i32) -> Result<()> {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.majors.push(Major {
                stamp: state.stamp,
                bytes: Vec::new(),
                group: None,
                gathering: Gathering::default(),
            });
            self.majors.len() - 1
        });
        let group = self.group_of(state, role)?.filter(|&id| {
            let group = self
                .groups
                .entry(id)
                .or_insert(Group { frontier: VecDeque::new(), second_end: f64::NEG_INFINITY });
            let latest = group.frontier.back().map_or(f64::NEG_INFINITY, |&(end, _)| end);
            group.second_end = group.second_end.max(latest.min(state.end()));
            group.frontier.extend((state.end() > latest).then_some((state.end(), slot)));
            state.end() > latest
        });
        let major = &mut self.majors[slot];
        (major.stamp, major.group) = (state.stamp, group);
        state.bytes.clone_into(&mut major.bytes);
        major.gathering.begin(category, role.format.trim(state.info()));
        self.by_end.push(Reverse((time_key(state.end()), slot)));
        Ok(())
    }

    fn place(&mut self, minor: Drawable<'_>) -> Result<()> {
        let id =
            self.roles.get(minor.category()).map_or(Ok(None), |role| self.group_of(minor, role))?;
        let claim =
            id.and_then(|id| self.groups.get(&id)).and_then(|Group { frontier, second_end }| {
                let &(_, slot) =
                    frontier.get(frontier.partition_point(|&(end, _)| end < minor.end()))?;
                Some((slot, minor.end() <= *second_end))
            });
        let Some((slot, contested)) = claim else {
            self.unclaimed += 1;
            return self.output.writer.push(minor);
        };
        self.contested += u64::from(contested);
        let Major { stamp, bytes, gathering, .. } = &mut self.majors[slot];
        gathering.members.keep(minor);
        // The major goes in the last part, and needs a place there.
        if gathering.members.len() == MAX_COUNT
            && let Some(role) = self.roles.get(Drawable { stamp: *stamp, bytes }.category())
        {
            self.output.write_part(gathering, &role.format)?;
        }
        Ok(())
    }
}
