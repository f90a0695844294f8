//! A ClickHouse server in a temporary folder, read over HTTP.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use super::super::certificates::write_certificates;
use super::super::process::Process;
use super::super::server::reserve_port;
use super::super::{PATIENCE, root, wait_until};
use super::{PASSWORD, Rows, USER};

const OLD_SERVER: &str = "/usr/sbin/clickhouse-server";

pub struct ClickHouse {
    pub address: SocketAddr,
    /// Only the old server listens there, with a certificate from `ca.pem` in the folder.
    pub tls_address: SocketAddr,
    _process: Process,
    pub folder: TempDir,
}

impl ClickHouse {
    pub fn start_old() -> Option<Self> {
        Path::new(OLD_SERVER).is_file().then(|| {
            Self::start(|folder, ports| {
                write_certificates(folder);
                fs::write(folder.join("config.xml"), configuration(folder, ports)).unwrap();
                let mut command = Command::new(OLD_SERVER);
                command.arg("--config-file=config.xml");
                command
            })
        })
    }

    pub fn start_new() -> Option<Self> {
        let modules = root().join("target/chdb");
        modules.join("chdb").is_dir().then(|| {
            Self::start(|_, [port, _]| {
                let mut command = Command::new("python3");
                command.arg(root().join("tests/suite/support/stores/chdb_server.py")).arg(port.to_string());
                command.env("PYTHONPATH", &modules).env("LOGIN", format!("{USER}:{PASSWORD}")).env("TZ", "Asia/Tokyo");
                command
            })
        })
    }

    fn start(command: impl FnOnce(&Path, [u16; 2]) -> Command) -> Self {
        let (folder, reserved) = (tempfile::tempdir().unwrap(), [reserve_port(), reserve_port()]);
        let addresses @ [address, tls_address] = reserved.each_ref().map(|it| it.1);
        let mut process = Process::start(command(folder.path(), addresses.map(|it| it.port())).current_dir(&folder));
        wait_until("ClickHouse listens", || {
            assert!(process.status().is_none(), "ClickHouse ended: {}{}", process.output(), process.errors());
            TcpStream::connect(address).is_ok()
        });
        Self { address, tls_address, _process: process, folder }
    }

    pub fn query(&self, database: &str, sql: &str) -> Result<Rows, String> {
        let login = BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"));
        let head = format!("POST /?database={database} HTTP/1.0\r\nAuthorization: Basic {login}\r\n");
        let mut socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(format!("{head}Content-Length: {}\r\n\r\n{sql}", sql.len()).as_bytes()).unwrap();
        let mut answer = Vec::new();
        socket.read_to_end(&mut answer).unwrap();
        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        if head.split(' ').nth(1) != Some("200") {
            return Err(body.to_owned());
        }
        Ok(body.split_terminator('\n').map(|row| row.split('\t').map(unescape).collect()).collect())
    }
}

/// Nothing that is stored may depend on the server's zone.
fn configuration(folder: &Path, [port, tls_port]: [u16; 2]) -> String {
    format!(
        "<yandex>
            <logger><level>warning</level><console>1</console></logger>
            <listen_host>127.0.0.1</listen_host><http_port>{port}</http_port><https_port>{tls_port}</https_port>
            <openSSL><server>
                <certificateFile>{0}/server.pem</certificateFile><privateKeyFile>{0}/server.key</privateKeyFile>
                <verificationMode>none</verificationMode>
            </server></openSSL>
            <path>{0}/data/</path><mark_cache_size>67108864</mark_cache_size><timezone>Asia/Tokyo</timezone>
            <profiles><default/></profiles><quotas><default/></quotas>
            <users><{USER}>
                <password><![CDATA[{PASSWORD}]]></password><networks><ip>127.0.0.1</ip></networks>
                <profile>default</profile><quota>default</quota>
            </{USER}></users>
        </yandex>",
        folder.display()
    )
}

/// A field of the format TabSeparated.
fn unescape(field: &str) -> Option<String> {
    let mut letters = field.chars();
    let next = || match letters.next()? {
        '\\' => letters.next().map(|letter| match letter {
            '0' => '\0',
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }),
        plain => Some(plain),
    };
    (field != "\\N").then(|| std::iter::from_fn(next).collect())
}
