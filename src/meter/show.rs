//! Values as people read them.

use super::metrics::Metric;
use super::source::probe;
use crate::base::units::show_size;

/// Three significant digits, with the unit: `0.982 cores`, `1.5 MiB/s`, `12.3k/s`.
pub fn show_value(value: f64, unit: &str) -> String {
    if let Some(per) = unit.strip_prefix("bytes") {
        return show_size(value.round() as u64) + per;
    }
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let fitting = prefixes.into_iter().find(|(size, _)| value.abs() >= size * 0.9995);
    let (size, prefix) = fitting.unwrap_or((1.0, ""));
    let value = value / size;
    let decimals =
        [0.09995, 0.9995, 9.995, 99.95].iter().filter(|&&limit| value.abs() < limit).count();
    let decimals = if value.fract() == 0.0 { 0 } else { decimals };
    let space = if unit.starts_with(char::is_alphabetic) { " " } else { "" };
    format!("{value:.decimals$}{prefix}{space}{unit}")
}

/// The table of `--list`.
pub fn list() -> String {
    let row =
        |cells: [&str; 4]| format!("{:17} {:8} {:6} {}\n", cells[0], cells[1], cells[2], cells[3]);
    let mut text = row(["METRIC", "UNIT", "SOURCE", "MEANING"]);
    let mut missing = indexmap::IndexMap::<String, String>::new();
    let raw = "r0".parse().map(|raw| Metric { name: "rHEX".into(), ..raw });
    for metric in Metric::all().chain(raw) {
        let meaning = match metric.aliases {
            [] => metric.meaning.to_owned(),
            aliases => format!("{} (also {})", metric.meaning, aliases.join(", ")),
        };
        match probe(&metric) {
            Ok(source) => text += &row([&metric.name, metric.unit, source, &meaning]),
            Err(why) => {
                *missing.entry(why).or_default() += &row([&metric.name, metric.unit, "-", &meaning])
            }
        }
    }
    missing.iter().fold(text, |text, (why, rows)| format!("{text}\nNot available: {why}\n{rows}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_three_digits() {
        let cases =
            [(0.98249, "cores"), (1572864.0, "bytes/s"), (12345.0, "/s"), (999.7, ""), (4.0, "")];
        let shown = cases.map(|(value, unit)| show_value(value, unit));
        assert_eq!(shown, ["0.982 cores", "1.5 MiB/s", "12.3k/s", "1.00k", "4"]);
    }
}
