//! `deuce demo`

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use ace::abi::caller::{Connection, Table};
use ace::dictionary::verifier::random_bytes;

use crate::Outcome;
use crate::engine::Engine;
use crate::output::{say, table};

const OFFICE: &str = "office/sales.add";
const BRANCH: &str = "branch/sales.add";
const TABLE: &str = "orders";
const FIELDS: &str = "id,Integer;customer,Character,30;amount,Money;note,Memo";
const COLUMNS: [&str; 4] = ["id", "customer", "amount", "note"];
const CUSTOMERS: [&str; 4] = ["Alder & Sons", "Birch Trading", "Cedar Foods", "Dogwood Ltd"];
const ROWS_PER_ROUND: u32 = 100;
const DELIVERY_LIMIT: Duration = Duration::from_secs(90);
const DELIVERY_POLL: Duration = Duration::from_millis(20);
const EXAMPLES: &str = "\
Examples:
  deuce demo
  deuce demo trial
  deuce status trial/office/sales.add";

/// Replicate from a head office to a branch, through an outage, and compare the two
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A new or empty folder to work in, which is kept [default: a temporary one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(options: Options) -> Outcome {
    let program = env::current_exe()?;
    let scratch = tempfile::Builder::new().prefix("deuce-demo").tempdir()?;
    let folder = options.folder.as_deref().unwrap_or(scratch.path());
    let unusable = |cause| format!("cannot work in {}: {cause}", folder.display());
    fs::create_dir_all(folder).map_err(unusable)?;
    if fs::read_dir(folder).map_err(unusable)?.next().is_some() {
        return Err(format!("{} is not empty; name a new folder", folder.display()).into());
    }
    let engine = Engine::load()?;
    // Relative paths pass through the 8-bit C interface whatever letters the folder's name has.
    env::set_current_dir(folder).map_err(unusable)?;
    let outcome = replicate(&engine, &program);
    // Windows cannot remove the current folder.
    env::set_current_dir(env::temp_dir())?;
    outcome
}

fn replicate(engine: &Engine, program: &Path) -> Outcome {
    let (office, branch) = (create(OFFICE)?, create(BRANCH)?);
    let password = hex::encode(random_bytes::<16>(&*engine.os)?);
    branch.create_user("replicator", &password)?;
    say!("1. Made {OFFICE} and {BRANCH} in {}, each with a table of orders.", env::current_dir()?.display())?;

    let branch_server = Server::start(program, BRANCH, "127.0.0.1:0")?;
    let office_server = Server::start(program, OFFICE, "127.0.0.1:0")?;
    let address = branch_server.address.clone();
    say!("2. Started `deuce serve` for the office on {} and the branch on {address}.", office_server.address)?;

    let target = format!("tcp://{address}/sales.add");
    office.execute(&format!(
        "EXECUTE PROCEDURE sp_CreatePublication('sales');
         EXECUTE PROCEDURE sp_CreateArticle('sales', 'orders', '{TABLE}', 'id');
         EXECUTE PROCEDURE sp_CreateSubscription('branch', 'sales', '{target}', 'replicator', '{password}');"
    ))?;
    say!("3. Published the orders, and subscribed {target}.")?;

    let orders = office.open_table(TABLE)?;
    (1..=ROWS_PER_ROUND).try_for_each(|id| append(&orders, id))?;
    await_delivery(engine)?;
    say!("4. Wrote {ROWS_PER_ROUND} orders through the C interface. The branch has {}.", rows(&branch)?.len())?;

    drop(branch_server);
    office.transaction(|| (ROWS_PER_ROUND + 1..=2 * ROWS_PER_ROUND).try_for_each(|id| append(&orders, id)))?;
    orders.go_to(1)?;
    orders.write(&[("amount", "999.99"), ("note", "changed during the outage")])?;
    orders.go_to(2)?;
    orders.delete()?;
    say!("5. Stopped the branch. Then added {ROWS_PER_ROUND} orders in one transaction, changed one and deleted one.")?;
    say!("   The queue holds {} changes, and the branch still has {} orders.", pending(engine)?, rows(&branch)?.len())?;

    let _branch_server = Server::start(program, BRANCH, &address)?;
    await_delivery(engine)?;
    say!("6. Restarted the branch, and the queue drained. Its first orders:\n")?;
    let (sent, received) = (rows(&office)?, rows(&branch)?);
    table(&COLUMNS, &received[..received.len().min(3)])?;
    if sent != received {
        return Err(format!("the two sides differ: {} orders against {}", sent.len(), received.len()).into());
    }
    Ok(say!("\nThe office and the branch are equal: {} orders, compared field by field.", sent.len())?)
}

fn create(dictionary: &str) -> Outcome<Connection> {
    fs::create_dir(Path::new(dictionary).with_file_name(""))?;
    let connection = Connection::create_dictionary(dictionary)?;
    connection.create_table(TABLE, FIELDS)?;
    Ok(connection)
}

fn append(orders: &Table, id: u32) -> ace::error::Result<()> {
    let customer = CUSTOMERS[id as usize % CUSTOMERS.len()];
    let (amount, note) = (format!("{}.50", id * 7), format!("order {id} for {customer}"));
    orders.append()?;
    orders.write(&[("id", &id.to_string()), ("customer", customer), ("amount", &amount), ("note", &note)])
}

/// In order of id.
fn rows(connection: &Connection) -> Outcome<Vec<Vec<String>>> {
    let mut rows = connection.open_table(TABLE)?.rows(&COLUMNS)?;
    rows.sort_by_key(|row| row[0].parse::<u32>().ok());
    Ok(rows)
}

fn pending(engine: &Engine) -> Outcome<u64> {
    Ok(engine.site(OFFICE)?.status()?.subscriptions.iter().map(|subscription| subscription.pending).sum())
}

fn await_delivery(engine: &Engine) -> Outcome {
    let started = Instant::now();
    while pending(engine)? > 0 {
        if started.elapsed() > DELIVERY_LIMIT {
            let status = serde_json::to_string(&engine.site(OFFICE)?.status()?)?;
            return Err(format!("the changes did not arrive within {DELIVERY_LIMIT:?}: {status}").into());
        }
        thread::sleep(DELIVERY_POLL);
    }
    Ok(())
}

/// A `deuce serve` process. It ends with its input, so it cannot outlive this one even after a kill.
struct Server {
    child: Child,
    address: String,
}

impl Server {
    fn start(program: &Path, dictionary: &str, listen: &str) -> Outcome<Self> {
        // A file of its own keeps it from finding this machine's, and serving real data.
        let config = Path::new(dictionary).with_file_name("deuce.ini");
        fs::write(&config, "[replication]\ndictionaries = sales.add\n\n[server]\ndata = .\n")?;
        let mut command = Command::new(program);
        command.args(["serve", "--stop-with-input", "--listen", listen, "--config"]).arg(config);
        let mut server =
            Self { child: command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?, address: String::new() };
        let mut lines =
            server.child.stdout.take().into_iter().flat_map(|out| BufReader::new(out).lines().map_while(Result::ok));
        let address = lines.find_map(|line| line.strip_prefix("listening on ").map(str::to_owned));
        server.address = address.ok_or_else(|| format!("the server for {dictionary} did not start"))?;
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.child.wait();
    }
}
