//! `deuce cert`

use std::path::{Path, PathBuf};

use ace::net::{TlsIdentity, fingerprint};
use ace::os::{Access, RealOs, replace_file};
use rcgen::{CertificateParams, DnType, KeyPair};
use zeroize::Zeroizing;

use crate::output::{say, suggest};
use crate::{Outcome, wrong_usage};

pub const CERTIFICATE: &str = "cert.pem";
pub const KEY: &str = "key.pem";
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
    #[arg(long, value_name = "FILE", default_value = CERTIFICATE)]
    cert: PathBuf,
    /// Where to write the private key
    #[arg(long, value_name = "FILE", default_value = KEY)]
    key: PathBuf,
}

pub fn run(options: Options) -> Outcome {
    if std::path::absolute(&options.cert)? == std::path::absolute(&options.key)? {
        return Err(wrong_usage("--cert and --key must be two files"));
    }
    say!("fingerprint {}", make(&options.names, &options.cert, &options.key)?)?;
    let [cert, key] = [&options.cert, &options.key].map(|path| path.to_string_lossy());
    let serve = ["serve", "--data", "FOLDER", "--listen", "0.0.0.0:6262", "--cert", &cert, "--key", &key];
    Ok(suggest("Next, start the server:", &serve)?)
}

/// The fingerprint of the certificate that is there, or of a new one.
pub fn provide(name: &str, cert: &Path, key: &Path) -> Outcome<String> {
    if !cert.exists() || !key.exists() {
        return make(&[name.to_owned()], cert, key);
    }
    let kept = TlsIdentity::load(&RealOs::shared(), cert, key)?;
    say!("kept {} and {}", cert.display(), key.display())?;
    Ok(kept.fingerprint)
}

/// Gives the fingerprint.
fn make(names: &[String], cert: &Path, key: &Path) -> Outcome<String> {
    if let Some(taken) = [cert, key].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(format!("{} exists, and subscriptions may trust it; it is not replaced", taken.display()).into());
    }
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name.push(DnType::CommonName, names[0].as_str());
    let pair = KeyPair::generate()?;
    let certificate = parameters.self_signed(&pair)?;

    let os = RealOs::shared();
    replace_file(&*os, key, Access::CreatePrivate, Zeroizing::new(pair.serialize_pem()).as_bytes())?;
    replace_file(&*os, cert, Access::Create, certificate.pem().as_bytes()).inspect_err(|_| {
        let _ = os.remove(key);
    })?;
    say!("wrote {} and {}", cert.display(), key.display())?;
    Ok(fingerprint(certificate.der()))
}
