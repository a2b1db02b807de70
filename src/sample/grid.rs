//! The pixels of a view: a window of time cut into columns, and an even choice of rows.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::trace::drawable::MAX_TIME;

/// The most pixels in either direction.
pub const MAX_SIDE: u32 = 1 << 16;

/// A window of time in `width` equal columns.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub from: f64,
    pub to: f64,
    pub width: u32,
}

/// Refuses a width or height that is zero or past the limit.
pub fn check_side(flag: &str, pixels: u32) -> Result<u32> {
    match pixels {
        1..=MAX_SIDE => Ok(pixels),
        _ => Err(Error::Usage(format!("{flag} {pixels}: expected 1 to {MAX_SIDE} pixels"))),
    }
}

impl Grid {
    pub fn new(from: f64, to: f64, width: u32) -> Result<Self> {
        let fault = match from < to {
            false => "is empty",
            true if from.abs().max(to.abs()) > MAX_TIME => "is past the limit of ±1e30 s",
            true => return Ok(Self { from, to, width: check_side("--width", width)? }),
        };
        Err(Error::Usage(format!(
            "the window from {from:?} s to {to:?} s {fault}: choose another with --time"
        )))
    }

    /// The seconds of one pixel.
    #[inline]
    pub fn step(&self) -> f64 {
        (self.to - self.from) / f64::from(self.width)
    }

    /// Where a pixel begins. Pixel `width` begins at the end of the window.
    #[inline]
    pub fn edge(&self, pixel: u32) -> f64 {
        if pixel < self.width { self.from + f64::from(pixel) * self.step() } else { self.to }
    }

    #[inline]
    pub fn centre(&self, pixel: u32) -> f64 {
        self.from + (f64::from(pixel) + 0.5) * self.step()
    }

    pub fn centres(self) -> impl Iterator<Item = f64> {
        (0..self.width).map(move |pixel| self.centre(pixel))
    }

    /// Where a time is, in pixels from the left.
    pub fn position(&self, time: f64) -> f64 {
        (time - self.from) / self.step()
    }
}

/// At most `most` of the numbers below `count`: the middle one of each equal share.
pub fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(most);
    (0..taken).map(move |at| (2 * at + 1) * count / (2 * taken))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_taken_from_the_middles() {
        assert_eq!(spread(10, 3).collect::<Vec<_>>(), [1, 5, 8]);
        assert_eq!(spread(3, 10).collect::<Vec<_>>(), [0, 1, 2]);
        assert_eq!(spread(0, 10).count(), 0);
    }
}
