//! Read-only links. A link's secret opens one dashboard's tiles, and is no use on any other route.

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlmend_context::digest;
use sqlmend_store::{Document, DocumentKind, Scope, Store, StoreError};

use super::dashboards::owned;
use crate::Caller;
use crate::access::{Token, new_secret, tokens};
use crate::app::{App, State};
use crate::dashboards::{Chosen, view};
use crate::problem::{Body, Problem, Reply};

/// Its document has the attributes that it was shared under.
#[derive(Serialize, Deserialize)]
struct Share {
    dashboard: String,
    expires_at: Option<Timestamp>,
    /// The source's policy when it was shared. Under another, it could show more than its owner meant.
    policy: String,
    #[serde(default)]
    made_with: SignIn,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SignIn {
    /// Store format 3 did not keep it, so any token of the owner's may have made the link.
    #[default]
    Unknown,
    Token(String),
    /// Through a proxy, or on a server with no login.
    NoToken,
}

async fn remove_links_of(store: &Store, token: &Token) -> Result<(), StoreError> {
    let owners = Scope { owner: Some(token.caller.name.clone()), ..Scope::default() };
    for link in store.documents(DocumentKind::Share, owners).await? {
        let made_with = Share::deserialize(&link.body).map(|share| share.made_with).unwrap_or_default();
        if made_with == SignIn::Unknown || made_with == SignIn::Token(token.id.clone()) {
            store.remove(DocumentKind::Share, Scope::id(link.id)).await?;
        }
    }
    Ok(())
}

/// Checked at each visit too, because a link may be made while its token is being revoked.
async fn has_lost_its_token(app: &App, link: &Document, share: &Share) -> Reply<bool> {
    let store = &app.service.store;
    let needs_token = app.needs_login && app.options.proxy.is_none() && link.owner != app.service.local.name;
    Ok(match &share.made_with {
        SignIn::Token(id) => tokens(store, Some(id.clone())).await?.is_empty(),
        SignIn::Unknown if needs_token => {
            !tokens(store, None).await?.iter().any(|token| token.caller.name == link.owner)
        }
        SignIn::Unknown | SignIn::NoToken => false,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    expires_in_seconds: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Visit {
    secret: String,
    #[serde(default)]
    filters: Chosen,
    language: Option<sqlmend_core::Language>,
}

pub(super) async fn of(app: &App, caller: &Caller, dashboard: &str) -> Reply<Vec<Document>> {
    owned(app, caller, dashboard).await?;
    let all = app.service.store.documents(DocumentKind::Share, caller.scope(None)).await?;
    Ok(all.into_iter().filter(|share| share.body["dashboard"] == dashboard).collect())
}

pub(super) async fn list(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let shares = of(&app, &caller, &id).await?;
    Ok(Json(
        json!({"shares": shares.iter().map(|share| json!({"id": share.id, "expires_at": share.body["expires_at"]})).collect::<Value>()}),
    ))
}

pub(super) async fn create(app: State, caller: Caller, Path(id): Path<String>, Body(terms): Body<Terms>) -> Reply {
    let (dashboard, _) = owned(&app, &caller, &id).await?;
    let (secret, hash) = new_secret("").map_err(Problem::unavailable)?;
    let expires_at =
        terms.expires_in_seconds.map(|seconds| Timestamp::now() + SignedDuration::from_secs(seconds.into()));
    let policy = app.source(&dashboard.source).await?.policy_digest();
    let made_with = caller.token_id.map_or(SignIn::NoToken, SignIn::Token);
    let share = Share { dashboard: id, expires_at, policy, made_with };
    app.service.store.save(DocumentKind::Share, Document { id: hash.clone(), body: json!(share), ..dashboard }).await?;
    Ok(Json(json!({"id": hash, "secret": secret, "expires_at": expires_at})))
}

pub(super) async fn revoke(app: State, caller: Caller, Path((_, share)): Path<(String, String)>) -> Reply {
    let removed = app.service.store.remove(DocumentKind::Share, caller.scope(Some(&share))).await?;
    (removed > 0).then(|| Json(json!({}))).ok_or_else(|| Problem::missing("link"))
}

pub(super) async fn open(app: State, Body(visit): Body<Visit>) -> Reply {
    let dead =
        || Problem::new(StatusCode::NOT_FOUND, "this link is wrong, has expired or was revoked; ask for a new one");
    let link = app.service.store.document(DocumentKind::Share, &digest([&visit.secret])).await?.ok_or_else(dead)?;
    let share = Share::deserialize(&link.body)
        .ok()
        .filter(|share| share.expires_at.is_none_or(|end| Timestamp::now() < end))
        .ok_or_else(dead)?;
    if has_lost_its_token(&app, &link, &share).await? {
        return Err(dead());
    }
    if app.source(&link.source).await?.policy_digest() != share.policy {
        return Err(Problem::new(
            StatusCode::NOT_FOUND,
            "the database's access policy has changed since this link was made; ask for a new one",
        ));
    }
    view(
        &app,
        &app.service.store.document(DocumentKind::Dashboard, &share.dashboard).await?.ok_or_else(dead)?,
        &link.attributes,
        visit.filters,
        false,
        visit.language,
    )
    .await
    .map(Json)
}

/// Revokes a token by its id, or all of a name's, with the share links that they made. Says how many tokens.
pub async fn revoke_token(store: &Store, id_or_name: &str) -> Result<usize, StoreError> {
    let mut revoked = 0;
    for token in tokens(store, None).await? {
        if token.id != id_or_name && token.caller.name != id_or_name {
            continue;
        }
        revoked += store.remove(DocumentKind::Token, Scope::id(&token.id)).await?;
        remove_links_of(store, &token).await?;
    }
    Ok(revoked)
}
