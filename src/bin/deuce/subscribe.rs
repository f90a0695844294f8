//! `deuce subscribe`

use std::env;
use std::path::Path;

use ace::codes::{DEUCE_CANNOT_OPEN_DICTIONARY, DEUCE_LOGIN_FAILED};
use ace::dictionary::same_name;
use ace::replication::catalog::{Catalog, Mode, NewSubscription, Secret, Subscription, TargetAddress};
use ace::value::quoted_text;

use crate::compare::{first_snapshot, first_verification};
use crate::engine::{Engine, dictionary_path, password};
use crate::output::{one_line, say, suggest};
use crate::publish::operator;
use crate::status::CURE_FOR_COPY;
use crate::steer::Chosen;
use crate::twins::{twin_of, twin_refusal};
use crate::{Outcome, wrong_usage};

const EXAMPLES: &str = "\
Examples:
  deuce subscribe sales.add postgresql://db.example.com/shop --user loader
  deuce subscribe sales.add duckdb://past.duckdb --name past --mode history
  deuce subscribe sales.add \"tls://branch.example.com/sales.add?ca=branch.pem\" --name north --user courier";

/// Subscribe a target to a publication, give it every row, and verify it
///
/// From then on, `deuce serve --replicate` or `deuce drain` delivers the changes. The same command again goes on with
/// what is missing, and stores a new password if the target accepts it.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// A dictionary, or a postgresql://, duckdb:// or clickhouse:// address. A path starts at the source's folder
    target: String,
    /// Of the subscription
    #[arg(long, default_value = "replica")]
    name: String,
    /// Needed only if the dictionary has several
    #[arg(long, value_name = "NAME")]
    publication: Option<String>,
    /// Log in at the target, with a password from DEUCE_PASSWORD or a prompt
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// MIRROR, COALESCE, HISTORY or LOG_ONLY
    #[arg(long, default_value = "MIRROR", value_parser = Mode::parse)]
    mode: Mode,
    /// Send only the changes from now on
    #[arg(long)]
    no_snapshot: bool,
    /// Do not compare the target with the source after the snapshot
    #[arg(long)]
    no_verify: bool,
}

fn publication<'c>(catalog: &'c Catalog, named: Option<&str>) -> Outcome<&'c str> {
    match (named, &catalog.publications[..]) {
        (Some(name), _) => Ok(&catalog.require_publication(name)?.name),
        (None, [only]) => Ok(&only.name),
        (None, []) => Err("the dictionary has no publication; make one with `deuce publish`".into()),
        (None, _) => Err(wrong_usage("the dictionary has several publications; name one with --publication")),
    }
}

/// What the command asks for.
struct Settings<'a> {
    publication: &'a str,
    target: &'a str,
    user: &'a str,
    mode: Mode,
}

impl Settings<'_> {
    /// Each property that differs, with the value that it has and the one that is wanted.
    fn changes_to<'s>(&'s self, own: &'s Subscription) -> Vec<(&'static str, &'s str, &'s str)> {
        let is_same_publication = same_name(&own.publication, self.publication);
        let mut all = vec![
            ("PUBLICATION", &*own.publication, if is_same_publication { &own.publication } else { self.publication }),
            ("TARGET", &own.target_uri, self.target),
            ("USER", &own.user, self.user),
            ("MODE", own.mode.name(), self.mode.name()),
        ];
        all.retain(|(_, present, wanted)| present != wanted);
        all
    }

    fn suggest_changes(&self, dictionary: &str, own: &Subscription) -> Outcome {
        for (property, present, wanted) in self.changes_to(own) {
            let [name, present, wanted] = [&*own.name, present, wanted].map(quoted_text);
            let heading =
                format!("The {property} of {name} is {present}. To make it {wanted}, run this and subscribe again:");
            let call = format!("EXECUTE PROCEDURE sp_ModifySubscriptionProperty({name}, '{property}', {wanted})");
            suggest(&one_line(&heading), &["sql", dictionary, "-c", &call])?;
        }
        Ok(())
    }
}

/// With this option, a daemon makes the snapshot that no command has finished.
pub fn with_snapshot(target: &str, is_wanted: bool) -> String {
    let joint = if target.contains('?') { '&' } else { '?' };
    format!("{target}{joint}snapshot={is_wanted}")
}

/// A blank one counts as none.
fn password_of(user: &str) -> Outcome<Secret> {
    let given = if user.is_empty() { None } else { password(&format!("Password for {user}: "))? };
    Ok(Secret(given.unwrap_or_default()))
}

fn try_login(engine: &Engine, source: &Path, trial: &Subscription) -> Outcome {
    let has_user = !trial.user.is_empty();
    engine.connector().connect(source, trial).map_err(|error| match error.code {
        DEUCE_LOGIN_FAILED if has_user => {
            error.advising("the password for --user comes from DEUCE_PASSWORD or a prompt")
        }
        DEUCE_LOGIN_FAILED => error.advising("give --user, without which DEUCE_PASSWORD is not used"),
        DEUCE_CANNOT_OPEN_DICTIONARY => error
            .advising("`deuce init` makes a target. Its path starts at the source's folder, or at the server's --data"),
        _ => error,
    })?;
    if !has_user && env::var_os("DEUCE_PASSWORD").is_some_and(|password| !password.is_empty()) {
        say!("DEUCE_PASSWORD is not used without --user")?;
    }
    Ok(())
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let mut site = engine.site(&options.dictionary)?;
    let catalog = site.catalog()?;
    let publication = publication(&catalog, options.publication.as_deref())?;
    let (name, target, mode) = (&*options.name, options.target.trim(), options.mode);
    let user = options.user.as_deref().unwrap_or_default().trim();
    let chosen = Chosen { dictionary: options.dictionary, subscription: name.to_owned() };
    // An address that is not valid may hold a password, and so must not be shown.
    TargetAddress::parse(target)?;
    let (wanted, twin) =
        (Settings { publication, target, user, mode }, twin_of(&site, &catalog, publication, target, mode));
    match (catalog.subscription(name), twin) {
        (Some(own), _) if wanted.changes_to(own).is_empty() => {
            if !options.no_snapshot && site.has_inherited(name)? {
                return Err(
                    format!("this dictionary is a copy, and {name} belongs to its original; {CURE_FOR_COPY}").into()
                );
            }
            say!("{} is subscribed already", one_line(name))?;
            let mut trial = Subscription { trial_password: password_of(user)?, ..own.clone() };
            let password = &trial.trial_password.0;
            if !password.is_empty() {
                trial.sealed_password.clear();
            }
            // A failed login changes neither password nor state. A daemon lets go of a DuckDB file for the errand.
            chosen.errand(&engine).and_then(|_errand| try_login(&engine, site.path(), &trial))?;
            if !password.is_empty() && site.set_password(name, password)? {
                say!("stored the new password")?;
            }
        }
        (Some(own), twin) if twin.is_none_or(|twin| twin.id == own.id) => {
            wanted.suggest_changes(&chosen.dictionary, own)?;
            let other_way = if twin.is_none() { ", or give another --name for a second subscription" } else { "" };
            let names = wanted.changes_to(own).iter().map(|(property, ..)| *property).collect::<Vec<_>>().join(" and ");
            return Err(format!("{name} exists with other settings: change its {names}{other_way}").into());
        }
        (_, Some(twin)) => {
            wanted.suggest_changes(&chosen.dictionary, twin)?;
            return Err(format!("{}; to go on with it, give its name as --name", twin_refusal(&twin.name)).into());
        }
        (_, None) => {
            let trial = Subscription {
                target_uri: target.into(),
                user: user.into(),
                trial_password: password_of(user)?,
                ..Subscription::default()
            };
            // A wrong address or login leaves no subscription behind to hold back the queue.
            try_login(&engine, site.path(), &trial)?;
            let (target, password) = (&with_snapshot(target, !options.no_snapshot), &trial.trial_password.0);
            let new = NewSubscription { name, publication, target, user, password, mode, ..NewSubscription::default() };
            operator(&mut site).create_subscription(new)?;
            say!("created the subscription {}", one_line(name))?;
        }
    }
    drop(site);
    if !options.no_snapshot {
        first_snapshot(&chosen).inspect_err(|_| {
            let _ = say!("The snapshot has stopped. Mend the cause, and run the same command again.");
        })?;
        // A log holds no present rows to compare.
        if !options.no_verify && mode != Mode::LogOnly {
            first_verification(&chosen)?;
        }
    }
    Ok(suggest(
        "Next, unless a daemon runs already, keep the target current:",
        &["serve", "--replicate", &chosen.dictionary],
    )?)
}
