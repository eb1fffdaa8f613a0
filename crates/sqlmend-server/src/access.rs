//! Who is calling: the local user, a token's holder, or whoever a trusted proxy vouches for.

use std::net::IpAddr;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use serde::Serialize;
use sqlmend_context::digest;
use sqlmend_store::{Document, DocumentKind, Scope, Store, StoreError};

use crate::Proxy;
use crate::app::App;
use crate::caller::Caller;
use crate::problem::{Problem, Reply};

/// A token as it is stored: by the hash of its secret, which is also its id.
#[derive(Serialize)]
pub struct Token {
    pub id: String,
    #[serde(flatten)]
    pub caller: Caller,
}

/// 192 random bits, and the hash that they are stored by.
pub(crate) fn new_secret(prefix: &str) -> Result<(String, String), String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|cause| format!("the system gave no random numbers: {cause}"))?;
    let secret = bytes.iter().fold(prefix.to_owned(), |secret, byte| format!("{secret}{byte:02x}"));
    Ok((secret.clone(), digest([secret])))
}

pub async fn tokens(store: &Store, id: Option<String>) -> Result<Vec<Token>, StoreError> {
    let documents = store.documents(DocumentKind::Token, Scope { id, ..Scope::default() }).await?;
    Ok(documents
        .into_iter()
        .filter_map(|document| Some(Token { id: document.id, caller: serde_json::from_value(document.body).ok()? }))
        .collect())
}

impl Caller {
    /// Makes a token for this caller. Gives its secret, which is kept nowhere, and its id.
    pub async fn issue(&self, store: &Store) -> Result<(String, String), String> {
        let (secret, id) = new_secret("sqm_")?;
        let document =
            Document { id: id.clone(), owner: self.name.clone(), body: serde_json::json!(self), ..Document::default() };
        store.save(DocumentKind::Token, document).await.map(|()| (secret, id)).map_err(|cause| cause.to_string())
    }

    /// Their own documents, under their present attributes.
    pub(crate) fn scope(&self, id: Option<&str>) -> Scope {
        Scope {
            id: id.map(str::to_owned),
            owner: Some(self.name.clone()),
            attributes: Some(self.attributes.clone()),
            source: None,
        }
    }
}

/// A header that is there twice may have been sent by the client, and added to by the proxy.
fn single<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    let only = values.next()?;
    if values.next().is_some() {
        return None;
    }
    str::from_utf8(only.as_bytes()).ok().map(str::trim).filter(|text| !text.is_empty())
}

fn vouched_for(proxy: &Proxy, headers: &HeaderMap) -> Option<Caller> {
    let role = proxy
        .role_header
        .as_ref()
        .and_then(|name| serde_json::from_value(single(headers, name)?.to_lowercase().into()).ok());
    let attributes =
        proxy.attribute_headers.iter().filter_map(|(key, name)| Some((key.clone(), single(headers, name)?.to_owned())));
    Some(Caller {
        name: single(headers, &proxy.user_header)?.into(),
        role: role.unwrap_or_default(),
        sources: proxy.sources.clone(),
        attributes: attributes.collect(),
        ..Caller::default()
    })
}

/// `None` if nobody is signed in. A token that is given must be good, even where none is needed.
pub(crate) async fn identify(app: &App, headers: &HeaderMap, peer: IpAddr) -> Reply<Option<Caller>> {
    let proxy = app.options.proxy.as_ref().filter(|proxy| proxy.addresses.contains(&peer.to_canonical()));
    if let Some(caller) = proxy.and_then(|proxy| vouched_for(proxy, headers)) {
        return Ok(Some(caller));
    }
    let bearer = single(headers, header::AUTHORIZATION.as_str())
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    match bearer {
        Some((_, secret)) => match tokens(&app.service.store, Some(digest([secret.trim()]))).await?.pop() {
            Some(token) => Ok(Some(Caller { token_id: Some(token.id), ..token.caller })),
            None => Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "this token is unknown or revoked; `sqlmend token create` makes one",
            )),
        },
        None => Ok((!app.needs_login).then(|| app.service.local.clone())),
    }
}

/// A route is closed to strangers by taking its caller.
impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = axum::response::Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let stranger = || {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                "send `Authorization: Bearer TOKEN`; `sqlmend token create` makes one",
            )
        };
        parts.extensions.get::<Self>().cloned().ok_or_else(|| axum::response::IntoResponse::into_response(stranger()))
    }
}
