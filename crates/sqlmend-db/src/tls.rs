//! TLS settings, with the meanings that libpq and the MySQL client give them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use sqlmend_catalog::{EngineError, ErrorClass};

use crate::connector::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum TlsMode {
    Disable,
    #[default]
    Prefer,
    Require,
    VerifyAuthority,
    VerifyFull,
}

#[derive(Clone, Default)]
pub(crate) struct Tls {
    pub mode: TlsMode,
    pub root_certificate: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

impl TlsMode {
    pub fn parse(text: &str) -> Option<Self> {
        Some(match text.to_ascii_lowercase().replace('_', "-").as_str() {
            "disable" | "disabled" => Self::Disable,
            "allow" | "prefer" | "preferred" => Self::Prefer,
            "require" | "required" => Self::Require,
            "verify-ca" => Self::VerifyAuthority,
            "verify-full" | "verify-identity" => Self::VerifyFull,
            _ => return None,
        })
    }
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> EngineError {
    EngineError::new(ErrorClass::Input, format!("cannot use {} for TLS: {cause}; give a PEM file", path.display()))
}

fn certificates(path: &Path) -> Outcome<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read.map_err(|cause| unusable(path, cause))? {
        found if found.is_empty() => Err(unusable(path, "it holds no certificate")),
        found => Ok(found),
    }
}

impl Tls {
    /// The authorities that must have signed the server's certificate, if that is to be checked at all.
    pub fn roots(&self) -> Outcome<Option<Vec<CertificateDer<'static>>>> {
        match (&self.root_certificate, self.mode) {
            (Some(path), _) => certificates(path).map(Some),
            (None, TlsMode::VerifyAuthority | TlsMode::VerifyFull) => {
                Ok(Some(rustls_native_certs::load_native_certs().certs))
            }
            (None, _) => Ok(None),
        }
    }

    pub fn client_config(&self) -> Outcome<ClientConfig> {
        let invalid = |cause: rustls::Error| {
            EngineError::new(ErrorClass::Input, format!("the TLS settings cannot be used: {cause}"))
        };
        #[allow(deprecated, reason = "the successor needs cmake to build")]
        let provider = Arc::new(ring::default_provider());
        let roots = self.roots()?.map(|certificates| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates);
            roots
        });
        let algorithms = provider.signature_verification_algorithms;
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(invalid)?;
        let builder = match roots {
            Some(roots) if self.mode == TlsMode::VerifyFull => builder.with_root_certificates(roots),
            roots => builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName { roots, algorithms })),
        };
        let Some((certificate, key)) = self.certificate.as_ref().zip(self.key.as_ref()) else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| unusable(key, cause))?;
        builder.with_client_auth_cert(certificates(certificate)?, key).map_err(invalid)
    }
}

/// For the modes below `verify-full`: accepts any host name, and without roots any certificate.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let server = ParsedCertificate::try_from(server)?;
            verify_server_cert_signed_by_trust_anchor(&server, roots, intermediates, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        verify_tls12_signature(message, server, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        verify_tls13_signature(message, server, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
