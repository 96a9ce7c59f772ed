//! The opt-in audit log: one line of JSON a call. An error's text can quote a row, so only its code is kept.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::time::Instant;

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::mask::mask;
use crate::services::Services;
use crate::tools::Arguments;

/// Writes its line when dropped, so that a cancelled call has one too.
pub struct AuditRecord<'a> {
    file: File,
    services: &'a Services,
    line: Value,
    began: Instant,
}

impl<'a> AuditRecord<'a> {
    /// A call that cannot be logged does not run.
    pub fn begin(services: &'a Services, tool: &str, arguments: &Arguments) -> Result<Option<Self>> {
        let Some(path) = &services.settings.audit_log else { return Ok(None) };
        let file = open(path)?;
        let masked = |(name, value): (&String, &Value)| {
            (name.clone(), value.as_str().map_or(value.clone(), |text| mask(text).into_owned().into()))
        };
        let line = json!({
            "time": chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true),
            "instance": services.settings.instance,
            "user": null,
            "tenant_id": null,
            "tool": tool,
            "arguments": arguments.iter().map(masked).collect::<Arguments>(),
            "outcome": "cancelled",
        });
        Ok(Some(Self { file, services, line, began: Instant::now() }))
    }

    /// A reply that cannot be logged is not given.
    pub fn end(mut self, error: Option<&Error>) -> Result<()> {
        self.line["outcome"] = if error.is_some() { "error" } else { "ok" }.into();
        if let Some(code) = error.and_then(|error| error.code.as_deref()) {
            self.line["code"] = code.into();
        }
        self.write()
            .map_err(|error| Error::new(format!("The audit log cannot be written, so the reply is withheld: {error}")))
    }

    fn write(&mut self) -> std::io::Result<()> {
        let mut line = self.line.take();
        if let Some(identity) = self.services.auth.identity() {
            line["user"] = identity.user.clone().into();
            line["tenant_id"] = identity.tenant.clone().into();
        }
        line["milliseconds"] = json!(self.began.elapsed().as_millis());
        // One write, so that the lines of several entries that share a file do not mix.
        self.file.write_all(format!("{line}\n").as_bytes())
    }
}

impl Drop for AuditRecord<'_> {
    fn drop(&mut self) {
        if !self.line.is_null()
            && let Err(error) = self.write()
        {
            tracing::error!("the audit log cannot be written: {error}");
        }
    }
}

pub fn open(path: &std::path::Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path).map_err(|error| {
        Error::new(format!("The audit log {} cannot be opened, so nothing ran: {error}", path.display()))
            .hint("Correct FABRIC_MCP_AUDIT_LOG.")
    })
}
