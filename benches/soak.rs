//! Sixteen writers and two daemons, with kills and cut links at random. The sites must end equal, and memory, file
//! handles and the queue must stay flat.
//!
//!     cargo bench --bench soak [-- SECONDS [SEED]]
//!
//! A process that is killed cannot show a leak. So four writers are spared throughout, and the daemons in the second
//! half; those are the ones measured. Caches are small, so that they fill early.

#[path = "../tests/suite/support/mod.rs"]
pub mod support;
#[path = "../tests/suite/crashes/workload.rs"]
pub mod workload;

use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use support::compiler::Compiler;
use support::entries_of;
use support::process::{Process, memory_mb};
use workload::{Variables, Writers, assert_converges, make_head, make_site, serve};

const WRITERS: usize = 16;
const SPARED_WRITERS: usize = 4;
const VARIABLES: Variables = &[("WRITER_PAUSE_MS", "250"), ("DEUCE_CACHE_MB", "1")];
const PERIODS: usize = 10;

/// Passes connections on to the target, until they are cut.
#[derive(Clone)]
struct Link(Arc<Mutex<(Vec<TcpStream>, Instant)>>);

impl Link {
    fn to(target: SocketAddr) -> (Self, SocketAddr) {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (link, address) = (Self(Arc::new((Vec::new(), Instant::now()).into())), listener.local_addr().unwrap());
        let own = link.clone();
        thread::spawn(move || listener.incoming().for_each(|client| drop(own.join(client, target))));
        (link, address)
    }

    fn join(&self, client: io::Result<TcpStream>, target: SocketAddr) -> io::Result<()> {
        let (sockets, down_until) = &mut *self.0.lock().unwrap();
        if Instant::now() >= *down_until {
            let (client, server) = (client?, TcpStream::connect(target)?);
            for (mut from, mut to) in
                [(client.try_clone()?, server.try_clone()?), (server.try_clone()?, client.try_clone()?)]
            {
                thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            }
            sockets.extend([client, server]);
        }
        Ok(())
    }

    fn cut(&self, time: Duration) {
        let (sockets, down_until) = &mut *self.0.lock().unwrap();
        sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
        *down_until = Instant::now() + time;
    }
}

/// Each measure, with how far its peak may rise from the middle of the run to its end.
const MEASURES: [(&str, f64); 7] = [
    ("writer MB", 2.0),
    ("source MB", 3.0),
    ("target MB", 3.0),
    ("writer files", 2.0),
    ("source files", 4.0),
    ("target files", 16.0),
    ("queue MB", 2.0),
];
type Sample = [f64; MEASURES.len()];

fn sample(writer: &Process, source: &Process, target: &Process, head: &Path) -> Sample {
    let memory = |process| memory_mb(process, "VmRSS");
    let files = |process: &Process| fs::read_dir(format!("/proc/{}/fd", process.id())).unwrap().count() as f64;
    let queue = entries_of(head.parent().unwrap()).into_iter().filter(|file| file.to_string_lossy().contains(".replq"));
    let queue_bytes: u64 = queue.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    [
        memory(writer),
        memory(source),
        memory(target),
        files(writer),
        files(source),
        files(target),
        queue_bytes as f64 / 1e6,
    ]
}

fn higher(one: Sample, other: Sample) -> Sample {
    std::array::from_fn(|index| one[index].max(other[index]))
}

fn main() {
    let mut numbers = env::args().skip(1).filter_map(|argument| argument.parse().ok());
    let (length, seed) = (Duration::from_secs(numbers.next().unwrap_or(600)), numbers.next().unwrap_or(1));
    let (mut random, compiler) = (fastrand::Rng::with_seed(seed), Compiler::with_our_header().and_support());
    let folder = tempfile::tempdir().unwrap().keep();
    println!("the sites are in {}", folder.display());
    let [head, branch] = ["head", "branch"].map(|site| folder.join(site).join("shop.add"));
    drop(make_site(&branch));
    let target = serve(&branch, false, VARIABLES);
    let (link, address) = Link::to(target.address());
    drop(make_head(&head, &format!("tcp://{address}/shop.add")));
    let mut daemons = [serve(&head, true, VARIABLES), target];
    let mut writers = Writers::start(&compiler, &folder, WRITERS, seed, VARIABLES);

    println!("peak by second{}", MEASURES.map(|(name, _)| format!("{name:>14}")).concat());
    let (started, mut peaks) = (Instant::now(), [Sample::default(); PERIODS]);
    let (mut writer_kills, mut daemon_kills, mut cuts) = (0, 0, 0);
    for (period, peak) in peaks.iter_mut().enumerate() {
        while started.elapsed() < length * (period as u32 + 1) / PERIODS as u32 {
            thread::sleep(Duration::from_millis(random.u64(200..1000)));
            for (_, writer) in &writers.running[..SPARED_WRITERS] {
                *peak = higher(*peak, sample(writer, &daemons[0].process, &daemons[1].process, &head));
            }
            match random.u8(..10) {
                0 => {
                    link.cut(Duration::from_millis(random.u64(..2000)));
                    cuts += 1;
                }
                1 if period < PERIODS / 2 => {
                    daemons[random.usize(..2)].kill_and_restart();
                    daemon_kills += 1;
                }
                _ => {
                    let index = random.usize(SPARED_WRITERS..WRITERS);
                    writers.kill(index);
                    writers.replace(index);
                    writer_kills += 1;
                }
            }
        }
        println!("{:>14}{}", started.elapsed().as_secs(), peak.map(|value| format!("{value:>14.1}")).concat());
    }
    println!("{writer_kills} writers and {daemon_kills} daemons were killed, and the link was cut {cuts} times");

    let (source, _) = writers.finish(&head);
    assert_converges(&head, &branch, &mut daemons, &source);
    let (middle, end) = (higher(peaks[5], peaks[6]), higher(peaks[8], peaks[9]));
    for (index, (name, allowed)) in MEASURES.into_iter().enumerate() {
        assert!(end[index] <= middle[index] + allowed, "{name} rose from {} to {}", middle[index], end[index]);
    }
    drop(daemons);
    fs::remove_dir_all(folder).unwrap();
    println!("the sites are equal, and nothing grew");
}
