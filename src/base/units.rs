//! Times and sizes as people type and read them.

use nom::character::complete::space0;
use nom::number::complete::recognize_float;
use nom::{Parser, sequence::terminated};

/// Splits `1.5 ms` into `1.5` and `ms`.
fn number_and_unit(text: &str) -> Option<(&str, &str)> {
    let mut parser = terminated(recognize_float::<_, ()>, space0);
    parser.parse(text.trim()).ok().map(|(unit, number)| (number, unit))
}

/// `number` of `unit` in seconds. Decimal units move the exponent, so `0.3ms` is exactly `0.0003`.
pub fn seconds(number: &str, unit: &str) -> Option<f64> {
    let (exponent, factor) = match unit {
        "h" => (0, 3600.0),
        "min" => (0, 60.0),
        "" | "s" => (0, 1.0),
        "ms" => (-3, 1.0),
        "us" | "µs" | "μs" => (-6, 1.0),
        "ns" => (-9, 1.0),
        _ => return None,
    };
    let (digits, own) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let exponent = own.parse::<i32>().ok()?.checked_add(exponent)?;
    let value = format!("{digits}e{exponent}").parse::<f64>().ok()? * factor;
    value.is_finite().then_some(value)
}

/// The bytes in one `K`, `MB`, `GiB` and so on. All are powers of 1,024.
pub fn size_unit(unit: &str) -> Option<f64> {
    let unit = unit.to_ascii_uppercase();
    let prefix = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|&known| known == prefix)?;
    Some(1024f64.powi(power as i32))
}

/// A time such as `1.5s` or `-20us`, in seconds.
pub fn parse_time(text: &str) -> Result<f64, String> {
    let time = number_and_unit(text).and_then(|(number, unit)| seconds(number, unit));
    time.ok_or_else(|| format!("`{text}` is no time: expected one like 1.5s, 20ms, 3us or 50ns"))
}

/// A share such as `5%`, as a fraction.
pub fn parse_percent(text: &str) -> Option<f64> {
    let (number, unit) = number_and_unit(text)?;
    let percent = number.parse::<f64>().ok().filter(|p| unit == "%" && p.is_finite())?;
    Some(percent / 100.0)
}

/// A size such as `512M`, in bytes.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let size =
        number_and_unit(text).and_then(|(n, unit)| Some(n.parse::<f64>().ok()? * size_unit(unit)?));
    let size = size.filter(|&size| size >= 1.0).map(|size| size as usize);
    size.ok_or_else(|| format!("`{text}` is no size: expected one like 64K, 512M or 2G"))
}

/// A duration with four significant digits in a fitting unit: `20.05 ms`.
pub fn show_duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")];
    let fitting = units.into_iter().find(|(size, _)| seconds.abs() >= size * 0.99995);
    let (size, unit) = fitting.unwrap_or((1e-9, "ns"));
    match seconds / size {
        0.0 => "0 s".to_owned(),
        value => {
            let decimals = [9.9995, 99.995, 999.95].iter().filter(|&&l| value.abs() < l).count();
            format!("{value:.decimals$} {unit}")
        }
    }
}

/// A size such as `1.5 MiB`.
pub fn show_size(bytes: u64) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{bytes} bytes"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024f64.powi(power as i32))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact_decimals() {
        assert_eq!(parse_time("0.3ms"), Ok(0.0003));
        assert_eq!(parse_time(" -1.1e1 us"), Ok(-0.000011));
        assert_eq!(parse_time("2"), Ok(2.0));
        for bad in ["", "nan", "1e999", "1,5s", "3 parsecs"] {
            assert!(parse_time(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn sizes_are_binary() {
        assert_eq!(parse_size("1.5k"), Ok(1536));
        assert_eq!(parse_size("2GiB"), Ok(2 << 30));
        assert!(parse_size("0").is_err() && parse_size("-1M").is_err());
    }

    #[test]
    fn durations_have_four_digits() {
        let shown = [0.02005, 1234.56, 0.99999, 0.0, -5e-8].map(show_duration);
        assert_eq!(shown, ["20.05 ms", "1235 s", "1.000 s", "0 s", "-50.00 ns"]);
    }
}
