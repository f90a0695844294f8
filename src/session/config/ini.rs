//! The one reader of ini files, in the forms in which editors save them.

use std::ops::RangeInclusive;
use std::path::Path;

use zeroize::Zeroizing;

use crate::codes::DEUCE_BAD_SETTING;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::{Os, read_file};
use crate::value::{CodePage, decode_text};

const INI_LIMIT_BYTES: u64 = 1 << 20;
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
const FLAGS: [(&str, bool); 8] = [
    ("yes", true),
    ("no", false),
    ("on", true),
    ("off", false),
    ("true", true),
    ("false", false),
    ("1", true),
    ("0", false),
];

/// One line of a file, or one environment variable.
pub struct Entry {
    /// In lower case. Empty before the first heading.
    pub section: String,
    /// As written. Of a line without `=`, the first word.
    pub key: String,
    /// All that follows `=`.
    rest: Option<Zeroizing<String>>,
    place: String,
}

pub fn read(os: &dyn Os, path: &Path, ansi: CodePage) -> Result<Vec<Entry>> {
    let bytes = Zeroizing::new(read_file(os, path, INI_LIMIT_BYTES)?);
    parse(&path.display().to_string(), &bytes, ansi)
}

pub fn parse(name: &str, bytes: &[u8], ansi: CodePage) -> Result<Vec<Entry>> {
    let text = Zeroizing::new(decode_text(bytes, ansi));
    let lines = text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
    let mut section = String::new();
    let mut entries = Vec::new();
    for (index, line) in lines.enumerate() {
        // DOS editors end a file with Ctrl-Z, and joining files leaves byte order marks inside.
        let line = line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\x1a' | '\u{feff}'));
        if line.is_empty() || line.starts_with([';', '#']) || line.starts_with("//") {
            continue;
        }
        let place = format!("{name}, line {}", index + 1);
        if line.contains('\0') {
            fail!(DEUCE_BAD_SETTING, "{place}: this is not text; save the file as UTF-8");
        }
        if let Some(heading) = line.strip_prefix('[') {
            section = heading.split(']').next().unwrap_or_default().trim().to_lowercase();
            continue;
        }
        let (key, rest) = match line.split_once('=') {
            Some((key, rest)) => (key.trim(), Some(rest.trim().to_owned().into())),
            None => (line.split([' ', '\t', ':']).next().unwrap_or_default(), None),
        };
        entries.push(Entry { section: section.clone(), key: key.to_owned(), rest, place });
    }
    Ok(entries)
}

/// What stands between the quotes with which `text` begins, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let (inside, after) = QUOTES.iter().find_map(|&(open, close)| text.strip_prefix(open)?.split_once(close))?;
    Some((inside, after.trim_start()))
}

/// A comment needs a space before it, since `;` also parts lists. `#` needs one after it too, for `Shop #2`.
fn comment_start(text: &str) -> usize {
    let starts_comment = |&(at, mark): &(usize, &str)| {
        let is_spaced = |side: Option<char>| side.is_none_or(char::is_whitespace);
        is_spaced(text[..at].chars().next_back()) && (mark == ";" || is_spaced(text[at + 1..].chars().next()))
    };
    text.match_indices([';', '#']).find(starts_comment).map_or(text.len(), |(at, _)| at)
}

impl Entry {
    pub fn from_variable(name: &str, key: &str, value: &str) -> Self {
        let rest = Some(value.trim().to_owned().into());
        Self { section: String::new(), key: key.to_owned(), rest, place: format!("the variable {name}") }
    }

    /// The key in lower case, with `_` for `-` and for a space.
    pub fn name(&self) -> String {
        self.key.to_lowercase().replace(['-', ' '], "_")
    }

    pub fn error(&self, text: impl AsRef<str>) -> Error {
        Error::new(DEUCE_BAD_SETTING, format!("{}: {}", self.place, text.as_ref()))
    }

    /// `wanted` completes "it must be …".
    pub fn wrong_value(&self, wanted: &str) -> Error {
        self.error(format!("{} is \"{}\"; it must be {wanted}", self.key, self.text().unwrap_or_default()))
    }

    /// Programs differ on whether the first or the last of two values counts, so neither is taken.
    pub fn refuse_conflict(&self, earlier: &[Entry]) -> Result<()> {
        let name = self.name();
        let is_rival = |other: &&Entry| {
            other.section == self.section && other.name() == name && other.text().ok() != self.text().ok()
        };
        match earlier.iter().find(is_rival) {
            Some(other) => Err(self.error(format!("{} already has another value, in {}", self.key, other.place))),
            None => Ok(()),
        }
    }

    fn rest(&self) -> Result<&str> {
        // The line is not shown, because it may be a password.
        self.rest.as_ref().map(|rest| rest.as_str()).ok_or_else(|| self.error("a setting is written as name = value"))
    }

    /// The value without its quotes and its comment.
    pub fn text(&self) -> Result<&str> {
        let rest = self.rest()?;
        Ok(match quoted(rest) {
            Some((inside, after)) if after.is_empty() || after.starts_with([';', '#']) => inside,
            _ => rest[..comment_start(rest)].trim_end(),
        })
    }

    /// The whole rest of the line, since any character may be part of a password.
    pub fn secret(&self) -> Result<Zeroizing<String>> {
        let rest = self.rest()?;
        let inside = quoted(rest).filter(|(_, after)| comment_start(after) == 0).map(|(inside, _)| inside);
        Ok(inside.unwrap_or(rest).to_owned().into())
    }

    /// Items parted by `;` or `,`. A "comment" that `is_item` accepts is refused, not dropped.
    pub fn list(&self, is_item: impl Fn(&str) -> bool) -> Result<Vec<&str>> {
        let mut rest = self.rest()?;
        let mut items = Vec::new();
        while comment_start(rest) > 0 {
            let (item, after) = match QUOTES.iter().find(|(open, _)| rest.starts_with(*open)) {
                Some(&(open, close)) => rest[open.len_utf8()..]
                    .split_once(close)
                    .ok_or_else(|| self.error(format!("a quote in {} is not closed", self.key)))?,
                None => rest.split_at(rest.find([';', ',']).unwrap_or(rest.len()).min(comment_start(rest))),
            };
            items.push(item.trim());
            let is_joined = !item.ends_with(char::is_whitespace) && after.starts_with(';');
            rest = after.trim_start();
            if is_joined || rest.starts_with(',') {
                rest = rest[1..].trim_start();
            }
        }
        let comment = rest.strip_prefix(';').and_then(|comment| comment.split([';', ',']).next()).map(str::trim);
        if let Some(item) = comment.filter(|item| !item.is_empty() && is_item(item)) {
            return Err(self.error(format!("\" ;\" starts a comment, which would hide {item}; put a comma there")));
        }
        items.retain(|item| !item.is_empty());
        Ok(items)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let text = self.text()?;
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            self.wrong_value(&format!("one of {}", names.join(", ")))
        })
    }

    pub fn flag(&self) -> Result<bool> {
        self.choice(&FLAGS)
    }

    pub fn number(&self, range: RangeInclusive<u64>) -> Result<u64> {
        let number = self.text()?.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| self.wrong_value(&format!("a whole number from {} to {}", range.start(), range.end())))
    }
}
