//! Checks a server's certificate as `psql` does. The web's rules alone refuse what database guides teach people to make:
//! certificates that sign themselves, those of X.509 version 1, and those that name the host only as their subject.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Decode, Encode};

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without any, every certificate is accepted.
    pub roots: Option<Vec<CertificateDer<'static>>>,
    /// The user named them. The system's are held to the web's rules.
    pub has_own_roots: bool,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
    pub saw_certificate: Arc<AtomicBool>,
}

fn decoded(certificate: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

fn public_key(certificate: &Certificate) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let encoded = certificate.tbs_certificate.subject_public_key_info.to_der();
    Ok(encoded.map_err(|_| CertificateError::BadEncoding)?.into())
}

fn has_extension(certificate: &Certificate, kind: ObjectIdentifier) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().any(|extension| extension.extn_id == kind)
}

fn has_signed(
    signer: &Certificate,
    message: &[u8],
    signature: &[u8],
    algorithms: &[&dyn SignatureVerificationAlgorithm],
) -> bool {
    let Ok(key) = public_key(signer) else { return false };
    let Ok(key) = webpki::RawPublicKeyEntity::try_from(&key) else { return false };
    algorithms.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
}

/// A subject such as `*.example.com` stands for one label.
fn subject_names_host(certificate: &Certificate, host: &str) -> bool {
    let mut attributes = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let Some(common_name) = attributes.find(|attribute| attribute.oid == rfc4519::CN) else { return false };
    let name = String::from_utf8_lossy(common_name.value.value());
    match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, host_domain))) => domain.eq_ignore_ascii_case(host_domain),
        _ => name.eq_ignore_ascii_case(host),
    }
}

impl Verifier {
    /// For a certificate that restricts nothing, it is enough that it is in date and that a root signed it.
    fn is_signed_by_own_root(&self, server: &Certificate, roots: &[CertificateDer], now: UnixTime) -> bool {
        let body = &server.tbs_certificate;
        let first_second = body.validity.not_before.to_unix_duration().as_secs();
        let last_second = body.validity.not_after.to_unix_duration().as_secs();
        let is_in_date = (first_second..=last_second).contains(&now.as_secs());
        if !self.has_own_roots || !is_in_date {
            return false;
        }
        let Ok(message) = body.to_der() else { return false };
        roots.iter().filter_map(|root| decoded(root).ok()).any(|root| {
            let is_restricted = has_extension(server, rfc5280::ID_CE_EXT_KEY_USAGE)
                || has_extension(&root, rfc5280::ID_CE_NAME_CONSTRAINTS);
            root.tbs_certificate.subject == body.issuer
                && (root == *server || !is_restricted)
                && has_signed(&root, &message, server.signature.raw_bytes(), self.algorithms.all)
        })
    }

    fn check_name(&self, server: &CertificateDer, name: &ServerName) -> Result<(), Error> {
        let certificate = decoded(server)?;
        if !self.has_own_roots || has_extension(&certificate, rfc5280::ID_CE_SUBJECT_ALT_NAME) {
            return verify_server_name(&ParsedCertificate::try_from(server)?, name);
        }
        if subject_names_host(&certificate, &name.to_str()) {
            return Ok(());
        }
        Err(CertificateError::NotValidForName.into())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.saw_certificate.store(true, Ordering::Relaxed);
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let by_web_rules = ParsedCertificate::try_from(server).and_then(|parsed| {
            verify_server_cert_signed_by_trust_anchor(&parsed, &store, intermediates, now, self.algorithms.all)
        });
        if let Err(refusal) = by_web_rules
            && !self.is_signed_by_own_root(&decoded(server)?, roots, now)
        {
            return Err(refusal);
        }
        if self.checks_name {
            self.check_name(server, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let offered = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = offered.map(|(_, algorithms)| *algorithms).unwrap_or_default();
        if has_signed(&decoded(server)?, message, signed.signature(), algorithms) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &public_key(&decoded(server)?)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
