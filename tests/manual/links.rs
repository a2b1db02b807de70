//! Links and anchors.

use std::path::{Path, PathBuf};

use crate::page::{Page, ROOT};

/// The anchor that GitHub gives each heading.
fn anchors(page: &Page) -> Vec<String> {
    let headings = page.prose.iter().filter(|line| line.starts_with('#'));
    let anchor = |heading: &String| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
    };
    headings.map(anchor).collect()
}

/// The file and the anchor of each relative link or picture.
fn links(page: &Page) -> Vec<(PathBuf, String)> {
    let targets = page.prose.iter().flat_map(|line| line.split("](").skip(1));
    let targets = targets.filter_map(|rest| Some(rest.split_once(')')?.0));
    let resolve = |target: &str| {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let file = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
        (file, anchor.to_owned())
    };
    targets.filter(|target| !target.contains("://")).map(resolve).collect()
}

fn broken(page: &Page) -> Vec<String> {
    let leads_somewhere = |(file, anchor): &(PathBuf, String)| {
        file.exists() && (anchor.is_empty() || anchors(&Page::read(file)).contains(anchor))
    };
    let broken = links(page).into_iter().filter(|link| !leads_somewhere(link));
    broken.map(|(file, anchor)| format!("{}: {}#{anchor}", page.name(), file.display())).collect()
}

#[test]
fn every_link_leads_somewhere() {
    assert_eq!(Page::all().iter().flat_map(broken).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let text = "[a](tools.md#slog2-merge) [b](tools.md#slog2-marge) ![c](images/none.png)";
    let found = broken(&Page::parse(&Path::new(ROOT).join("docs/new.md"), text));
    assert!(found.len() == 2 && found[0].ends_with("marge") && found[1].contains("none.png"));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read(&Path::new(ROOT).join("README.md"));
    let listed = links(&readme);
    for page in Page::all().iter().filter(|page| page.path != readme.path) {
        assert!(listed.iter().any(|(file, _)| *file == page.path), "{}", page.name());
    }
}
