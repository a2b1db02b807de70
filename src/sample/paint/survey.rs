//! Finding the rows and the categories that a trace's tables do not tell.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::sample::index::part::Member;
use crate::sample::recipe::Recipe;
use crate::sample::rows::{RowId, by_line, lanes};
use crate::slog2::reader::Reader;
use crate::slog2::scan::groups;
use crate::trace::category::Topology;

#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    /// Those that have something.
    pub rows: BTreeSet<RowId>,
    /// The categories of states that the table lacks.
    pub undescribed: BTreeSet<i32>,
}

impl Survey {
    /// Only the lanes of counters and the gaps in another program's table take a scan.
    pub fn is_needed(reader: &Reader) -> bool {
        let annotations = &reader.metadata().annotations;
        annotations.version == 0 || !annotations.counters.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.undescribed.extend(other.undescribed);
    }
}

/// What one process's share of the nodes has.
pub fn survey(reader: &Reader, recipe: &Recipe, member: Member) -> Result<Survey> {
    let lanes = lanes(&reader.timelines(recipe.map.as_deref())?);
    let lane_of = by_line(lanes.iter().map(|lane| &lane.lines));
    let selector = recipe.selector(reader)?;
    let counters = &reader.metadata().annotations.counters;
    let window = recipe.span();
    let heads = reader.nodes_in(&window);
    let own = groups(&heads).into_iter().skip(member.rank as usize).step_by(member.of as usize);
    let own: Vec<_> = own.flatten().copied().collect();
    let init = || (vec![false; lanes.len()], HashSet::default(), BTreeSet::new());
    let parts =
        reader.scan_nodes(&own, &window, init, |(has_calls, sampled, undescribed), batch| {
            for drawable in batch.drawables() {
                let within = drawable.is_composite().then(|| drawable.category());
                for state in drawable
                    .primitives()
                    .filter(|primitive| primitive.topology() == Topology::State)
                {
                    let is_kept =
                        selector.as_ref().is_none_or(|selector| selector.keeps(state, within));
                    let Some(lane) = lane_of.get(state.first().line).filter(|_| is_kept) else {
                        continue;
                    };
                    let category = state.category();
                    if counters.contains(&category) {
                        sampled.insert((lane, Some(category)));
                    } else if state.start() < state.end() {
                        has_calls[lane as usize] = true;
                        undescribed.extend(
                            reader.nodes.topologies.get(category).is_none().then_some(category),
                        );
                    }
                }
            }
            Ok(())
        })?;
    let mut survey = Survey::default();
    for (has_calls, sampled, undescribed) in parts {
        let calls = (0..).zip(has_calls).filter(|lane| lane.1).map(|lane| (lane.0, None));
        survey.extend(Survey { rows: calls.chain(sampled).collect(), undescribed });
    }
    Ok(survey)
}
