//! The links of the README and the manual lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{entries_of, root};

fn pages() -> Vec<PathBuf> {
    let mut pages = entries_of(&root().join("docs"));
    pages.retain(|page| page.extension() == Some("md".as_ref()));
    pages.push(root().join("README.md"));
    pages
}

/// Without its fenced blocks, in which `#` starts a comment.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// As GitHub spells them.
fn anchors(page: &Path) -> Vec<String> {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    let spell = |heading: &str| heading.chars().filter(is_kept).collect::<String>().trim().replace(' ', "-");
    prose(page).to_lowercase().lines().filter(|line| line.starts_with('#')).map(spell).collect()
}

fn links(page: &Path) -> Vec<String> {
    let text: String = prose(page).split('`').step_by(2).collect();
    let targets = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
    targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (mut followed, mut broken) = (0, Vec::new());
    for page in pages() {
        for link in links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
            followed += 1;
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    assert!(followed > 100, "{followed}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = root().join("README.md");
    let listed: Vec<_> = links(&readme).iter().map(|link| root().join(link)).collect();
    let unlisted: Vec<_> = pages().into_iter().filter(|page| *page != readme && !listed.contains(page)).collect();
    assert!(unlisted.is_empty(), "{unlisted:#?}");
}
