//! How a mesh is coloured and seen.

use clap::{Args, ValueEnum, value_parser};
use serde::Serialize;

use super::raster::Camera;
use super::scene::Scene;

/// What a severity is divided by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    #[default]
    Rank,
    Element,
    Area,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ColorMap {
    #[default]
    Viridis,
    Inferno,
    Cividis,
    Turbo,
    Reds,
    Greys,
}

impl ColorMap {
    /// Red, green and blue for a share from 0 to 1.
    pub fn at(self, share: f64) -> [u8; 3] {
        let gradient = match self {
            Self::Viridis => colorous::VIRIDIS,
            Self::Inferno => colorous::INFERNO,
            Self::Cividis => colorous::CIVIDIS,
            Self::Turbo => colorous::TURBO,
            Self::Reds => colorous::YELLOW_ORANGE_RED,
            Self::Greys => colorous::GREYS,
        };
        gradient.eval_continuous(share).into_array()
    }
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Picture and report")]
pub struct Look {
    /// Colour by a rank's severity, or by that per element or per area
    #[arg(long, value_enum, value_name = "WHAT", default_value_t)]
    pub per: Per,
    /// The colours, from the least value to the greatest
    #[arg(long, value_enum, value_name = "NAME", default_value_t)]
    pub color_map: ColorMap,
    /// Degrees around z and above the xy plane [default: facing a flat mesh, else 30,25]
    #[arg(long, value_name = "AZIMUTH,ELEVATION", allow_hyphen_values = true, value_parser = angles)]
    pub camera: Option<(f64, f64)>,
    /// Move the ranks' parts apart: 1 doubles their distances [default: 0.3 for volumes, else 0]
    #[arg(long, value_name = "FACTOR", value_parser = factor)]
    pub explode: Option<f64>,
    /// The picture's width in pixels
    #[arg(long, value_name = "PIXELS", default_value_t = 1200, value_parser = value_parser!(u32).range(300..=8000))]
    pub width: u32,
    /// The picture's height in pixels
    #[arg(long, value_name = "PIXELS", default_value_t = 900, value_parser = value_parser!(u32).range(200..=8000))]
    pub height: u32,
}

fn angles(text: &str) -> Result<(f64, f64), &'static str> {
    let angle =
        |text: &str, most: f64| text.trim().parse().ok().filter(|angle: &f64| angle.abs() <= most);
    let pair = text
        .split_once(',')
        .and_then(|(around, above)| angle(around, 360.0).zip(angle(above, 90.0)));
    pair.ok_or("expected two angles like 30,25, the second from -90 to 90")
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor| (0.0..=10.0).contains(factor))
        .ok_or("expected a number from 0 to 10")
}

impl Look {
    pub(crate) fn camera(&self, scene: &Scene) -> Camera {
        let fitting = Camera::fitting(scene);
        let (azimuth, elevation) = self.camera.unwrap_or((fitting.azimuth, fitting.elevation));
        Camera { azimuth, elevation, explode: self.explode.unwrap_or(fitting.explode) }
    }
}
