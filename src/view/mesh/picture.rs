//! The coloured mesh as a picture, with a title, rank numbers and a scale.

use super::look::{Look, Per};
use super::raster::{Frame, NOTHING};
use super::scene::Scene;
use super::severities;
use crate::analysis::profile::tables::Shown;
use crate::analysis::profile::variation::Spread;
use crate::analysis::table::show_amount;
use crate::trace::palette::WHITE;
use crate::trace::profile::Fold;
use crate::trace::report::counted;
use crate::view::canvas::{Area, Canvas, Raster, text_width};

const INK: u32 = 0xff1c_2128;
const FAINT: u32 = 0xff5c_6570;
/// The colour of a part that has no value.
const GREY: [u8; 3] = [190; 3];
/// The most parts that get their rank written on them.
const MOST_LABELS: usize = 128;

fn argb([red, green, blue]: [u8; 3]) -> u32 {
    u32::from_be_bytes([255, red, green, blue])
}

fn is_light(color: [u8; 3]) -> bool {
    let [red, green, blue] = color.map(u32::from);
    3 * red + 6 * green + blue > 1200
}

/// The end of `text`, as much of it as fits.
fn fitted(text: &str, size: f32, width: f32) -> String {
    let ends = text.char_indices().rev().take(300).map(|(at, _)| at);
    match ends.take_while(|&at| text_width(&text[at..], size) <= width - size).last() {
        Some(0) => text.to_owned(),
        start => format!("…{}", &text[start.unwrap_or(text.len())..]),
    }
}

pub fn picture(scene: &Scene, shown: &Shown<'_>, path: usize, look: &Look) -> Raster {
    let values = severities(scene, shown, path, look.per);
    let known = || values.iter().copied().filter(|value| value.is_finite());
    let [low, high] = [f64::min, f64::max].map(|pick| known().reduce(pick).unwrap_or(0.0));
    // Values that differ only by rounding get one colour.
    let low = if high - low > high.abs() * 1e-6 { low } else { high };
    let color = |&value: &f64| match value.is_finite() {
        true => look.color_map.at(if high > low { (value - low) / (high - low) } else { 0.5 }),
        false => GREY,
    };
    let colors: Vec<_> = values.iter().map(color).collect();

    let mut canvas = Raster::new(look.width, look.height);
    // All of the layout is in multiples of the size of its text.
    let em = (look.width / 75).min(look.height / 50).max(10);
    let (size, room) = (em as f32, (look.width - 2 * em) as f32);
    let area = Area {
        x: em,
        y: 9 * em / 2,
        width: look.width - 10 * em,
        height: look.height - 11 * em / 2,
    };
    let fineness = if look.width * look.height > 4 << 20 { 1 } else { 2 };
    let [width, height] = [area.width, area.height].map(|side| side as usize * fineness);
    let frame = Frame::new(scene, look.camera(scene), width, height);
    draw_frame(&mut canvas, area, &frame, &colors, fineness);
    if scene.parts.len() <= MOST_LABELS {
        for (part, (x, y)) in label_places(&frame, scene.parts.len(), size * fineness as f32) {
            let name = scene.parts[part].rank.to_string();
            let [x, y] =
                [(area.x, x), (area.y, y)].map(|(edge, at)| edge as f32 + (at / fineness) as f32);
            let ink = if is_light(colors[part]) { INK } else { WHITE };
            canvas.text((x - text_width(&name, size) / 2.0, y + size * 0.36), size, ink, &name);
        }
    }

    let amount = |value| show_amount(value, &shown.profile.metrics[shown.metric].unit);
    let per = match look.per {
        Per::Rank => "",
        Per::Element => " per element",
        Per::Area => " per area",
    };
    let subject = format!("{}{per} of ", shown.subject());
    let left = room - text_width(&subject, size * 1.25);
    let title = subject + &fitted(&shown.profile.paths.full_name(path), size * 1.25, left);
    canvas.text((size, size * 2.0), size * 1.25, INK, &title);
    let (name, q) = (&shown.profile.name, Spread::of(shown.row(path), Fold::Sum).q);
    let ranks = counted(shown.profile.ranks.len() as u64, shown.noun);
    let facts =
        format!("{name}: {ranks}, {}, q {q:.3}", counted(scene.mesh.kinds.len() as u64, "element"));
    canvas.text((size, size * 3.4), size * 0.9, FAINT, &fitted(&facts, size * 0.9, room));

    let bar = Area {
        x: look.width - 8 * em,
        y: area.y + area.height / 6,
        width: em,
        height: area.height * 2 / 3,
    };
    for down in 0..bar.height {
        let value = high - (high - low) * f64::from(down) / f64::from(bar.height - 1);
        canvas.rect(Area { y: bar.y + down, height: 1, ..bar }, argb(color(&value)));
    }
    for step in 0..if high > low { 5 } else { 1 } {
        let y = bar.y + (bar.height - 1) * step / 4;
        canvas.rect(Area { x: bar.x + em, y, width: em / 3, height: 1 }, INK);
        let label = amount(high - (high - low) * f64::from(step) / 4.0);
        canvas.text((bar.x as f32 + size * 1.6, y as f32 + size * 0.32), size * 0.9, INK, &label);
    }
    canvas
}

/// Draws a frame that has `fineness` pixels each way for one of the area's, with a line
/// around each part.
fn draw_frame(canvas: &mut Raster, area: Area, frame: &Frame, colors: &[[u8; 3]], fineness: usize) {
    let edge =
        if frame.parts.len() / colors.len() > 1000 * fineness * fineness { 0.6 } else { 0.25 };
    let sample = |at: usize| match frame.parts[at] {
        NOTHING => [255.0; 3],
        part => {
            let around =
                [at + 1, at + frame.width, at.wrapping_sub(1), at.wrapping_sub(frame.width)];
            let is_edge = around.iter().any(|&near| frame.parts.get(near) != Some(&part));
            let (color, shade) =
                (colors[part as usize], 0.6 + 0.4 * f32::from(frame.light[at]) / 255.0);
            let (ink, mix) =
                (if is_light(color) { 0.0 } else { 255.0 }, if is_edge { edge } else { 0.0 });
            color.map(|channel| f32::from(channel) * shade * (1.0 - mix) + ink * mix)
        }
    };
    for y in 0..area.height {
        let pixel = |x: usize| {
            let (first, mut sum) = ((y as usize * frame.width + x) * fineness, [0.0; 3]);
            for at in 0..fineness * fineness {
                let color = sample(first + at / fineness * frame.width + at % fineness);
                sum = [0, 1, 2].map(|channel| sum[channel] + color[channel]);
            }
            argb(sum.map(|channel| (channel / (fineness * fineness) as f32 + 0.5) as u8))
        };
        let line: Vec<_> = (0..area.width as usize).map(pixel).collect();
        canvas.columns(Area { y: area.y + y, height: 1, ..area }, &line);
    }
}

/// For each part that has room for a label of this size, the place for it nearest to its middle.
fn label_places(frame: &Frame, parts: usize, size: f32) -> Vec<(usize, (usize, usize))> {
    let (reach, step) = (size as usize, (size as usize / 4).max(1));
    let (mut places, part_at) = (vec![Vec::new(); parts], |x, y| frame.parts[y * frame.width + x]);
    for y in (reach..frame.height - reach).step_by(step) {
        for x in (reach..frame.width - reach).step_by(step) {
            let corners = [x - reach, x + reach]
                .map(|x| [y - reach / 2, y + reach / 2].map(|y| part_at(x, y)));
            if let Some(places) = places
                .get_mut(part_at(x, y) as usize)
                .filter(|_| corners == [[part_at(x, y); 2]; 2])
            {
                places.push((x, y));
            }
        }
    }
    let best = |places: Vec<(usize, usize)>| {
        let (count, sum) =
            (places.len(), places.iter().fold((0, 0), |sum, at| (sum.0 + at.0, sum.1 + at.1)));
        places.into_iter().min_by_key(|at| {
            at.0.abs_diff(sum.0 / count).pow(2) + at.1.abs_diff(sum.1 / count).pow(2)
        })
    };
    places
        .into_iter()
        .enumerate()
        .filter_map(|(part, places)| Some((part, best(places)?)))
        .collect()
}
