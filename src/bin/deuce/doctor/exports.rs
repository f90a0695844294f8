//! The library's exports, from the two files that its own build has: the table made from its source, and `ace.def`.

const TABLE: &str = include_str!(concat!(env!("OUT_DIR"), "/exports.md"));
const ORDINALS: &str = include_str!("../../../../ace.def");
const NOT_IMPLEMENTED: &str = "5042";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Done,
    Partial,
    /// It returns 5042.
    Unwritten,
    /// It always fails, with the code and for the reason in this text.
    Refused(&'static str),
}

/// Each name, with its status and its limits.
fn rows() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    TABLE.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
        let (status, limits) = rest.strip_suffix(" |")?.split_once(" | ")?;
        Some((name, status, limits))
    })
}

pub fn all() -> impl Iterator<Item = (&'static str, Support)> {
    rows().map(|(name, status, limits)| {
        // One may be refused "as `AnotherExport`."
        let model =
            limits.strip_prefix("as `").and_then(|rest| rows().find(|row| Some(row.0) == rest.strip_suffix("`.")));
        let limits = model.map_or(limits, |(_, _, limits)| limits);
        let support = match status {
            "done" => Support::Done,
            "partial" => Support::Partial,
            "refused" if !limits.starts_with(NOT_IMPLEMENTED) => Support::Refused(limits),
            _ => Support::Unwritten,
        };
        (name, support)
    })
}

pub fn ordinals() -> impl Iterator<Item = (u16, &'static str)> {
    let entries = ORDINALS.lines().filter_map(|line| line.split_once(" @"));
    entries.filter_map(|(name, ordinal)| Some((ordinal.parse().ok()?, name)))
}
