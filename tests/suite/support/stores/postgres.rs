//! A PostgreSQL cluster in a temporary folder, read with `psql`.

use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::super::certificates::write_certificates;
use super::super::process::{Process, run};
use super::super::server::reserve_port;
use super::super::{PATIENCE, wait_until};
use super::{PASSWORD, Rows, USER};

const FIELD_END: &str = "\x1f";
const ROW_END: &str = "\x1e";
const NULL: &str = "\x1d";

pub struct Postgres {
    pub address: SocketAddr,
    programs: PathBuf,
    process: Process,
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Option<Self> {
        let found = Command::new("pg_config").arg("--bindir").output().ok()?;
        let programs = PathBuf::from(String::from_utf8(found.stdout).unwrap().trim());
        if !programs.join("initdb").is_file() {
            return None;
        }
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("password"), PASSWORD).unwrap();
        write_certificates(folder.path());
        let key = folder.path().join("server.key");
        fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
        // PostgreSQL refuses to run as root.
        if folder.path().metadata().unwrap().uid() == 0 {
            let id = |which| run(Command::new("id").args([which, "postgres"])).trim().parse().unwrap();
            [folder.path(), &key].iter().for_each(|path| chown(path, Some(id("-u")), Some(id("-g"))).unwrap());
        }
        let options = ["-U", USER, "-A", "scram-sha-256", "--pwfile=password", "--locale=C", "-E", "UTF8", "--no-sync"];
        run(as_owner(&programs.join("initdb"), folder.path()).args(options));
        // This method is SCRAM too, except for a user whose password is stored as MD5.
        fs::write(folder.path().join("data/pg_hba.conf"), "host all all 127.0.0.1/32 md5").unwrap();

        let (_reservation, address) = reserve_port();
        let mut command = as_owner(&programs.join("postgres"), folder.path());
        command.args(["-h", "127.0.0.1", "-k", "", "-p", &address.port().to_string()]);
        command.args(["-l", "-c", "ssl_cert_file=../server.pem", "-c", "ssl_key_file=../server.key"]);
        // Nothing that is stored may depend on the server's zone.
        command.args(["-c", "timezone=Asia/Tokyo"]);
        let mut server = Self { address, programs, process: Process::start(&mut command), folder };
        wait_until("PostgreSQL is ready", || {
            assert!(server.process.status().is_none(), "PostgreSQL ended: {}", server.process.errors());
            server.process.errors().contains("ready to accept connections")
        });
        Some(server)
    }

    pub fn query(&self, database: &str, sql: &str) -> Result<Rows, String> {
        let mut psql = Command::new(self.programs.join("psql"));
        psql.env_clear().envs([("PGPASSWORD", PASSWORD), ("PGCLIENTENCODING", "UTF8"), ("PGTZ", "UTC")]);
        psql.args(["-XqAt", "-F", FIELD_END, "-R", ROW_END, "-P", &format!("null={NULL}")]);
        psql.args(["-h", "127.0.0.1", "-p", &self.address.port().to_string(), "-U", USER, "-d", database, "-c", sql]);
        let output = Process::start(&mut psql).finish(PATIENCE)?;
        let row = |row: &str| row.split(FIELD_END).map(|text| (text != NULL).then(|| text.to_owned())).collect();
        Ok(output.strip_suffix('\n').map_or(Vec::new(), |rows| rows.split(ROW_END).map(row).collect()))
    }
}

impl Drop for Postgres {
    /// SIGKILL alone would leave its shared memory behind.
    fn drop(&mut self) {
        let _ = as_owner(&self.programs.join("pg_ctl"), self.folder.path()).args(["-m", "immediate", "stop"]).output();
    }
}

fn as_owner(program: &Path, folder: &Path) -> Command {
    let owner = folder.metadata().unwrap();
    let mut command = Command::new(program);
    command.env_clear().env("PGDATA", folder.join("data")).current_dir(folder).uid(owner.uid()).gid(owner.gid());
    command
}
