//! The colours of categories.

use clap::ValueEnum;

use super::category::Category;

const OPAQUE: u32 = 0xff00_0000;
pub const WHITE: u32 = 0xffff_ffff;
pub const BLACK: u32 = OPAQUE;

/// Okabe and Ito's colours for people with any common colour blindness, with grey for their black.
const SAFE: [u32; 8] =
    [0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0xf0e442, 0x777777];
/// Each is as far as it can be from those before it.
const GREYS: [u32; 8] = [0xc8, 0x28, 0x78, 0xa0, 0x50, 0xe0, 0x00, 0x8c];

/// A way to colour categories.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Palette {
    /// The trace's own colours
    #[default]
    File,
    /// Colours that colour-blind readers can tell apart
    #[value(alias = "colorblind", alias = "colourblind")]
    Safe,
    /// Greys, for print
    #[value(alias = "gray", alias = "greys")]
    Grey,
}

impl Palette {
    /// An opaque ARGB colour for each category. The earlier ones get the more distinct colours.
    pub(crate) fn colors(self, categories: &[&Category]) -> Vec<u32> {
        let color = |(at, category): (usize, &&Category)| match self {
            Self::File => category.color,
            Self::Safe => match at / SAFE.len() % 3 {
                0 => SAFE[at % SAFE.len()],
                1 => mix(SAFE[at % SAFE.len()], WHITE, 0.55),
                _ => mix(SAFE[at % SAFE.len()], BLACK, 0.45),
            },
            Self::Grey => GREYS[at % GREYS.len()] * 0x01_0101,
        };
        categories.iter().enumerate().map(|each| color(each) | OPAQUE).collect()
    }
}

/// The colour that is `share` of the way from one to another.
pub fn mix(from: u32, to: u32, share: f64) -> u32 {
    let (from, to) = (from.to_be_bytes().map(f64::from), to.to_be_bytes().map(f64::from));
    u32::from_be_bytes(std::array::from_fn(|n| (from[n] + (to[n] - from[n]) * share + 0.5) as u8))
}
