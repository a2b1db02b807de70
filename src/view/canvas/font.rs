//! The outlines of the embedded font, DejaVu Sans.

use std::sync::LazyLock;

use skrifa::instance::{LocationRef, Size};
use skrifa::outline::OutlinePen;
use skrifa::{FontRef, GlyphId, MetadataProvider};

use crate::base::text::for_terminal;

/// The size of the font, in the units of its outlines.
pub const EM: f32 = 2048.0;

static FONT: LazyLock<FontRef<'static>> =
    LazyLock::new(|| FontRef::new(dejavu::sans::regular()).expect("the embedded font is sound"));

/// Each glyph of `text` with where it begins, and where the last one ends.
pub fn layout(text: &str) -> (Vec<(GlyphId, f32)>, f32) {
    let metrics = FONT.glyph_metrics(Size::unscaled(), LocationRef::default());
    let (glyphs, mut end) = (FONT.charmap(), 0.0);
    let place = |c| {
        let (glyph, begin) = (glyphs.map(c).unwrap_or(GlyphId::NOTDEF), end);
        end += metrics.advance_width(glyph).unwrap_or(0.0);
        (glyph, begin)
    };
    (for_terminal(text).chars().map(place).collect(), end)
}

pub fn text_width(text: &str, size: f32) -> f32 {
    layout(text).1 * size / EM
}

/// Traces a glyph, with y upwards. A space has no outline.
pub fn outline(glyph: GlyphId, pen: &mut impl OutlinePen) {
    let _blank = FONT.outline_glyphs().get(glyph).map(|found| found.draw(Size::unscaled(), pen));
}
