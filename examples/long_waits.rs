//! Copies a trace of any format to SLOG2, and adds an event where each MPI call of over 100 ms begins.
//!
//! `cargo run --example long_waits -- tests/fixtures/halo.clog2 waits.slog2`

use std::error::Error;
use std::fs::File;

use slog2_tools::{
    Builder, Category, Format, Order, Resources, Topology, TreeOptions, Writer, open,
};

const LONG_SECONDS: f64 = 0.1;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, output] = &arguments[..] else {
        return Err("usage: long_waits INPUT OUTPUT".into());
    };
    println!("marked {} long waits", mark_long_waits(input, output)?);
    Ok(())
}

/// Returns how many it marked. `output` must not exist yet.
pub fn mark_long_waits(input: &str, output: &str) -> Result<u64, Box<dyn Error>> {
    let resources = Resources::default();
    let trace = open(input, &resources)?;

    // A clone keeps the line maps, the host names and the rest.
    let mut metadata = trace.metadata().clone();
    let mark = metadata.categories.iter().map(|category| category.index + 1).max().unwrap_or(0);
    let mut category = Category::new(mark, "long wait", Topology::Event);
    category.format = Format::new("seconds=%E");
    metadata.categories.push(category);

    let file = File::create_new(output)?;
    let mut writer = Writer::new(file, output, &TreeOptions::default(), &resources)?;
    let (mut builder, mut marked) = (Builder::default(), 0);
    // The writer takes any order, and end order is its fastest.
    let mut drawables = trace.drawables(Order::End);
    while let Some(drawable) = drawables.next()? {
        writer.push(drawable)?;
        // These are a composite's members, or else the drawable itself.
        for call in drawable.primitives() {
            let seconds = call.end() - call.start();
            let is_mpi = |category: &Category| category.name.to_str().starts_with("MPI_");
            if seconds > LONG_SECONDS && metadata.category(call.category()).is_some_and(is_mpi) {
                // Info values are big-endian.
                writer.push(builder.event(mark, call.first(), &seconds.to_be_bytes())?)?;
                marked += 1;
            }
        }
    }

    let report = writer.finish(metadata)?;
    for note in trace.report().notes().iter().chain(report.notes()) {
        eprintln!("{note}");
    }
    Ok(marked)
}
