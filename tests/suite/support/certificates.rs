//! The certificates that `abi-tests/network.c` describes. They are made for each run, so no key is committed.

use std::fs;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use ring::digest::{SHA256, digest};

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
}

pub fn write_certificates(folder: &Path) {
    let write = |name: String, text: String| fs::write(folder.join(name), text).unwrap();
    let trusted = authority("trusted");
    write("ca.pem".into(), trusted.pem());
    write("other-ca.pem".into(), authority("other").pem());
    for (name, host) in [("server", "127.0.0.1"), ("misnamed", "elsewhere.invalid")] {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([host.to_string()]).unwrap().signed_by(&key, &trusted).unwrap();
        write(format!("{name}.pem"), certificate.pem());
        write(format!("{name}.key"), key.serialize_pem());
        write(format!("{name}.sha256"), hex::encode(digest(&SHA256, certificate.der())));
    }
}
