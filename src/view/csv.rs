//! A figure as a table: a row's name, then a cell for each pixel.

use std::io::{self, Write};

use super::draw::View;
use super::figure::Figure;
use super::figure::legend::NO_DATA;
use crate::base::text::for_spreadsheet;

pub fn write(figure: &Figure, out: impl Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    rows(figure, &mut table).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    })?;
    table.flush()
}

fn rows(figure: &Figure, table: &mut csv::Writer<impl Write>) -> csv::Result<()> {
    let (entries, mut number) = (&figure.legend.entries, zmij::Buffer::new());
    let names: Vec<_> =
        entries.iter().map(|e| for_spreadsheet(&e.category.name.to_str())).collect();
    if figure.view == View::Summary {
        let missing = (entries[NO_DATA as usize].pixels > 0.0).then_some(NO_DATA);
        for slot in figure.legend.by_time().into_iter().chain(missing) {
            table.write_field(&names[slot as usize])?;
            for pixel in &figure.shares {
                table.write_field(number.format(*pixel.get(&slot).unwrap_or(&0.0)))?;
            }
            table.write_record(None::<&str>)?;
        }
    }
    for strip in &figure.strips {
        table.write_field(for_spreadsheet(&strip.name))?;
        for x in 0..figure.grid.width as usize {
            match strip.slot(x) {
                slot if Some(slot) == strip.counter => {
                    table.write_field(number.format(strip.shades[x]))?;
                }
                slot => table.write_field(&names[slot as usize])?,
            }
        }
        table.write_record(None::<&str>)?;
    }
    Ok(())
}
