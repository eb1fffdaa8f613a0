//! TLS settings, with the meanings that libpq and the MySQL client give them.

mod verifier;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use rustls::ClientConfig;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sqlmend_catalog::{EngineError, ErrorClass};

use self::verifier::Verifier;

static SYSTEM_ROOTS: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

/// From the least strict to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TlsMode {
    Disable,
    Prefer,
    Require,
    VerifyAuthority,
    VerifyFull,
}

/// Who must have signed the server's certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Authority {
    Unnamed,
    System,
    File(PathBuf),
}

#[derive(Clone)]
pub(crate) struct Tls {
    pub mode: TlsMode,
    pub authority: Authority,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

/// How a connection that was really made is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encryption {
    /// Through a socket file, so it never leaves the machine.
    LocalSocket,
    None,
    Unverified,
    VerifiedAuthority,
    VerifiedHost,
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> EngineError {
    EngineError::new(ErrorClass::Input, format!("cannot use {} for TLS: {cause}; give a PEM file", path.display()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, EngineError> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read.map_err(|cause| unusable(path, cause))? {
        found if found.is_empty() => Err(unusable(path, "it holds no certificate")),
        found => Ok(found),
    }
}

impl Tls {
    /// The authorities that must have signed the server's certificate, if that is to be checked at all.
    pub fn roots(&self) -> Result<Option<Vec<CertificateDer<'static>>>, EngineError> {
        match &self.authority {
            _ if self.mode == TlsMode::Disable => Ok(None),
            Authority::File(path) => certificates(path).map(Some),
            _ if self.mode >= TlsMode::VerifyAuthority => Ok(Some(SYSTEM_ROOTS.clone())),
            _ => Ok(None),
        }
    }

    /// What a finished handshake under these settings has proved.
    pub fn encryption(&self) -> Encryption {
        match (self.mode, &self.authority) {
            (TlsMode::Disable, _) => Encryption::None,
            (TlsMode::VerifyFull, _) => Encryption::VerifiedHost,
            (TlsMode::VerifyAuthority, _) | (_, Authority::File(_)) => Encryption::VerifiedAuthority,
            _ => Encryption::Unverified,
        }
    }

    /// The client's own certificate and its key. One file may hold both.
    pub fn identity_files(&self) -> Option<(&PathBuf, &PathBuf)> {
        let certificate = self.certificate.as_ref()?;
        Some((certificate, self.key.as_ref().unwrap_or(certificate)))
    }

    /// `saw_certificate` is set when a server starts a handshake.
    pub fn client_config(&self, saw_certificate: Arc<AtomicBool>) -> Result<ClientConfig, EngineError> {
        let invalid = |cause: rustls::Error| {
            EngineError::new(ErrorClass::Input, format!("the TLS settings cannot be used: {cause}"))
        };
        #[allow(deprecated, reason = "the successor needs cmake to build")]
        let provider = Arc::new(ring::default_provider());
        let verifier = Verifier {
            roots: self.roots()?,
            has_own_roots: matches!(self.authority, Authority::File(_)),
            checks_name: self.mode == TlsMode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
            saw_certificate,
        };
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(invalid)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = self.identity_files() else { return Ok(builder.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| unusable(key, cause))?;
        builder.with_client_auth_cert(certificates(certificate)?, key).map_err(invalid)
    }
}

/// The drivers pass on the TLS library's errors as text alone, under names that say little.
pub(crate) fn with_plain_cause(error: sqlmend_catalog::EngineError) -> sqlmend_catalog::EngineError {
    if error.message.contains("UnsupportedCertVersion") {
        error.with_hint(
            "A certificate is in the old X.509 version 1 form. That works only for a PostgreSQL server's own certificate, \
             and only if it is in date and signed by the given authority. Issue it again, with a subjectAltName.",
        )
    } else if error.message.contains("CaUsedAsEndEntity") {
        error.with_hint("The server's certificate is self-signed. Give that very certificate as sslrootcert or ssl-ca.")
    } else {
        error
    }
}
