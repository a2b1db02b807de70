//! Counting with `perf_event_open`. Hardware and software events take the same path.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};

use perf_event_open_sys::{bindings as sys, perf_event_open};
use rustix::io::Errno;

use super::Reading;
use crate::meter::system::checked;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Event {
    pub kind: u32,
    pub config: u64,
    /// It is counted in kernel mode too, which takes more privilege.
    pub in_kernel: bool,
}

impl Event {
    pub fn is_software(self) -> bool {
        self.kind == sys::PERF_TYPE_SOFTWARE
    }

    /// Counts on one thread, and on all that it starts from now on.
    fn open(self, thread: i32, at_exec: bool, leader: Option<&File>) -> io::Result<File> {
        let mut attr = sys::perf_event_attr {
            type_: self.kind,
            size: size_of::<sys::perf_event_attr>() as u32,
            config: self.config,
            read_format: (sys::PERF_FORMAT_TOTAL_TIME_ENABLED
                | sys::PERF_FORMAT_TOTAL_TIME_RUNNING)
                .into(),
            ..Default::default()
        };
        // The rest of a group starts with its leader.
        let waits = at_exec && leader.is_none();
        attr.set_disabled(waits.into());
        attr.set_enable_on_exec(waits.into());
        attr.set_inherit(1);
        attr.set_exclude_kernel((!self.in_kernel).into());
        attr.set_exclude_hv((!self.in_kernel).into());
        let (group, flags) = (leader.map_or(-1, File::as_raw_fd), sys::PERF_FLAG_FD_CLOEXEC.into());
        // SAFETY: `attr` has the size that it states, and the new descriptor is ours alone.
        unsafe {
            Ok(File::from_raw_fd(checked(perf_event_open(&mut attr, thread, -1, group, flags))?))
        }
    }

    fn explain(self, error: &io::Error) -> String {
        match Errno::from_io_error(error) {
            Some(Errno::ACCESS | Errno::PERM) => {
                let level = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
                let most = if self.in_kernel { 1 } else { 2 };
                match level.ok().and_then(|text| text.trim().parse::<i32>().ok()) {
                    Some(level) if level > most => {
                        format!(
                            "kernel.perf_event_paranoid is {level}, and it needs {most} or less"
                        )
                    }
                    _ => "forbidden, by a container's rules or since the process is another user's"
                        .into(),
                }
            }
            Some(Errno::NOSYS) => "this kernel has no perf events".into(),
            Some(Errno::NOENT | Errno::NODEV | Errno::OPNOTSUPP | Errno::INVAL) => {
                match hardware_works() {
                    true => "this processor has no such event".into(),
                    false => {
                        "this machine offers no hardware counters, as is usual for a virtual one"
                            .into()
                    }
                }
            }
            _ => error.to_string(),
        }
    }
}

fn hardware_works() -> bool {
    let config = sys::PERF_COUNT_HW_CPU_CYCLES.into();
    Event { kind: sys::PERF_TYPE_HARDWARE, config, in_kernel: false }.open(0, true, None).is_ok()
}

/// A weighted sum of events, per count of another event or else per second.
#[derive(Debug, Clone)]
pub struct Recipe {
    pub terms: Vec<(Event, f64)>,
    pub per: Option<Event>,
}

/// One event on any number of threads.
#[derive(Default)]
struct Counter {
    /// Each with its last count, time enabled and time running.
    threads: Vec<(File, [u64; 3])>,
}

impl Counter {
    /// The count since the last call.
    fn advance(&mut self) -> Option<Reading> {
        let (mut growth, mut whole) = ([0; 3], true);
        for (file, last) in &mut self.threads {
            let mut bytes = [[0; 8]; 3];
            if file.read_exact(bytes.as_flattened_mut()).is_err() {
                whole = false;
                continue;
            }
            for ((sum, last), now) in growth.iter_mut().zip(last).zip(bytes.map(u64::from_ne_bytes))
            {
                *sum += now.saturating_sub(*last);
                *last = now.max(*last);
            }
        }
        scale(growth).filter(|_| whole)
    }
}

/// Estimates the whole count of an event that had a counter for only part of the time.
fn scale([count, enabled, running]: [u64; 3]) -> Option<Reading> {
    let counted = if running >= enabled { 1.0 } else { running as f64 / enabled as f64 };
    (counted > 0.0).then(|| Reading { value: count as f64 / counted, counted })
}

/// A recipe at work.
pub struct Counters {
    terms: Vec<(Counter, f64)>,
    per: Option<Counter>,
}

impl Counters {
    /// Starts counting now, or when the threads call `exec`. Thread 0 is the caller.
    pub fn open(recipe: &Recipe, threads: &[i32], at_exec: bool) -> Result<Self, String> {
        let open = |event: Event, thread, leader: Option<&File>| match event
            .open(thread, at_exec, leader)
        {
            Ok(file) => Ok(Some((file, [0; 3]))),
            Err(error) if Errno::from_io_error(&error) == Some(Errno::SRCH) => Ok(None),
            Err(error) => Err(event.explain(&error)),
        };
        let mut terms: Vec<_> =
            recipe.terms.iter().map(|term| (Counter::default(), term.1)).collect();
        let mut per = Counter::default();
        for &thread in threads {
            // The two sides of a ratio are a group, so that they count over the same instants.
            let leader = recipe.per.map_or(Ok(None), |event| open(event, thread, None))?;
            for ((counter, _), &(event, _)) in terms.iter_mut().zip(&recipe.terms) {
                counter.threads.extend(open(event, thread, leader.as_ref().map(|l| &l.0))?);
            }
            per.threads.extend(leader);
        }
        Ok(Self { terms, per: recipe.per.map(|_| per) })
    }

    /// The value over the `seconds` since the last call.
    pub fn advance(&mut self, seconds: f64) -> Option<Reading> {
        let mut sum = Some(Reading::exact(0.0));
        for (counter, weight) in &mut self.terms {
            sum = counter.advance().zip(sum).map(|(term, sum)| Reading {
                value: sum.value + *weight * term.value,
                counted: sum.counted.min(term.counted),
            });
        }
        let per = self.per.as_mut().map_or(Some(Reading::exact(seconds)), Counter::advance);
        let (sum, per) = (sum?, per.filter(|per| per.value > 0.0)?);
        Some(Reading { value: sum.value / per.value, counted: sum.counted.min(per.counted) })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_multiplexed_count_is_scaled_and_one_never_taken_is_missing() {
        assert_eq!(scale([100, 40, 10]), Some(Reading { value: 400.0, counted: 0.25 }));
        assert_eq!(scale([0, 40, 0]), None);
        assert_eq!(scale([0, 0, 0]), Some(Reading::exact(0.0)), "a sleeper does nothing");
    }

    #[test]
    fn a_ratio_of_software_events_takes_the_path_of_ipc() {
        let config = sys::PERF_COUNT_SW_PAGE_FAULTS.into();
        let faults = Event { kind: sys::PERF_TYPE_SOFTWARE, config, in_kernel: false };
        let recipe = Recipe { terms: vec![(faults, 1.0), (faults, 2.0)], per: Some(faults) };
        let mut counters = match Counters::open(&recipe, &[0], false) {
            Ok(counters) => counters,
            Err(why) => {
                return writeln!(io::stderr(), "SKIPPED: needs perf events: {why}").unwrap();
            }
        };
        std::hint::black_box(vec![1u8; 64 << 20]);
        let ratio = counters.advance(1e9).unwrap();
        assert!((ratio.value - 3.0).abs() < 0.3 && ratio.counted == 1.0, "{ratio:?}");
    }
}
