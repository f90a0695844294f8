//! `deuce init`

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use ace::codes::{AE_DICTIONARY_ALREADY_EXISTS, DEUCE_CANNOT_CREATE};
use ace::dictionary::{Dictionary, NewPassword};
use ace::error::Error;
use ace::os::paths::folder_of;
use ace::replication::Site;
use ace::replication::catalog::{DEFAULT_PORT, ServerPlace};

use crate::engine::{Engine, dictionary_path, new_password, stop_on_signal};
use crate::free_tables::{FreeTable, Openings, files_in};
use crate::output::{say, suggest};
use crate::{Outcome, cert, wrong_usage};

const EXAMPLES: &str = "\
Examples:
  deuce init /srv/branch/sales.add --user courier --tls branch.example.com
  deuce init /srv/office/sales.add --add-tables
  deuce init /srv/shop/stock.add --add-tables --oem --index parts=partno.ntx";

/// Create a data dictionary, and its folder if need be
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    #[arg(value_name = "PATH.add", value_parser = dictionary_path)]
    path: String,
    /// Add the .adt and .dbf tables of its folder. From then on they open only through the dictionary
    #[arg(long)]
    add_tables: bool,
    #[command(flatten)]
    openings: Openings,
    /// Create this user, with a password from DEUCE_PASSWORD or a prompt
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// How sources reach this machine. Makes cert.pem and key.pem beside the dictionary, unless they are there
    #[arg(long, value_name = "HOST[:PORT]", requires = "user", value_parser = Host::parse)]
    tls: Option<Host>,
    /// A note to keep in the dictionary
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    description: String,
}

#[derive(Clone)]
struct Host {
    /// As an address has it.
    given: String,
    name: String,
    port: u16,
}

impl Host {
    fn parse(given: &str) -> Result<Self, &'static str> {
        let place = ServerPlace::parse(&format!("tls://{given}"))?.filter(|_| !given.contains(['/', '\\', '?']));
        let ServerPlace { host, port, .. } = place.ok_or("write it as in branch.example.com or 192.0.2.7:6262")?;
        Ok(Self { given: given.trim().to_owned(), name: host, port: port.unwrap_or(DEFAULT_PORT) })
    }

    fn is_loopback(&self) -> bool {
        self.name.eq_ignore_ascii_case("localhost") || self.name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    fn listen_address(&self) -> String {
        let interface = match (self.is_loopback(), self.name.parse::<IpAddr>()) {
            (true, Ok(IpAddr::V6(_))) => "[::1]",
            (true, Ok(IpAddr::V4(_))) => &self.name,
            (true, Err(_)) => "127.0.0.1",
            (false, Ok(IpAddr::V6(_))) => "[::]",
            (false, _) => "0.0.0.0",
        };
        format!("{interface}:{}", self.port)
    }
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let add = engine.locate(&options.path);
    if add.exists() {
        let advice =
            "nothing was changed. Go on with `deuce serve`, which prints the fingerprint again, or give another path";
        let error = Error::new(AE_DICTIONARY_ALREADY_EXISTS, format!("{} already exists", add.display()));
        return Err(error.advising(advice).into());
    }
    let tables = tables_to_add(&engine, folder_of(&add), &options)?;
    let user = options.user.as_deref().map(|name| login(&engine, name, &options)).transpose()?;

    // A first Ctrl-C must not leave some tables bound and others free.
    stop_on_signal()?;
    let folder = folder_of(&add);
    std::fs::create_dir_all(folder).map_err(|cause| Error::file(DEUCE_CANNOT_CREATE, "create", folder, &cause))?;
    let provide = |host: &Host| cert::provide(&host.name, &folder.join(cert::CERTIFICATE), &folder.join(cert::KEY));
    let fingerprint = options.tls.as_ref().map(provide).transpose()?;
    let mut site =
        Site::create(engine.os.clone(), engine.settings.clone(), &engine.locate(&options.path), &options.description)?;
    say!("created {}", site.path().display())?;
    if let Some((name, password)) = user {
        site.change(|dictionary| dictionary.create_user(&*engine.os, "", name, &password, ""))?;
        say!("created the user {name}")?;
    }
    add_tables(&mut site, &tables)?;
    suggest_next(&options, fingerprint)
}

fn tables_to_add(engine: &Engine, folder: &Path, options: &Options) -> Outcome<Vec<FreeTable>> {
    if !options.add_tables && options.openings.is_given() {
        return Err(wrong_usage("--oem, --ansi and --index need --add-tables"));
    }
    let files: Vec<PathBuf> = if options.add_tables { files_in(engine, folder)? } else { return Ok(Vec::new()) };
    let tables = options.openings.tables_among(engine, &files)?;
    options.openings.vet(&tables, &files)?;
    if tables.is_empty() {
        say!("warning: {} has no table to add", folder.display())?;
    }
    Ok(tables)
}

/// Refuses a user that could not be created or could not log in, before any file exists.
fn login<'n>(engine: &Engine, name: &'n str, options: &Options) -> Outcome<(&'n str, NewPassword)> {
    let password = new_password(name)?;
    if password.is_empty() && options.tls.as_ref().is_some_and(|host| !host.is_loopback()) {
        return Err(wrong_usage("a server that other machines reach accepts no blank password"));
    }
    let password = NewPassword::new(&*engine.os, &password)?;
    Dictionary::new("").create_user(&*engine.os, "", name, &password, "")?;
    Ok((name, password))
}

fn add_tables(site: &mut Site, tables: &[FreeTable]) -> Outcome {
    let mut failures = 0;
    for table in tables {
        match table.join(site) {
            Ok(()) => say!("added the table {}", table.name)?,
            Err(error) => {
                failures += 1;
                let file = table.path.file_name().unwrap_or_default();
                say!("left out {}: error {}: {error}", file.display(), error.code)?;
            }
        }
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of {} tables could not be added", tables.len()).into()),
    }
}

fn suggest_next(options: &Options, fingerprint: Option<String>) -> Outcome {
    let given = Path::new(&options.path);
    let folder = folder_of(given).to_string_lossy();
    let (Some(host), Some(user), Some(fingerprint)) = (&options.tls, &options.user, fingerprint) else {
        return Ok(match options.add_tables {
            true => suggest("Next, to replicate its tables:", &["publish", &options.path]),
            false => suggest("Next, to receive changes or serve programs:", &["serve", "--data", &folder]),
        }?);
    };
    let [cert, key] = [cert::CERTIFICATE, cert::KEY].map(|name| given.with_file_name(name).display().to_string());
    let serve = ["serve", "--data", &folder, "--listen", &host.listen_address(), "--cert", &cert, "--key", &key];
    suggest("Next, start the server here:", &serve)?;
    suggest("Then, at the source, publish a folder of tables:", &["publish", "FOLDER"])?;
    let name = given.file_name().unwrap_or_default().display();
    let address = format!("tls://{}/{name}?fingerprint={fingerprint}", host.given);
    Ok(suggest("and subscribe this dictionary to it:", &["subscribe", "SOURCE.add", &address, "--user", user])?)
}
