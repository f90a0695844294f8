//! Standard output. Unlike `println!`, nothing here panics when the reader has gone.

use std::env;
use std::io::{self, Write};

/// Prints a line, and gives an `io::Result`.
macro_rules! say {
    ($($text:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*)))
    };
}
pub(crate) use say;

/// Aligned columns under a heading.
pub fn table(heading: &[impl AsRef<str>], rows: &[Vec<String>]) -> io::Result<()> {
    write_table(&mut io::BufWriter::new(io::stdout().lock()), heading, rows)
}

pub fn write_table(out: &mut impl Write, heading: &[impl AsRef<str>], rows: &[Vec<String>]) -> io::Result<()> {
    let heading: Vec<_> = heading.iter().map(|name| one_line(name.as_ref())).collect();
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let width = |column: usize| rows.iter().chain([&heading]).map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..heading.len()).filter_map(width).collect();
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    for row in [&heading, &rule].into_iter().chain(&rows) {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.chars().count()));
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    out.flush()
}

/// Nothing, not even the heading, when there are no items.
pub fn list(heading: &str, items: &[String]) -> io::Result<()> {
    if !items.is_empty() {
        say!("\n{heading}")?;
    }
    items.iter().try_for_each(|item| say!("  - {}", one_line(item)))
}

/// A command to run next, with this program spelled as the user spelled it.
pub fn suggest(heading: &str, arguments: &[&str]) -> io::Result<()> {
    let program = env::args_os().next().unwrap_or("deuce".into());
    let words = [&*program.to_string_lossy()].iter().chain(arguments).map(|word| quoted(word)).collect::<Vec<_>>();
    say!("\n{heading}\n  {}", one_line(&words.join(" ")))
}

/// As this system's shells take it.
fn quoted(word: &str) -> String {
    let is_plain =
        |letter: char| letter.is_alphanumeric() || "-_./:".contains(letter) || cfg!(windows) && letter == '\\';
    match word {
        _ if !word.is_empty() && word.chars().all(is_plain) => word.to_owned(),
        _ if cfg!(windows) || !word.contains(['$', '`', '"', '\\', '!']) => format!("\"{word}\""),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// "1 table", "2 tables".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A list that names `limit` items at most, and counts the rest.
pub fn first_of(items: &[String], limit: usize) -> String {
    match items.split_at_checked(limit) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// Stored text must not break a line, or steer the terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() { line.extend(letter.escape_default()) } else { line.push(letter) }
    }
    line
}
