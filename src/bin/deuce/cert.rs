//! `deuce cert`

use std::path::PathBuf;

use ace::net::fingerprint;
use ace::os::{Access, RealOs, replace_file};
use rcgen::{CertificateParams, DnType, KeyPair};
use zeroize::Zeroizing;

use crate::output::say;
use crate::{Outcome, wrong_usage};

const EXAMPLES: &str = "\
Examples:
  deuce cert branch.example.com 192.168.1.20
  deuce serve --data /srv/branch --listen 0.0.0.0:6262 --cert cert.pem --key key.pem";

/// Make a self-signed certificate for a server, and print its fingerprint
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The server's host names and IP addresses. ?ca= checks them; ?fingerprint= does not
    #[arg(value_name = "NAME", default_values = ["localhost", "127.0.0.1", "::1"])]
    names: Vec<String>,
    /// Where to write the certificate
    #[arg(long, value_name = "FILE", default_value = "cert.pem")]
    cert: PathBuf,
    /// Where to write the private key
    #[arg(long, value_name = "FILE", default_value = "key.pem")]
    key: PathBuf,
}

pub fn run(options: Options) -> Outcome {
    if std::path::absolute(&options.cert)? == std::path::absolute(&options.key)? {
        return Err(wrong_usage("--cert and --key must be two files"));
    }
    if let Some(taken) = [&options.cert, &options.key].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(format!("{} exists, and subscriptions may trust it; it is not replaced", taken.display()).into());
    }
    let mut parameters = CertificateParams::new(options.names.clone())?;
    parameters.distinguished_name.push(DnType::CommonName, options.names[0].as_str());
    let key = KeyPair::generate()?;
    let certificate = parameters.self_signed(&key)?;

    let os = RealOs::shared();
    replace_file(&*os, &options.key, Access::CreatePrivate, Zeroizing::new(key.serialize_pem()).as_bytes())?;
    replace_file(&*os, &options.cert, Access::Create, certificate.pem().as_bytes()).inspect_err(|_| {
        let _ = os.remove(&options.key);
    })?;
    say!("wrote {} and {}", options.cert.display(), options.key.display())?;
    Ok(say!("fingerprint {}", fingerprint(certificate.der()))?)
}
