//! The parameters of the vendor's procedures: a line for each form, with its name, inputs and outputs.

use super::sheet::{Rows, text};
use crate::sql::builtin_procedures;

const FORMS: &str = include_str!("signatures.tsv");

/// The inputs and outputs of each form.
fn forms_of(name: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let split = FORMS.lines().filter_map(|line| line.split_once('\t'));
    split.filter(move |(own, _)| own.eq_ignore_ascii_case(name)).filter_map(|(_, lists)| lists.split_once('\t'))
}

pub fn output_of(name: &str) -> &'static str {
    forms_of(name).next().map_or("", |(_, outputs)| outputs)
}

/// A row for each of the vendor's forms that Deuce runs, or one without parameters for a procedure of its own.
pub fn rows() -> Rows {
    let mut rows = Rows::new();
    for (name, counts) in builtin_procedures() {
        let (first, count_of) = (rows.len(), |list: &str| list.split_terminator(';').count());
        let forms = forms_of(name).filter(|(inputs, _)| counts.contains(&count_of(inputs)));
        rows.extend(forms.map(|(inputs, outputs)| vec![text(name), closed(inputs), closed(outputs)]));
        if rows.len() == first {
            rows.push(vec![text(name)]);
        }
    }
    rows
}

/// The vendor ends each item of a list with a semicolon.
pub fn closed(list: &str) -> crate::value::Value {
    text(&list.split_terminator(';').flat_map(|item| [item, ";"]).collect::<String>())
}
