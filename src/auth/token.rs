//! An access token, and the identity that its claims name.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;

use crate::error::{Error, Kind, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    pub tenant: String,
    pub object_id: String,
    /// The first of `sign_in_names`.
    pub user: String,
    /// One person can have several: an alternate login id, or a guest's mail beside the name at home.
    pub sign_in_names: Vec<String>,
    pub name: Option<String>,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in tenant {}", self.user, self.tenant)
    }
}

/// It has neither `Debug` nor `Display`, so it cannot reach a log by accident.
#[derive(Clone)]
pub struct Token {
    secret: Arc<str>,
    expires: SystemTime,
    pub identity: Arc<Identity>,
}

#[derive(Deserialize)]
struct Claims {
    tid: String,
    oid: String,
    name: Option<String>,
    upn: Option<String>,
    preferred_username: Option<String>,
    email: Option<String>,
    unique_name: Option<String>,
    iss: Option<String>,
    /// Who vouched for the person, where that is not the issuer.
    idp: Option<String>,
}

impl Claims {
    /// The signature is the service's to check. The claims only tell us whether to use the token at all.
    fn read(token: &str) -> Option<Self> {
        let payload = token.split('.').nth(1)?;
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?).ok()
    }

    fn is_guest(&self) -> bool {
        let has_another_home = self.idp.is_some() && self.idp != self.iss;
        has_another_home || self.upn.as_ref().is_none_or(|upn| upn.contains("#EXT#"))
    }

    /// A member's `email` is only an address, which a colleague can have too. A guest signs in with it.
    fn sign_in_names(&self) -> Vec<String> {
        let email = if self.is_guest() { self.email.as_deref() } else { None };
        // A personal account's `unique_name` has its provider in front: `live.com#name`.
        let unique_name = self.unique_name.as_deref().map(|name| name.trim_start_matches("live.com#"));
        let names = [self.upn.as_deref(), self.preferred_username.as_deref(), email, unique_name];
        names.into_iter().flatten().map(str::to_owned).collect()
    }
}

impl Token {
    /// `id_token` comes with a browser sign-in, and often alone has the name that the person typed.
    pub fn parse(secret: &str, id_token: Option<&str>, expires: SystemTime) -> Result<Self> {
        let claims = Claims::read(secret)
            .ok_or_else(|| Error::of(Kind::SignIn, "The token does not say whose it is, so it was discarded."))?;
        let mut sign_in_names = claims.sign_in_names();
        let Some(user) = sign_in_names.first().cloned() else {
            let message = "The token belongs to an application, and this server acts only as a person.";
            return Err(Error::of(Kind::SignIn, message).hint("Sign in as yourself: az login --allow-no-subscriptions"));
        };
        if let Some(id) = id_token.and_then(Claims::read)
            && (&id.tid, &id.oid) == (&claims.tid, &claims.oid)
        {
            sign_in_names.extend(id.preferred_username);
        }
        let identity = Identity {
            tenant: claims.tid.to_lowercase(),
            object_id: claims.oid,
            user,
            sign_in_names,
            name: claims.name,
        };
        Ok(Self { secret: secret.into(), expires, identity: Arc::new(identity) })
    }

    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// By the wall clock, which unlike `Instant` goes on while a laptop sleeps.
    pub fn remaining(&self) -> Duration {
        self.expires.duration_since(SystemTime::now()).unwrap_or_default()
    }
}
