use super::{Filter, layout_of, text};
use crate::error::Result;

fn contains(condition: &str) -> Result<bool> {
    let layout = layout_of("story,Character,120");
    let mut record = layout.blank_record();
    let story = "The (mechanical) Engineer, O'Malley, paid 48.5 for\talpine skiing in Österreich and never came back.";
    layout.set(&mut record, 0, &text(story))?;
    Filter::compile(&format!("CONTAINS(story, '{condition}')"), &layout)?.passes(&record)
}

#[test]
fn conditions_hold_as_the_grammar_says() {
    let holding = [
        "ENGINEER mechanical",
        "omalley and 48.5",
        "österreich",
        "engine* *anical *ski*",
        "doctor lawyer or back",
        "not doctor and paid",
        "\"alpine skiing\" \"and\"",
        "engineer near österreich",
        "paid near(2) engineer",
        "paid near() (doctor or alpine)",
    ];
    let failing = [
        "engine",
        "48",
        "*engine",
        "doctor (lawyer or back)",
        "paid and not back",
        "\"skiing alpine\"",
        "mechanical near österreich",
        "engineer near(1) paid",
    ];
    holding.into_iter().for_each(|condition| assert_eq!(contains(condition), Ok(true), "{condition}"));
    failing.into_iter().for_each(|condition| assert_eq!(contains(condition), Ok(false), "{condition}"));
}

#[test]
fn a_malformed_condition_is_refused() {
    for condition in ["", "a and", "or a", "(a", "a)", "\"a", "a near (b and c)", "not"] {
        assert_eq!(contains(condition).unwrap_err().code, 4109, "{condition}");
    }
    assert_eq!(contains(&"(".repeat(10_000)).unwrap_err().code, 3119);
    assert_eq!(contains(&"a near ".repeat(5_000)).unwrap_err().code, 3119);
}
