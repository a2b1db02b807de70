//! Colouring a frame band by band, and finding where its parts have room for a label.

use std::ops::Range;

use super::raster::{Band, Frame, NOTHING};
use crate::view::canvas::{Area, Canvas, Raster};

/// The samples in a band of the frame, which take 9 bytes each. The default picture has fewer.
const BAND_SAMPLES: usize = 7 << 19;

pub fn argb([red, green, blue]: [u8; 3]) -> u32 {
    u32::from_be_bytes([255, red, green, blue])
}

pub fn is_light(color: [u8; 3]) -> bool {
    let [red, green, blue] = color.map(u32::from);
    3 * red + 6 * green + blue > 1200
}

/// `rows` in runs of at most `step`.
pub fn split(rows: Range<u32>, step: u32) -> impl Iterator<Item = Range<u32>> {
    rows.clone().step_by(step as usize).map(move |top| top..rows.end.min(top + step))
}

/// Of a part's places for a label, the nearest to their middle.
pub fn most_central(places: &[[u16; 2]]) -> Option<[u16; 2]> {
    let sums = [0, 1].map(|axis| places.iter().map(|at| usize::from(at[axis])).sum::<usize>());
    let away = |at: u16, sum: usize| usize::from(at).abs_diff(sum / places.len()).pow(2);
    places.iter().copied().min_by_key(|at| away(at[0], sums[0]) + away(at[1], sums[1]))
}

/// What bands are made for. A large picture finds its labels in a pass of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Labels,
    Paint,
    Both,
}

/// Draws a frame in an area of the picture, with a line around each part.
pub struct Painter<'a> {
    pub frame: Frame<'a>,
    pub area: Area,
    /// The frame has so many samples each way for one of the area's pixels.
    pub fineness: usize,
    pub colors: &'a [[u8; 3]],
    /// A label needs so many samples to its left and right, and half as many above and below.
    pub reach: usize,
}

impl Painter<'_> {
    /// The frame's rows for these of the picture's.
    fn samples(&self, rows: &Range<u32>) -> Range<usize> {
        let [start, end] =
            [rows.start, rows.end].map(|y| (y - self.area.y) as usize * self.fineness);
        start..end
    }

    /// The picture's `rows` that the area has, in runs, each with a band that reaches past it.
    pub fn bands(
        &self,
        rows: Range<u32>,
        purpose: Purpose,
    ) -> impl Iterator<Item = (Range<u32>, Band)> {
        let rows = rows.start.max(self.area.y)..rows.end.min(self.area.y + self.area.height);
        let step = BAND_SAMPLES / self.frame.width / self.fineness;
        let half = self.reach / 2;
        let is_wanted = move |y: usize| {
            let mut around = [y, y + half, y.saturating_sub(half)].into_iter();
            purpose != Purpose::Labels || around.any(|y| self.is_label_row(y))
        };
        split(rows, step as u32).map(move |rows| {
            let Range { start, end } = self.samples(&rows);
            let margin = if purpose == Purpose::Paint { 1 } else { half };
            let samples = start.saturating_sub(margin)..self.frame.height.min(end + margin);
            (rows, self.frame.band(samples, is_wanted))
        })
    }

    /// Labels are tried at every so many samples.
    fn label_step(&self) -> usize {
        (self.reach / 4).max(1)
    }

    fn is_label_row(&self, y: usize) -> bool {
        (self.reach..self.frame.height - self.reach).contains(&y)
            && (y - self.reach).is_multiple_of(self.label_step())
    }

    /// `canvas` begins at the picture's row `top`.
    pub fn paint(&self, canvas: &mut Raster, top: u32, band: &Band, rows: Range<u32>) {
        let Self { frame, area, fineness, colors, .. } = self;
        let samples = fineness * fineness;
        let edge =
            if frame.width * frame.height / colors.len() > 1000 * samples { 0.6 } else { 0.25 };
        let sample = |at: usize| match band.part(at) {
            None | Some(NOTHING) => [255.0; 3],
            Some(part) => {
                let around =
                    [at + 1, at + frame.width, at.wrapping_sub(1), at.wrapping_sub(frame.width)];
                let is_edge = around.iter().any(|&near| band.part(near) != Some(part));
                let color = colors[part as usize];
                let shade = 0.6 + 0.4 * f32::from(band.light(at)) / 255.0;
                let ink = if is_light(color) { 0.0 } else { 255.0 };
                let mix = if is_edge { edge } else { 0.0 };
                color.map(|channel| f32::from(channel) * shade * (1.0 - mix) + ink * mix)
            }
        };
        for y in rows {
            let pixel = |x: usize| {
                let first = ((y - area.y) as usize * frame.width + x) * fineness;
                let mut sum = [0.0; 3];
                for at in 0..samples {
                    let color = sample(first + at / fineness * frame.width + at % fineness);
                    sum = [0, 1, 2].map(|channel| sum[channel] + color[channel]);
                }
                argb(sum.map(|channel| (channel / samples as f32 + 0.5) as u8))
            };
            let line: Vec<_> = (0..area.width as usize).map(pixel).collect();
            canvas.columns(Area { y: y - top, height: 1, ..*area }, &line);
        }
    }

    /// Adds to each part's `places` the samples in these rows at which it has room for a label.
    pub fn find_label_places(&self, band: &Band, rows: &Range<u32>, places: &mut [Vec<[u16; 2]>]) {
        let Self { frame, reach, .. } = self;
        let part_at = |x, y| band.part(y * frame.width + x).unwrap_or(NOTHING);
        for y in self.samples(rows).filter(|&y| self.is_label_row(y)) {
            for x in (*reach..frame.width - reach).step_by(self.label_step()) {
                let part = part_at(x, y);
                let Some(places) = places.get_mut(part as usize) else { continue };
                let corners = [x - reach, x + reach]
                    .map(|x| [y - reach / 2, y + reach / 2].map(|y| part_at(x, y)));
                places.extend((corners == [[part; 2]; 2]).then_some([x as u16, y as u16]));
            }
        }
    }
}
