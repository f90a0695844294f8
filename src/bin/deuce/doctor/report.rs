//! What the doctor found, and how it is shown.

use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::Serialize;

use crate::output::{counted, one_line, say};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Something that works with the vendor's library fails with Deuce.
    Fault,
    /// It may not matter, or matters only to replication.
    Warning,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Encrypted,
    ForeignCollation,
    FullTextIndex,
    UnsupportedIndex,
    Damaged,
    Unreadable,
    NeedsImport,
    LibraryCode,
    UnsupportedObject,
    AbsentExport,
    UnwrittenExport,
    RefusedExport,
    MayUse,
    NoIdentity,
    NotChecked,
}

impl Kind {
    fn severity(self) -> Severity {
        match self {
            Self::RefusedExport | Self::MayUse | Self::NoIdentity | Self::NotChecked => Severity::Warning,
            _ => Severity::Fault,
        }
    }
}

#[derive(Serialize)]
pub struct Finding {
    pub severity: Severity,
    kind: Kind,
    file: String,
    problem: String,
    advice: String,
}

#[derive(Serialize)]
pub struct ProgramSummary {
    pub file: String,
    /// Which of Deuce's it needs.
    pub library: &'static str,
    /// How many functions it takes from that.
    pub imports: usize,
    /// Those of them that work within limits.
    pub partial: Vec<&'static str>,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub faults: usize,
    warnings: usize,
    pub tables: usize,
    pub programs: Vec<ProgramSummary>,
    pub findings: Vec<Finding>,
}

impl Report {
    pub fn add(&mut self, kind: Kind, file: &Path, problem: impl Display, advice: impl Display) {
        let (severity, file) = (kind.severity(), file.display().to_string());
        *(if severity == Severity::Fault { &mut self.faults } else { &mut self.warnings }) += 1;
        self.findings.push(Finding { severity, kind, file, problem: problem.to_string(), advice: advice.to_string() });
    }

    pub fn print(&self) -> io::Result<()> {
        for Finding { severity, file, problem, advice, .. } in &self.findings {
            let label = if *severity == Severity::Fault { "fault" } else { "warning" };
            say!("{label}: {}\n  {}\n  To do: {}.\n", one_line(file), one_line(problem), one_line(advice))?;
        }
        for ProgramSummary { file, library, imports, partial } in &self.programs {
            say!("{} imports {}. Its library is {library}.", one_line(file), counted(*imports, "function"))?;
            if !partial.is_empty() {
                say!("  docs/compatibility.md gives the limits of {}.", partial.join(", "))?;
            }
        }
        let (tables, programs) = (counted(self.tables, "table"), counted(self.programs.len(), "program"));
        say!(
            "Checked {tables} and {programs}: {}, {}.",
            counted(self.faults, "fault"),
            counted(self.warnings, "warning")
        )?;
        match self.findings.iter().filter(|finding| matches!(finding.kind, Kind::NotChecked)).count() {
            0 => Ok(()),
            count => say!("That is not all: see the {} about what was not checked.", counted(count, "warning")),
        }
    }
}
