//! Takes on a client entry's identity and settings, for `--entry`.

use clap::ArgMatches;

use crate::config::Settings;
use crate::error::{Error, Result};
use crate::setup::borrow;

const IDENTITY: [&str; 5] = ["az_subscription", "tenant_id", "user", "instance", "config"];

/// The entry's variables replace the shell's, because az and the HTTP client read theirs from the environment.
///
/// # Safety
/// No other thread may be using the environment.
pub unsafe fn adopt(matches: &ArgMatches) -> Result<()> {
    let Ok(Some(name)) = matches.try_get_one::<String>("entry") else { return Ok(()) };
    if let Some(flag) = IDENTITY.iter().find(|flag| matches.contains_id(flag)) {
        return Err(Error::new(format!("--entry says who to be, so --{} cannot go with it.", flag.replace('_', "-"))));
    }
    let mut env = borrow::find(name)?.env;
    env.entry("FABRIC_MCP_INSTANCE".into()).or_insert_with(|| name.clone());
    for (variable, _) in std::env::vars_os() {
        let variable = variable.to_string_lossy();
        if variable.starts_with("FABRIC_MCP_") || variable.starts_with("FABRICIQ_") || variable == "AZURE_CONFIG_DIR" {
            // SAFETY: as the caller promises.
            unsafe { std::env::remove_var(&*variable) };
        }
    }
    for (variable, value) in env {
        if variable.is_empty() || variable.contains(['=', '\0']) || value.contains('\0') {
            return Err(Error::new(format!("The entry `{name}` has a variable that cannot be set: `{variable}`")));
        }
        // SAFETY: as the caller promises.
        unsafe { std::env::set_var(variable, value) };
    }
    Ok(())
}

/// A customer's label over whoever ran `az login` last would pass one tenant's data off as another's.
pub fn refuse_a_borrowed_label(settings: &Settings) -> Result<()> {
    let pin = &settings.pin;
    if pin.subscription.is_some()
        || pin.tenant.is_some()
        || pin.user.is_some()
        || !settings.sources.is_a_flag("instance")
    {
        return Ok(());
    }
    match borrow::labelled(&settings.instance) {
        Some(name) => Err(Error::new("--instance only sets a label, and nothing here is pinned.")
            .hint(format!("To act as that entry, give: --entry {name}"))),
        None => Ok(()),
    }
}
