//! A profile and its mesh as tables, as a picture or as a page (docs/profile.md).

use std::io::{self, BufWriter, Write};

use crate::analysis::compare::{Comparison, difference};
use crate::analysis::profile::tables::{Shown, SortBy};
use crate::analysis::profile::variation::Spread;
use crate::analysis::profile::{find_metric, find_path, reshape};
use crate::analysis::table::TableFormat;
use crate::formats::mesh::Mesh;
use crate::formats::profile as saved;
use crate::trace::error::{InFile, Result};
use crate::trace::profile::{Fold, Profile};
use crate::view::mesh::scene::Scene;
use crate::view::mesh::write_vtu;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ProfileFormat {
    /// For people
    #[default]
    Text,
    /// Rows under a header, with every digit
    Csv,
    /// One object; of the call tree, the whole profile, which --baseline reads back
    Json,
    /// The mesh with the severities, for ParaView
    Vtu,
}

/// A list that takes the place of the call tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Suggestions,
    Thresholds,
    Views,
}

#[derive(Debug, Clone)]
pub struct ProfileOptions {
    pub listing: Option<Listing>,
    pub format: ProfileFormat,
    pub metric: Option<String>,
    pub path: Option<String>,
    pub own: bool,
    pub flat: bool,
    pub by_host: bool,
    pub threshold: f64,
    pub sort: Option<SortBy>,
    pub depth: Option<usize>,
    pub top: Option<usize>,
    /// The share of the baseline by which the run may grow.
    pub fail_above: Option<f64>,
}

/// A profile with what it is set against.
pub struct Study {
    pub profile: Profile,
    pub baseline: Option<Profile>,
    pub scene: Option<Scene>,
}

impl Study {
    /// With `is_selected`, the mesh may have more ranks than the profile.
    pub fn new(profile: Profile, mesh: Option<Mesh>, is_selected: bool) -> Result<Self> {
        let scene = mesh.map(|mesh| Scene::new(mesh, &profile, is_selected)).transpose()?;
        Ok(Self { profile, baseline: None, scene })
    }

    fn reshape(self, options: &ProfileOptions) -> Result<Self> {
        let reshape = |mut profile: Profile, scene: Option<&mut Scene>| {
            if options.by_host {
                let (hosts, places) = reshape::hosts(&profile)?;
                scene.into_iter().for_each(|scene| scene.regroup(&places));
                profile = reshape::regroup(profile, &places, hosts);
            }
            Ok(if options.flat { reshape::flat(profile) } else { profile })
        };
        let Self { profile, baseline, mut scene } = self;
        let baseline = baseline.map(|old| reshape(old, None)).transpose()?;
        Ok(Self { profile: reshape(profile, scene.as_mut())?, baseline, scene })
    }

    /// Writes what `options` ask for to `out`, which messages call `name`. Returns why the run is
    /// past `fail_above`, if it is.
    pub fn write(
        self,
        options: &ProfileOptions,
        out: &mut dyn Write,
        name: &str,
    ) -> Result<Option<String>> {
        let Self { profile, baseline, scene } = self.reshape(options)?;
        let (shown, out) = (options.shown(&profile)?, &mut BufWriter::with_capacity(64 << 10, out));
        let Some(baseline) = &baseline else {
            let path = options.path.as_ref().map(|path| find_path(&profile, path)).transpose()?;
            let written = show(&shown, scene.as_ref(), path, options, out);
            return written.and_then(|()| out.flush()).in_file(name).map(|()| None);
        };
        let comparison = Comparison::new(baseline, &profile, shown.metric)?;
        let breach = options.fail_above.and_then(|limit| comparison.breach(limit, shown.noun));
        let written = if options.path.is_none() && scene.is_none() && options.format.is_table() {
            comparison.table(shown.format, shown.top, shown.noun).write(shown.format, out)
        } else {
            let change = difference(baseline, &profile);
            let mut shown = Shown { is_change: true, ..options.shown(&change)? };
            shown.own |= options.path.is_none();
            let path = options.path.as_ref().map(|path| find_path(&change, path)).transpose()?;
            show(&shown, scene.as_ref(), path.or(comparison.first_cause()), options, out)
        };
        // A reader that leaves early must not hide the verdict.
        match written.and_then(|()| out.flush()) {
            Err(error) if breach.is_some() && error.kind() == io::ErrorKind::BrokenPipe => {
                Ok(breach)
            }
            written => written.in_file(name).map(|()| breach),
        }
    }
}

impl ProfileFormat {
    pub fn is_table(self) -> bool {
        matches!(self, Self::Text | Self::Csv | Self::Json)
    }
}

impl ProfileOptions {
    fn shown<'a>(&self, profile: &'a Profile) -> Result<Shown<'a>> {
        let metric = find_metric(profile, self.metric.as_deref())?;
        let mut metrics = profile.metric_order();
        metrics.retain(|&other| {
            self.metric.is_none() || profile.lineage(other).any(|at| at == metric)
        });
        let format = match self.format {
            ProfileFormat::Csv => TableFormat::Csv,
            ProfileFormat::Json => TableFormat::Json,
            _ => TableFormat::Text,
        };
        Ok(Shown {
            profile,
            metric,
            metrics,
            own: self.own,
            is_change: false,
            threshold: self.threshold,
            sort: self.sort,
            depth: self.depth,
            top: self.top.unwrap_or(if format == TableFormat::Text { 20 } else { usize::MAX }),
            format,
            noun: if self.by_host { "host" } else { "rank" },
        })
    }
}

fn show(
    shown: &Shown<'_>,
    scene: Option<&Scene>,
    path: Option<usize>,
    options: &ProfileOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let chosen = || path.unwrap_or_else(|| shown.most_uneven());
    let table = match (options.format, options.listing, scene) {
        (ProfileFormat::Vtu, _, Some(scene)) => return write_vtu(scene, shown, chosen(), out),
        (_, Some(Listing::Suggestions), _) => shown.suggestions(),
        (_, Some(Listing::Thresholds), _) => shown.thresholds(),
        (_, None, Some(scene)) => shown.by_rank(chosen(), Some(&scene.sizes(shown.profile))),
        (_, None, None) if path.is_some() => shown.by_rank(chosen(), None),
        (ProfileFormat::Json, ..) => {
            return saved::write(
                shown.profile,
                &shown.metrics,
                |row| Spread::of(row, Fold::Sum).q,
                out,
            );
        }
        (_, Some(Listing::Views), _) => return shown.write_views(out),
        (_, None, None) => shown.tree(),
    };
    table.write(shown.format, out)
}
