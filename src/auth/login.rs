//! Chooses the stored login that a pin means, and says whose tokens are acceptable.
//!
//! `az --tenant B` keeps the default account's user, even when somebody else is signed in to B. So a pin is
//! resolved to an account id here, and `--tenant` is left for the default user as a guest.

use uuid::Uuid;

use super::profile::Account;
use super::token::Identity;
use crate::config::Pin;
use crate::error::{Error, Kind, Result};
use crate::matching::{fold, named};

pub const NOT_PINNED: &str = "nothing is pinned";

#[derive(Debug, Clone, Default)]
pub struct Login {
    /// What az gets as `--subscription`.
    pub account: Option<String>,
    pub tenant: Option<String>,
    /// The pinned user.
    pub user: Option<String>,
    /// What az calls the stored login's user. Its tokens need not carry that name.
    pub label: Option<String>,
    /// How it was chosen, in words.
    pub reason: String,
}

/// Where a token came from.
#[derive(Clone, Copy)]
pub enum Issuer {
    /// It gives the token of the stored login that it was asked for.
    Az,
    /// Anyone can sign in there.
    Browser,
}

impl Login {
    pub fn choose(pin: &Pin, accounts: &[Account]) -> Result<Self> {
        if let Some(subscription) = &pin.subscription {
            let mut found = named(subscription, accounts, |account| &account.id);
            if found.is_empty() {
                found = named(subscription, accounts, |account| &account.name);
            }
            // With tenant and user pinned as well, the entry is fully known even after an `az logout`.
            if !found.is_empty() || pin.tenant.is_none() || pin.user.is_none() {
                return Self::by_subscription(subscription, found, pin, accounts);
            }
        }
        let tenant = pin.tenant.as_deref().map(|tenant| tenant_guid(tenant, accounts)).transpose()?;
        let mut fitting: Vec<_> = accounts
            .iter()
            .filter(|account| account.is_person() && tenant.as_ref().is_none_or(|tenant| account.is_in(tenant)))
            .collect();
        if let Some(user) = &pin.user {
            let is_labelled = |account: &Account| same_user(user, &account.user.name);
            let has_one_user = fitting.windows(2).all(|pair| same_user(&pair[0].user.name, &pair[1].user.name));
            // A name that is no login's label may be another name of the tenant's one user. The token will tell.
            if accounts.iter().any(is_labelled) || tenant.is_none() || !has_one_user {
                fitting.retain(|account| is_labelled(account));
            }
        }
        fitting.sort_by_key(|account| !account.is_default);
        let unstored = |reason: &str| Self {
            account: None,
            tenant: tenant.clone(),
            user: pin.user.clone(),
            label: None,
            reason: reason.into(),
        };
        match (&tenant, &pin.user, fitting.first()) {
            (None, None, _) => match accounts.iter().find(|account| account.is_default) {
                Some(account) => Self::stored(account, pin, &format!("{NOT_PINNED}, so az's default login")),
                None => Ok(unstored(&format!("{NOT_PINNED}, and az has no stored login"))),
            },
            (Some(_), _, None) => {
                Ok(unstored("az has no login for the pinned tenant, so its default login as a guest"))
            }
            (None, Some(_), None) => Ok(unstored("az has no login for the pinned user")),
            (Some(tenant), _, Some(first)) if fitting.iter().any(|a| !same_user(&a.user.name, &first.user.name)) => {
                Err(refuse(format!("Several users are signed in to tenant {tenant}:{}", listing(fitting)))
                    .hint("Choose one with FABRIC_MCP_USER or FABRIC_MCP_AZ_SUBSCRIPTION."))
            }
            (Some(_), _, Some(first)) => Self::stored(first, pin, "the stored az login for the pinned tenant"),
            (None, Some(user), Some(first))
                if !first.is_default && fitting.iter().any(|a| !a.is_in(&first.tenant_id)) =>
            {
                Err(refuse(format!("{user} is signed in to several tenants:{}", listing(fitting)))
                    .hint("Choose one with FABRIC_MCP_TENANT_ID."))
            }
            (None, Some(_), Some(first)) => Self::stored(first, pin, "the stored az login of the pinned user"),
        }
    }

    fn by_subscription(subscription: &str, mut found: Vec<&Account>, pin: &Pin, accounts: &[Account]) -> Result<Self> {
        let in_tenant = |account: &&Account| pin.tenant.as_ref().is_none_or(|tenant| account.is_in(tenant));
        if found.iter().any(in_tenant) {
            found.retain(in_tenant);
        }
        match found[..] {
            [] => {
                let login = Self { tenant: pin.tenant.clone(), ..Self::default() };
                Err(refuse(format!(
                    "az has no login for the pinned subscription `{subscription}`. It has:{}",
                    listing(accounts)
                ))
                .hint(format!("Correct FABRIC_MCP_AZ_SUBSCRIPTION, or sign in: {}", login.command())))
            }
            [account] => {
                if let Some(pinned) = &pin.tenant
                    && !account.is_in(pinned)
                {
                    return Err(refuse(format!(
                        "The entry pins tenant {pinned}, but its subscription is {}.",
                        account.describe()
                    ))
                    .hint("Correct the entry, or run `az login` again as the pinned user."));
                }
                Self::stored(account, pin, &format!("the pinned subscription `{}`", account.name))
            }
            _ => Err(refuse(format!("Several subscriptions are called `{subscription}`:{}", listing(found)))
                .hint("Give FABRIC_MCP_AZ_SUBSCRIPTION the GUID.")),
        }
    }

    fn stored(account: &Account, pin: &Pin, reason: &str) -> Result<Self> {
        if !account.is_person() {
            return Err(refuse(format!("This az login is a service principal, not a person: {}", account.describe()))
                .hint(format!("Sign in as yourself: {}", Self::default().command())));
        }
        Ok(Self {
            account: Some(account.id.clone()),
            tenant: Some(account.tenant_id.to_lowercase()),
            user: pin.user.clone(),
            label: Some(account.user.name.clone()),
            reason: reason.to_owned(),
        })
    }

    /// Who a token from `issuer` must name.
    pub fn expected_user(&self, issuer: Issuer) -> Option<&str> {
        match issuer {
            Issuer::Az => self.user.as_deref(),
            Issuer::Browser => self.user.as_deref().or(self.label.as_deref()),
        }
    }

    pub fn admit(&self, identity: &Identity, issuer: Issuer) -> Result<()> {
        let tenant_fits = self.tenant.as_ref().is_none_or(|tenant| *tenant == identity.tenant);
        let is_named = |user: &str| identity.sign_in_names.iter().any(|name| same_user(user, name));
        if tenant_fits && self.expected_user(issuer).is_none_or(is_named) {
            return Ok(());
        }
        let user = self.user.as_deref().or(self.label.as_deref()).unwrap_or("any user");
        let tenant = self.tenant.as_ref().map_or("any tenant".into(), |id| format!("tenant {id}"));
        Err(refuse(format!(
            "The sign-in gave a token of {identity}, but this entry is {user} in {tenant}. It was discarded."
        ))
        .hint(format!("Sign in as the right person: {}", self.command())))
    }

    /// Never `az logout` first, as az itself advises: that would sign out the default user.
    pub fn command(&self) -> String {
        let tenant = self.tenant.as_ref().map(|id| format!(" --tenant {id}")).unwrap_or_default();
        format!("az login{tenant} --allow-no-subscriptions")
    }
}

/// Tokens carry the GUID, so a domain can be checked only if the profile translates it.
fn tenant_guid(tenant: &str, accounts: &[Account]) -> Result<String> {
    match accounts.iter().find(|account| account.is_in(tenant)) {
        Some(account) => Ok(account.tenant_id.to_lowercase()),
        None if Uuid::parse_str(tenant).is_ok() => Ok(tenant.to_owned()),
        None => Err(refuse(format!("No az login has the domain `{tenant}`, so its tokens cannot be checked.")).hint(
            format!(
                "Give FABRIC_MCP_TENANT_ID the GUID, or sign in: az login --tenant {tenant} --allow-no-subscriptions"
            ),
        )),
    }
}

fn same_user(a: &str, b: &str) -> bool {
    fold(a) == fold(b)
}

fn refuse(message: String) -> Error {
    Error::of(Kind::SignIn, message)
}

fn listing<'a>(accounts: impl IntoIterator<Item = &'a Account>) -> String {
    let lines: String = accounts.into_iter().take(20).map(|account| format!("\n- {}", account.describe())).collect();
    if lines.is_empty() { " none".into() } else { lines }
}
