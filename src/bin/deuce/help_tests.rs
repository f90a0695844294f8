//! The examples in the help.

use clap::{Command, CommandFactory, Parser};

use crate::Program;

/// Up to a redirection or a pipe. The examples quote only whole words.
fn words(line: &str) -> Vec<&str> {
    let pieces = line.split('"').enumerate();
    let words =
        pieces.flat_map(|(at, piece)| if at % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
    words.take_while(|word| !word.starts_with(['>', '|'])).collect()
}

fn examples(command: &Command) -> Vec<String> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines = help.lines().skip_while(|line| !line.starts_with("Examples")).skip(1);
    lines.take_while(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[test]
fn every_subcommand_has_an_example_and_every_example_parses() {
    let program = Program::command();
    for command in program.get_subcommands() {
        let name = command.get_name();
        assert!(examples(command).iter().any(|line| words(line)[..2] == ["deuce", name]), "{name} has no example");
    }
    for line in program.get_subcommands().chain([&program]).flat_map(examples) {
        assert_eq!(words(&line)[0], "deuce");
        if let Err(error) = Program::try_parse_from(words(&line)) {
            panic!("{line}\n{error}");
        }
    }
}
