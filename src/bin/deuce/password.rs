//! `deuce password`

use ace::codes::AE_ILLEGAL_USER_OPERATION;
use ace::dictionary::{ADMINISTRATOR, NewPassword};
use ace::fail;
use serde_json::json;

use crate::Outcome;
use crate::engine::{Engine, dictionary_path, new_password};
use crate::output::{one_line, say};

const EXAMPLES: &str = "\
Examples:
  deuce password sales.add
  deuce password sales.add anna --replace";

/// Set a password that an import left unset, from DEUCE_PASSWORD or a prompt
///
/// It needs no login, only the right to write the dictionary's files.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    #[arg(default_value = ADMINISTRATOR)]
    user: String,
    /// Also if the user has a password already
    #[arg(long)]
    replace: bool,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let mut site = engine.site(&options.dictionary)?;
    let user = site.dictionary()?.require_user(&options.user)?;
    let password = new_password(&user)?;
    let stored = NewPassword::new(&*engine.os, &password)?;
    site.change(|dictionary| {
        if !options.replace && !dictionary.is_password_unset(&user) {
            fail!(AE_ILLEGAL_USER_OPERATION, "{user} has a password already, which only --replace changes");
        }
        dictionary.set_password(&user, &stored)
    })?;
    site.log().record("password_set_by_operator", json!({ "user": user }));
    Ok(say!("Set {} for {}.", if password.is_empty() { "a blank password" } else { "the password" }, one_line(&user))?)
}
