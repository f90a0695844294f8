//! Paths as programs written for Windows give them: in any letter case, with either slash.

use std::ffi::OsStr;
use std::path::{Component, MAIN_SEPARATOR_STR, Path, PathBuf};

use super::Os;

/// Where `given` leads from `base`. Each part that exists is spelled as on disk; the rest as given.
pub fn resolve(os: &dyn Os, base: &Path, given: &str) -> PathBuf {
    let path = base.join(given.replace(['\\', '/'], MAIN_SEPARATOR_STR));
    os.canonical(&path).unwrap_or_else(|_| {
        let mut found = PathBuf::new();
        for part in path.components() {
            found = match part {
                Component::Normal(name) => entry(os, &found, name),
                other => found.join(other),
            };
            if !matches!(part, Component::Prefix(_)) {
                found = os.canonical(&found).unwrap_or(found);
            }
        }
        if found.is_relative() { os.canonical(Path::new(".")).unwrap_or_default().join(found) } else { found }
    })
}

/// Like [`resolve`], for a name that a program has just given, and so may have spelled as a server's client does.
/// A stored name never goes through this, since it must mean the same to everybody.
pub fn resolve_given(os: &dyn Os, base: &Path, given: &str) -> PathBuf {
    match os.respell(given) {
        Some(path) => resolve(os, base, &path.to_string_lossy()),
        None => resolve(os, base, given),
    }
}

/// What follows the whole parts `start` in `path`, in any letter case and with either slash.
pub fn rest_after<'p>(path: &'p str, start: &str) -> Option<&'p str> {
    let fold = |text: &str| text.replace('\\', "/").to_lowercase();
    let (head, rest) = path.split_at_checked(start.len())?;
    let is_whole = start.is_empty() || rest.is_empty() || rest.starts_with(['/', '\\']);
    (is_whole && fold(head) == fold(start)).then(|| rest.trim_start_matches(['/', '\\']))
}

/// The file beside `path` with the same stem and this extension, in whatever case it exists.
pub fn sibling(os: &dyn Os, path: &Path, extension: &str) -> PathBuf {
    let wanted = path.with_extension(extension);
    entry(os, folder_of(path), wanted.file_name().unwrap_or_default())
}

fn entry(os: &dyn Os, folder: &Path, name: &OsStr) -> PathBuf {
    let exact = folder.join(name);
    if os.stat(&exact).is_ok() {
        return exact;
    }
    let folded = name.to_string_lossy().to_lowercase();
    let names = os.list(folder_of(&exact)).unwrap_or_default();
    let alike = names.into_iter().filter(|other| other.to_string_lossy().to_lowercase() == folded);
    alike.min().map_or(exact, |other| folder.join(other))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `path` with text added to its last part.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The way from `folder` to `path`, both canonical, with `separator` between its parts.
/// It is absolute only when they are on different drives.
pub fn relative(folder: &Path, path: &Path, separator: &str) -> String {
    let common = folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    if common == 0 {
        return path.to_string_lossy().into_owned();
    }
    let up = folder.components().skip(common).map(|_| "..".into());
    let down = path.components().skip(common).map(|part| part.as_os_str().to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join(separator)
}
