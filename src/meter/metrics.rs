//! The metrics: their names, and what each is made from.

use std::fs;
use std::str::FromStr;

use perf_event_open_sys::bindings as sys;

use super::source::perf::{Event, Recipe};
use super::source::tree::Quantity;
use crate::formats::recording::Column;
use crate::trace::names::nearest;

/// Those of these that the machine allows are sampled when none is asked for.
pub const USUAL: [&str; 7] =
    ["cpu", "rss", "page_faults", "context_switches", "io_read", "io_write", "ipc"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Making {
    Rate(Event),
    Ratio(Event, Event),
    Flops,
    Proc(Quantity),
    /// A software event times a factor, or else the same from `/proc`.
    Either(Event, f64, Quantity),
}

const fn hardware(config: u32) -> Event {
    Event { kind: sys::PERF_TYPE_HARDWARE, config: config as u64, in_kernel: false }
}

const fn cache_reads(cache: u32, result: u32) -> Event {
    let config = cache | sys::PERF_COUNT_HW_CACHE_OP_READ << 8 | result << 16;
    Event { kind: sys::PERF_TYPE_HW_CACHE, ..hardware(config) }
}

const fn raw(config: u64) -> Event {
    Event { kind: sys::PERF_TYPE_RAW, config, in_kernel: false }
}

/// Counted in user mode alone, such an event would silently read low, or 0.
const fn in_kernel(config: u32) -> Event {
    Event { kind: sys::PERF_TYPE_SOFTWARE, config: config as u64, in_kernel: true }
}

/// It runs in kernel mode too, whatever it is told.
const TASK_CLOCK: Event = Event { in_kernel: false, ..in_kernel(sys::PERF_COUNT_SW_TASK_CLOCK) };
const FAULTS: Event = in_kernel(sys::PERF_COUNT_SW_PAGE_FAULTS);
const MAJOR_FAULTS: Event = in_kernel(sys::PERF_COUNT_SW_PAGE_FAULTS_MAJ);
const SWITCHES: Event = in_kernel(sys::PERF_COUNT_SW_CONTEXT_SWITCHES);
const MIGRATIONS: Event = in_kernel(sys::PERF_COUNT_SW_CPU_MIGRATIONS);
const INSTRUCTIONS: Event = hardware(sys::PERF_COUNT_HW_INSTRUCTIONS);
const CYCLES: Event = hardware(sys::PERF_COUNT_HW_CPU_CYCLES);
const BRANCHES: Event = hardware(sys::PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
const BRANCH_MISSES: Event = hardware(sys::PERF_COUNT_HW_BRANCH_MISSES);
const LLC_ACCESSES: Event = hardware(sys::PERF_COUNT_HW_CACHE_REFERENCES);
const LLC_MISSES: Event = hardware(sys::PERF_COUNT_HW_CACHE_MISSES);
const L1_LOADS: Event =
    cache_reads(sys::PERF_COUNT_HW_CACHE_L1D, sys::PERF_COUNT_HW_CACHE_RESULT_ACCESS);
const L1_MISSES: Event =
    cache_reads(sys::PERF_COUNT_HW_CACHE_L1D, sys::PERF_COUNT_HW_CACHE_RESULT_MISS);

/// Name, other names, unit, meaning and making.
type Row = (&'static str, &'static [&'static str], &'static str, &'static str, Making);

#[rustfmt::skip]
const TABLE: &[Row] = {
    use {Making::*, Quantity::*};
    &[
        ("cpu", &[], "cores", "CPU use; 1 is one busy core", Either(TASK_CLOCK, 1e-9, CpuSeconds)),
        ("rss", &[], "bytes", "resident memory", Proc(Resident)),
        ("threads", &[], "", "threads in all processes", Proc(Threads)),
        ("page_faults", &["faults"], "/s", "page faults", Either(FAULTS, 1.0, Faults)),
        ("major_faults", &[], "/s", "page faults that needed I/O", Either(MAJOR_FAULTS, 1.0, MajorFaults)),
        ("context_switches", &["cs"], "/s", "context switches", Either(SWITCHES, 1.0, Switches)),
        ("migrations", &["cpu_migrations"], "/s", "moves between cores", Rate(MIGRATIONS)),
        ("io_read", &[], "bytes/s", "read by system calls", Proc(Read)),
        ("io_write", &[], "bytes/s", "written by system calls", Proc(Written)),
        ("disk_read", &[], "bytes/s", "fetched from block devices", Proc(DiskRead)),
        ("disk_write", &[], "bytes/s", "bound for block devices", Proc(DiskWritten)),
        ("ipc", &[], "", "instructions per cycle", Ratio(INSTRUCTIONS, CYCLES)),
        ("l1_miss_rate", &[], "", "share of L1 data loads that miss", Ratio(L1_MISSES, L1_LOADS)),
        ("llc_miss_rate", &[], "", "share of last-level accesses that miss", Ratio(LLC_MISSES, LLC_ACCESSES)),
        ("branch_miss_rate", &[], "", "share of branches mispredicted", Ratio(BRANCH_MISSES, BRANCHES)),
        ("mflops", &[], "Mflop/s", "SSE and AVX operations, in millions", Flops),
        ("flops", &["PAPI_FP_OPS"], "/s", "SSE and AVX operations", Flops),
        ("instructions", &["PAPI_TOT_INS"], "/s", "instructions retired", Rate(INSTRUCTIONS)),
        ("cycles", &["PAPI_TOT_CYC"], "/s", "core cycles", Rate(CYCLES)),
        ("branches", &["PAPI_BR_INS"], "/s", "branches retired", Rate(BRANCHES)),
        ("branch_misses", &["PAPI_BR_MSP"], "/s", "mispredicted branches", Rate(BRANCH_MISSES)),
        ("l1_loads", &["PAPI_L1_DCR", "PAPI_L1_DCA"], "/s", "L1 data loads", Rate(L1_LOADS)),
        ("l1_misses", &["PAPI_L1_LDM", "PAPI_L1_DCM"], "/s", "L1 data loads that miss", Rate(L1_MISSES)),
        ("llc_accesses", &["PAPI_L3_TCA"], "/s", "last-level cache accesses", Rate(LLC_ACCESSES)),
        ("llc_misses", &["PAPI_L3_TCM"], "/s", "last-level cache misses", Rate(LLC_MISSES)),
    ]
};

#[derive(Debug, Clone, PartialEq)]
pub struct Metric {
    pub name: String,
    pub aliases: &'static [&'static str],
    pub unit: &'static str,
    pub meaning: &'static str,
    pub(super) making: Making,
}

impl FromStr for Metric {
    type Err = String;

    /// Takes any letter case, `-` for `_`, and `rHEX` for a raw event.
    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().replace('-', "_").to_ascii_lowercase();
        let names = |metric: &Metric| {
            metric.name == name
                || metric.aliases.iter().any(|other| other.eq_ignore_ascii_case(&name))
        };
        let as_raw = || {
            let digits = name.strip_prefix('r').filter(|digits| !digits.starts_with('+'))?;
            let making = Making::Rate(raw(u64::from_str_radix(digits, 16).ok()?));
            Some(Self {
                name: name.clone(),
                aliases: &[],
                unit: "/s",
                meaning: "a raw event",
                making,
            })
        };
        Self::all().find(names).or_else(as_raw).ok_or_else(|| {
            let known = TABLE.iter().flat_map(|row| row.1.iter().chain([&row.0]));
            let hint = nearest(text, known.map(|name| name.to_string()));
            format!("`{text}` is no metric; {hint} (see --list)")
        })
    }
}

impl Metric {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|&(name, aliases, unit, meaning, making)| Self {
            name: name.to_owned(),
            aliases,
            unit,
            meaning,
            making,
        })
    }

    pub(super) fn column(&self) -> Column {
        let hardware = match self.making {
            Making::Rate(event) | Making::Ratio(event, _) => !event.is_software(),
            making => making == Making::Flops,
        };
        Column { name: self.name.clone(), unit: self.unit.to_owned(), hardware }
    }

    /// How perf events give it, or why they do not.
    pub(super) fn recipe(&self) -> Result<Recipe, String> {
        let (terms, per) = match self.making {
            Making::Rate(event) => (vec![(event, 1.0)], None),
            Making::Either(event, factor, _) => (vec![(event, factor)], None),
            Making::Ratio(event, per) => (vec![(event, 1.0)], Some(per)),
            Making::Flops => {
                let about = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
                let events =
                    flop_events(&about).ok_or("no flop events are known for this processor")?;
                let unit = if self.unit == "/s" { 1.0 } else { 1e-6 };
                (events.iter().map(|&(code, flops)| (raw(code), flops * unit)).collect(), None)
            }
            Making::Proc(_) => Err("it has no perf event")?,
        };
        Ok(Recipe { terms, per })
    }

    /// How `/proc` gives it.
    pub(super) fn quantity(&self) -> Option<Quantity> {
        match self.making {
            Making::Proc(quantity) | Making::Either(.., quantity) => Some(quantity),
            _ => None,
        }
    }
}

/// The raw events that count floating-point work, each with the operations in one count.
fn flop_events(cpuinfo: &str) -> Option<&'static [(u64, f64)]> {
    /// FP_ARITH_INST_RETIRED by operations per instruction. A fused multiply-add counts twice.
    const INTEL: [(u64, f64); 5] =
        [(0x03c7, 1.0), (0x04c7, 2.0), (0x18c7, 4.0), (0x60c7, 8.0), (0x80c7, 16.0)];
    let field = |name: &str| {
        let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let number = |name| field(name)?.parse::<u32>().ok();
    match (field("vendor_id")?, number("cpu family")?, number("model")?) {
        // Broadwell, and Skylake without AVX-512.
        (
            "GenuineIntel",
            6,
            0x3d | 0x47 | 0x4f | 0x56 | 0x4e | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6,
        ) => Some(&INTEL[..4]),
        // Skylake-SP to Granite Rapids.
        (
            "GenuineIntel",
            6,
            0x55 | 0x6a | 0x6c | 0x7d | 0x7e | 0x8c | 0x8d | 0x8f | 0xa7 | 0xad | 0xae | 0xcf,
        ) => Some(&INTEL),
        // FpRetSseAvxOps. The first Zen has a mask bit for each precision of each operation.
        ("AuthenticAMD", 23, ..0x30) => Some(&[(0xff03, 1.0)]),
        ("AuthenticAMD", 23 | 25 | 26, _) => Some(&[(0x0f03, 1.0)]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(name: &str) -> Vec<(u32, u64)> {
        let Recipe { terms, per } = name.parse::<Metric>().unwrap().recipe().unwrap();
        terms.iter().map(|term| term.0).chain(per).map(|event| (event.kind, event.config)).collect()
    }

    #[test]
    fn events_have_the_numbers_in_the_manual() {
        assert_eq!(events("IPC"), [(0, 1), (0, 0)]);
        assert_eq!(events("l1-miss-rate"), [(3, 0x10000), (3, 0)]);
        assert_eq!(events("papi_br_msp"), [(0, 5)]);
        assert_eq!(events("r01C7"), [(4, 0x1c7)]);
        assert!("rs".parse::<Metric>().unwrap_err().contains("the nearest: rss"));
    }

    #[test]
    fn flops_need_a_processor_that_counts_them() {
        let intel =
            |model| format!("vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\n");
        assert_eq!(flop_events(&intel(85)).map(<[_]>::len), Some(5));
        assert_eq!(flop_events(&intel(63)), None, "Haswell has no such event");
        assert_eq!(flop_events("processor : 0\nCPU part : 0xd0c"), None);
    }
}
