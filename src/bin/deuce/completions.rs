//! `deuce completions`

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Outcome, Program};

const EXAMPLES: &str = "\
Examples:
  deuce completions bash > ~/.local/share/bash-completion/completions/deuce
  deuce completions zsh > ~/.zfunc/_deuce
  deuce completions fish > ~/.config/fish/completions/deuce.fish
  deuce completions powershell >> $PROFILE";

/// Print a script that makes a shell complete subcommands and options
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    shell: Shell,
}

pub fn run(options: Options) -> Outcome {
    // The generator panics when it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Program::command(), "deuce", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
