//! A profile and its mesh as the page gets them (web/profile/data.js).
//!
//! The length of a JSON head, that head, and then three little-endian arrays: each distinct row of
//! values as doubles, the points as floats, and the triangles part by part in 32 bits.

use clap::ValueEnum;
use foldhash::HashMap;
use serde_json::{Value, json};

use crate::analysis::profile::tables::Shown;
use crate::trace::error::{Error, Result};
use crate::trace::profile::{Numbers, Row};
use crate::view::mesh::look::{ColorMap, Look};
use crate::view::mesh::scene::{Point, Scene, dot, middle, minus};

/// What a browser still loads with ease.
const MOST_BYTES: usize = 384 << 20;
const COLOR_STEPS: u8 = 63;

/// The page starts on the view of `path`.
pub fn pack(shown: &Shown<'_>, path: usize, scene: Option<&Scene>, look: &Look) -> Result<Vec<u8>> {
    let profile = shown.profile;
    let (mut numbers, mut rows) = (HashMap::default(), Vec::<Numbers>::new());
    let mut number = |row: &Row| {
        row.as_ref().map_or(0, |row| {
            *numbers.entry(row.as_ptr()).or_insert_with(|| {
                rows.push(row.clone());
                rows.len()
            })
        })
    };
    let place = |metric: usize| shown.metrics.iter().position(|&at| at == metric);
    let describe = |&at: &usize| {
        let metric = &profile.metrics[at];
        let [total, own] = [&metric.total, &metric.own]
            .map(|rows| rows.iter().map(&mut number).collect::<Vec<_>>());
        let parent = metric.parent.and_then(place);
        json!({"name": metric.name, "parent": parent, "unit": metric.unit, "fold": metric.fold, "total": total, "own": own})
    };
    let metrics: Vec<_> = shown.metrics.iter().map(describe).collect();
    let mut geometry = Vec::new();
    let mesh = scene.map(|scene| pack_mesh(scene, shown, look, &mut geometry));
    if 8 * rows.len() * profile.ranks.len() + geometry.len() > MOST_BYTES {
        let what = "its page is past the limit of 384 MiB: save a report of one --metric, --flat, or with --group-by host";
        return Err(Error::input(&profile.name, what));
    }
    let ramp = |map: &ColorMap| {
        let colors: Vec<_> = (0..=COLOR_STEPS)
            .map(|step| map.at(f64::from(step) / f64::from(COLOR_STEPS)))
            .collect();
        (format!("{map:?}").to_lowercase(), json!(colors))
    };
    let paths =
        (0..profile.paths.len()).map(|at| (profile.paths.name(at), profile.paths.parent(at)));
    let head = json!({
        "name": if shown.is_change { format!("{}, less its baseline", profile.name) } else { profile.name.clone() },
        "noun": shown.noun,
        "ranks": profile.ranks,
        "paths": paths.collect::<Vec<_>>(),
        "metrics": metrics,
        "rows": rows.len() + 1,
        "colorMaps": ColorMap::value_variants().iter().map(ramp).collect::<serde_json::Map<_, _>>(),
        "start": {
            "metric": place(shown.metric), "metricOwn": false, "path": path, "own": shown.own,
            "threshold": shown.threshold, "per": look.per, "colors": look.color_map,
        },
        "mesh": mesh,
    });
    let mut head = head.to_string().into_bytes();
    head.resize((head.len() + 4).next_multiple_of(8) - 4, b' ');
    let mut bytes =
        [&(head.len() as u32).to_le_bytes(), &head[..], &vec![0; 8 * profile.ranks.len()]].concat();
    rows.iter().for_each(|row| bytes.extend(row.iter().flat_map(|value| value.to_le_bytes())));
    bytes.extend(geometry);
    Ok(bytes)
}

/// Appends the points that triangles use, moved to lie around 0, and the triangles.
fn pack_mesh(scene: &Scene, shown: &Shown<'_>, look: &Look, bytes: &mut Vec<u8>) -> Value {
    let (origin, size) = (middle(scene.bounds), minus(scene.bounds[1], scene.bounds[0]));
    let diagonal = dot(size, size).sqrt().max(f64::MIN_POSITIVE);
    let moved = |point: Point| minus(point, origin).map(|x| (x / diagonal) as f32);
    let (mut numbers, mut count, mut triangles) =
        (vec![None; scene.mesh.points.len()], 0u32, Vec::new());
    for &point in scene.parts.iter().flat_map(|part| part.triangles.as_flattened()) {
        let number = numbers[point as usize].get_or_insert_with(|| {
            bytes.extend(
                moved(scene.mesh.points[point as usize]).into_iter().flat_map(f32::to_le_bytes),
            );
            count += 1;
            count - 1
        });
        triangles.extend(number.to_le_bytes());
    }
    bytes.extend(triangles);
    let parts = scene.parts.iter().map(|part| json!({"column": part.column, "centre": moved(part.centre), "triangles": part.triangles.len()}));
    json!({"points": count, "parts": parts.collect::<Vec<_>>(), "sizes": scene.sizes(shown.profile), "camera": look.camera(scene)})
}
