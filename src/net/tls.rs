//! TLS 1.3: whom a client trusts, and what a server shows.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ring::digest;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::time_provider::TimeProvider;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, Connection, DigitallySignedStruct, RootCertStore, ServerConfig,
    ServerConnection, SignatureScheme,
};
use zeroize::Zeroizing;

use crate::codes::{DEUCE_BAD_ADDRESS, DEUCE_BAD_CERTIFICATE, DEUCE_TLS_FAILED};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::resolve;
use crate::os::{Os, read_file};
use crate::replication::catalog::Trust;

const PEM_LIMIT_BYTES: u64 = 4 << 20;

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it is the provider that the design requires")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A server's certificate and key.
pub struct Identity {
    pub config: Arc<ServerConfig>,
    pub certificate: CertificateDer<'static>,
    pub fingerprint: String,
}

impl Identity {
    pub fn load(os: &Arc<dyn Os>, certificate: &Path, key: &Path) -> Result<Self> {
        let chain = read_certificates(&**os, certificate)?;
        let own = chain[0].clone();
        let Ok(secret) = PrivateKeyDer::from_pem_slice(&Zeroizing::new(read_file(&**os, key, PEM_LIMIT_BYTES)?)) else {
            fail!(DEUCE_BAD_CERTIFICATE, "{} holds no unencrypted private key in PEM form", key.display());
        };
        let builder = ServerConfig::builder_with_details(provider().into(), Arc::new(Clock(os.clone())));
        let builder = builder.with_safe_default_protocol_versions().map_err(describe)?;
        let mut config = builder.with_no_client_auth().with_single_cert(chain, secret).map_err(|cause| {
            let text = format!("{} cannot be used with {}: {cause}", key.display(), certificate.display());
            Error::new(DEUCE_BAD_CERTIFICATE, text)
        })?;
        // A client makes a new configuration for each connection, and so never resumes one.
        config.send_tls13_tickets = 0;
        Ok(Self { config: config.into(), fingerprint: fingerprint(&own), certificate: own })
    }

    pub fn accept(&self) -> Result<Connection> {
        ServerConnection::new(self.config.clone()).map(Connection::Server).map_err(describe)
    }
}

/// As `?fingerprint=` takes it, from a certificate in DER form.
pub fn fingerprint(certificate: &[u8]) -> String {
    format!("sha256:{}", hex::encode(digest::digest(&digest::SHA256, certificate)))
}

/// The path of a CA file starts from `folder`.
pub fn client(os: &Arc<dyn Os>, folder: &Path, host: &str, trust: &Trust) -> Result<Connection> {
    let builder = ClientConfig::builder_with_details(provider().into(), Arc::new(Clock(os.clone())));
    let builder = builder.with_safe_default_protocol_versions().map_err(describe)?;
    let builder = match trust {
        Trust::Fingerprint(pinned) => {
            let algorithms = provider().signature_verification_algorithms;
            builder.dangerous().with_custom_certificate_verifier(Arc::new(Pin { pinned: *pinned, algorithms }))
        }
        Trust::CaFile(file) => {
            builder.with_root_certificates(roots(read_certificates(&**os, &resolve(&**os, folder, file))?, file)?)
        }
        Trust::SystemRoots => {
            builder.with_root_certificates(roots(rustls_native_certs::load_native_certs().certs, "the system's store")?)
        }
    };
    let Ok(name) = ServerName::try_from(host.to_owned()) else {
        fail!(DEUCE_BAD_ADDRESS, "no certificate can be made out to the name {host}");
    };
    ClientConnection::new(builder.with_no_client_auth().into(), name).map(Connection::Client).map_err(describe)
}

pub fn describe(cause: rustls::Error) -> Error {
    let distrust = |why: &dyn fmt::Display| {
        Error::new(DEUCE_BAD_CERTIFICATE, format!("the server's certificate is not trusted: {why}"))
    };
    match cause {
        // The other two arise when a trusted root happens to have the name of its issuer.
        rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer
            | CertificateError::BadSignature
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => distrust(&"its issuer is unknown; end the address with ?ca=FILE or ?fingerprint=sha256:HEX"),
        rustls::Error::InvalidCertificate(CertificateError::ApplicationVerificationFailure) => distrust(
            &"it does not have the fingerprint that the address gives; `deuce serve` prints its own as it starts",
        ),
        rustls::Error::InvalidCertificate(why) => distrust(&why),
        other => Error::new(DEUCE_TLS_FAILED, format!("TLS failed: {other}")),
    }
}

/// At least one.
fn read_certificates(os: &dyn Os, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let bytes = read_file(os, path, PEM_LIMIT_BYTES)?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    match CertificateDer::pem_slice_iter(text).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => fail!(DEUCE_BAD_CERTIFICATE, "{} holds no certificate in PEM form", path.display()),
    }
}

fn roots(certificates: Vec<CertificateDer<'static>>, source: &str) -> Result<RootCertStore> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(certificates);
    if store.is_empty() {
        fail!(DEUCE_BAD_CERTIFICATE, "no certificate is trusted: {source} has none that can be used");
    }
    Ok(store)
}

struct Clock(Arc<dyn Os>);

impl fmt::Debug for Clock {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Clock")
    }
}

impl TimeProvider for Clock {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(Duration::from_micros(self.0.now_us().try_into().ok()?)))
    }
}

/// Trusts one certificate, whatever its names and dates, once the server proves that it has the key.
#[derive(Debug)]
struct Pin {
    pinned: [u8; 32],
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _intermediates: &[CertificateDer],
        _name: &ServerName,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if digest::digest(&digest::SHA256, certificate).as_ref() != self.pinned {
            return Err(CertificateError::ApplicationVerificationFailure.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
