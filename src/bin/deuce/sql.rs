//! `deuce sql`

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::PathBuf;

use ace::session::Session;
use ace::sql::ResultSet;
use ace::value::Value;
use ace::value::decode_text;
use serde_json::json;
use zeroize::Zeroizing;

use crate::engine::{Engine, password};
use crate::{Outcome, output, wrong_usage};

const SCRIPT_LIMIT_BYTES: u64 = 64 << 20;
const EXAMPLES: &str = r#"Examples:
  deuce sql sales.add -c "EXECUTE PROCEDURE sp_CreatePublication('sales')"
  deuce sql sales.add -c "EXECUTE PROCEDURE sp_GetReplicationEntryDetails()" --format json
  deuce sql sales.add --user adssys -f subscribe.sql

Without -c or -f the script is read from standard input. Others can see a command line, so keep
a script with a password in a file."#;

/// Run EXECUTE PROCEDURE statements, and print the last result
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A dictionary, or a folder of free tables
    path: String,
    /// The statements, parted by semicolons
    #[arg(short, long, value_name = "TEXT", conflicts_with = "file", allow_hyphen_values = true)]
    command: Option<String>,
    /// A file of statements
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Log in, with a password from DEUCE_PASSWORD or a prompt
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Aligned columns
    Table,
    /// Text in quotes, numbers without, NULL empty
    Csv,
    /// An array of objects
    Json,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let script = Zeroizing::new(match (options.command, &options.file) {
        (Some(text), _) => text,
        (None, Some(path)) => File::open(path)
            .and_then(|file| read(&engine, file))
            .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?,
        (None, None) if io::stdin().is_terminal() => return Err(wrong_usage("give -c TEXT or -f FILE")),
        (None, None) => read(&engine, io::stdin())?,
    });
    let user = options.user.as_deref();
    let password = user.map(|user| password(&format!("Password for {user}: "))).transpose()?.flatten();
    let password = password.as_ref().map(|password| password.as_str());
    let (os, settings) = (engine.os.clone(), engine.settings.clone());
    let mut session = Session::connect(os, settings, engine.connector(), &options.path, user, password)?;
    if let Some(result) = session.execute(&script, &[])? {
        print(&result, options.format)?;
    }
    Ok(())
}

fn read(engine: &Engine, source: impl Read) -> io::Result<String> {
    let mut bytes = Zeroizing::new(Vec::new());
    if source.take(SCRIPT_LIMIT_BYTES + 1).read_to_end(&mut bytes)? as u64 > SCRIPT_LIMIT_BYTES {
        return Err(io::Error::other(format!("a script may have at most {SCRIPT_LIMIT_BYTES} bytes")));
    }
    Ok(decode_text(&bytes, engine.settings.ansi))
}

fn print(result: &ResultSet, format: Format) -> io::Result<()> {
    let names: Vec<_> = result.layout.fields.iter().map(|field| field.name.as_str()).collect();
    let rows = result.rows.iter().map(|row| row.iter().map(|value| cell(value, format)).collect::<Vec<_>>());
    let heading: Vec<_> = names.iter().map(|&name| cell(&Value::Text(name.to_owned()), format)).collect();
    let mut out = BufWriter::new(io::stdout());
    match format {
        Format::Table => output::table(&heading, &rows.collect::<Vec<_>>())?,
        Format::Csv => [heading].into_iter().chain(rows).try_for_each(|row| writeln!(out, "{}", row.join(",")))?,
        Format::Json => {
            write!(out, "[")?;
            for (index, row) in rows.enumerate() {
                let pairs: Vec<_> = heading.iter().zip(row).map(|(name, cell)| format!("{name}: {cell}")).collect();
                write!(out, "{}\n  {{{}}}", if index == 0 { "" } else { "," }, pairs.join(", "))?;
            }
            writeln!(out, "\n]")?;
        }
    }
    out.flush()
}

/// The type decides the quoting, so that the text `007` is never read back as a number.
fn cell(value: &Value, format: Format) -> String {
    let text = match value {
        Value::Null => {
            return match format {
                Format::Table => "NULL".to_owned(),
                Format::Csv => String::new(),
                Format::Json => "null".to_owned(),
            };
        }
        Value::Logical(flag) => return flag.to_string(),
        Value::Integer(_) | Value::Decimal(_) => return value.to_string(),
        Value::Double(number) if number.is_finite() => return value.to_string(),
        Value::Bytes(bytes) => hex::encode(bytes),
        _ => value.to_text().map_or_else(|| value.to_string(), String::from),
    };
    match format {
        Format::Table => text,
        Format::Csv => format!("\"{}\"", text.replace('"', "\"\"")),
        Format::Json => json!(text).to_string(),
    }
}
