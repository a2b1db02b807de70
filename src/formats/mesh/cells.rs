//! VTK's cell types, and the faces of each. A curved cell is taken by its corners, which come first.

pub const TRIANGLE: u8 = 5;
pub const STRIP: u8 = 6;
pub const POLYGON: u8 = 7;
pub const QUAD: u8 = 9;
pub const HEXAHEDRON: u8 = 12;

/// The corners of each face, in order around it.
pub type Faces = &'static [&'static [usize]];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Points and lines.
    Thin,
    Polygon,
    Strip,
    /// One face, or the faces of a volume.
    Fixed(Faces),
}

impl Shape {
    pub fn of(kind: u8) -> Option<Self> {
        Some(Self::Fixed(match kind {
            0..=4 | 21 | 35 | 68 | 75 => return Some(Self::Thin),
            STRIP => return Some(Self::Strip),
            POLYGON => return Some(Self::Polygon),
            TRIANGLE | 22 | 34 | 69 | 76 => &[&[0, 1, 2]],
            // A pixel, like a voxel, numbers its corners row by row.
            8 => &[&[0, 1, 3, 2]],
            QUAD | 23 | 28 | 30 | 70 | 77 => &[&[0, 1, 2, 3]],
            10 | 24 | 71 | 78 => &[&[0, 1, 2], &[0, 1, 3], &[1, 2, 3], &[0, 2, 3]],
            11 => &[
                &[0, 1, 3, 2],
                &[4, 5, 7, 6],
                &[0, 1, 5, 4],
                &[2, 3, 7, 6],
                &[0, 2, 6, 4],
                &[1, 3, 7, 5],
            ],
            HEXAHEDRON | 25 | 29 | 33 | 72 | 79 => &[
                &[0, 1, 2, 3],
                &[4, 5, 6, 7],
                &[0, 1, 5, 4],
                &[3, 2, 6, 7],
                &[0, 3, 7, 4],
                &[1, 2, 6, 5],
            ],
            13 | 26 | 31 | 32 | 73 | 80 => {
                &[&[0, 1, 2], &[3, 4, 5], &[0, 1, 4, 3], &[1, 2, 5, 4], &[2, 0, 3, 5]]
            }
            14 | 27 | 37 => &[&[0, 1, 2, 3], &[0, 1, 4], &[1, 2, 4], &[2, 3, 4], &[3, 0, 4]],
            _ => return None,
        }))
    }

    pub fn least_corners(self) -> usize {
        match self {
            Self::Thin => 0,
            Self::Polygon | Self::Strip => 3,
            Self::Fixed(faces) => faces.iter().copied().flatten().max().map_or(0, |last| last + 1),
        }
    }
}
