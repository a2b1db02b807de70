//! Exclusive times for previews, worked out from states as they arrive in end order.

use crate::base::int_map::IntMap;

/// How many closed states are remembered, over all lines and for each at least.
const REMEMBERED: usize = 1 << 16;
const FEWEST: usize = 8;

/// States on one line that nothing has been found to contain yet. One, unless they were joined.
#[derive(Clone, Copy)]
struct Closed {
    start: f64,
    end: f64,
    covered: f64,
}

/// The lines in use, each with the states that a later one may turn out to contain.
///
/// Any state may yet be swallowed by one that spans the run. To stay small, old neighbours are
/// joined; only a state that starts in the middle of such a group gets an estimate.
#[derive(Default)]
pub struct Nesting {
    slots: IntMap<u32>,
    pub lines: Vec<i32>,
    closed: Vec<Vec<Closed>>,
    most: usize,
}

impl Nesting {
    /// Notes that a line is in use.
    #[inline(always)]
    pub fn slot(&mut self, line: i32) -> usize {
        self.slots.get_or_insert_with(line, || {
            self.lines.push(line);
            self.closed.push(Vec::new());
            self.most = FEWEST.max(REMEMBERED / self.lines.len());
            self.lines.len() as u32 - 1
        }) as usize
    }

    /// Loads what the next state on this line will need.
    #[inline]
    pub fn warm(&self, line: i32) -> f64 {
        self.slots
            .get(line)
            .and_then(|slot| self.closed[slot as usize].last())
            .map_or(0.0, |last| last.end)
    }

    /// The state's duration, less that of the states directly in it.
    #[inline(always)]
    pub fn exclusive(&mut self, line: i32, start: f64, end: f64) -> f64 {
        let slot = self.slot(line);
        let (closed, mut inner) = (&mut self.closed[slot], 0.0);
        while let Some(last) = closed.last_mut().filter(|last| last.end > start && last.end <= end)
        {
            if last.start >= start {
                inner += last.covered;
                closed.pop();
                continue;
            }
            let is_group = last.covered != last.end - last.start;
            if is_group {
                let share = last.covered * (last.end - start) / (last.end - last.start);
                (last.end, last.covered, inner) = (start, last.covered - share, inner + share);
            }
            break;
        }
        if closed.len() >= self.most {
            join_older(closed);
        }
        if end > start {
            closed.push(Closed { start, end, covered: end - start });
        }
        (end - start - inner).max(0.0)
    }
}

/// Joins the older three quarters in fours.
fn join_older(closed: &mut Vec<Closed>) {
    let groups = closed.len() * 3 / 16;
    for group in 0..groups {
        let join = |a: Closed, b: &Closed| Closed {
            start: a.start.min(b.start),
            end: a.end.max(b.end),
            covered: a.covered + b.covered,
        };
        closed[group] = closed[4 * group + 1..4 * group + 4].iter().fold(closed[4 * group], join);
    }
    closed.drain(groups..4 * groups);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_direct_children_on_the_line_count() {
        let mut nesting = Nesting::default();
        let states = [(0, 2.0, 3.0), (1, 2.0, 4.0), (0, 1.0, 5.0), (0, 6.0, 7.0), (0, 0.0, 10.0)];
        assert_eq!(states.map(|(l, s, e)| nesting.exclusive(l, s, e)), [1.0, 2.0, 3.0, 1.0, 5.0]);
    }

    #[test]
    fn a_state_over_the_whole_run_is_exact() {
        let mut nesting = Nesting::default();
        for n in 0..200_000 {
            nesting.exclusive(0, f64::from(n), f64::from(n) + 0.75);
        }
        assert!(nesting.closed[0].len() <= REMEMBERED);
        assert_eq!(nesting.exclusive(0, 0.0, 200_000.0), 50_000.0);
    }
}
