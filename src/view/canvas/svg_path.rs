//! A glyph's outline as the data of an SVG path.

use std::fmt;

use ttf_parser::OutlineBuilder;

#[derive(Default)]
pub struct SvgPath {
    commands: Vec<String>,
    /// The command for a straight line to the start of the open contour.
    way_back: String,
}

impl OutlineBuilder for SvgPath {
    fn move_to(&mut self, x: f32, y: f32) {
        self.commands.push(format!("M{x},{y}"));
        self.way_back = format!("L{x},{y}");
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.commands.push(format!("L{x},{y}"));
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.commands.push(format!("Q{x1},{y1} {x},{y}"));
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.commands.push(format!("C{x1},{y1} {x2},{y2} {x},{y}"));
    }

    fn close(&mut self) {
        // `Z` draws that line anyway.
        self.commands.pop_if(|last| *last == self.way_back);
        self.commands.push("Z".to_owned());
    }
}

impl fmt::Display for SvgPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.commands.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::canvas::font::{layout, outline};

    #[test]
    fn a_full_stop_is_a_box_and_a_space_is_nothing() {
        let data = |text| {
            let mut path = SvgPath::default();
            outline(layout(text).0[0].0, &mut path);
            path.to_string()
        };
        assert_eq!(data("."), "M219,254 L430,254 L430,0 L219,0 Z");
        assert_eq!(data(" "), "");
    }
}
