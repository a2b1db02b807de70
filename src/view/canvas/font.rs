//! The outlines of the embedded font, DejaVu Sans.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId, OutlineBuilder};

use crate::base::text::for_terminal;

/// The size of the font, in the units of its outlines.
pub const EM: f32 = 2048.0;
/// The box that stands for a character which the font lacks.
const MISSING: GlyphId = GlyphId(0);

static FONT: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the embedded font is sound"));

/// Each glyph of `text` with where it begins, and where the last one ends.
pub fn layout(text: &str) -> (Vec<(GlyphId, f32)>, f32) {
    let mut end = 0.0;
    let place = |c| {
        let glyph = FONT.glyph_index(c).unwrap_or(MISSING);
        let begin = end;
        end += f32::from(FONT.glyph_hor_advance(glyph).unwrap_or(0));
        (glyph, begin)
    };
    (for_terminal(text).chars().map(place).collect(), end)
}

pub fn text_width(text: &str, size: f32) -> f32 {
    layout(text).1 * size / EM
}

/// Traces a glyph, with y upwards. A space has no outline.
pub fn outline(glyph: GlyphId, pen: &mut impl OutlineBuilder) {
    let _blank = FONT.outline_glyph(glyph, pen);
}
