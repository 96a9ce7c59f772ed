//! Flags, the environment and the settings file become one `Settings`, once.

mod agent;
mod formatting;
mod hosts;
mod keys;
mod paging;
mod sources;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

pub use agent::{AgentAddress, AgentSettings};
pub use hosts::{Audience, Hosts, KustoHost, Service, is_host_name, is_within};
pub use keys::{KEYS, Key};
pub use sources::{Sources, find_program, variable};
use tracing::level_filters::LevelFilter;
use url::Url;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::text::{grouped, quoted_list, shorten};
use paging::Paging;

/// The most rows that one call holds in memory.
pub const MOST_ROWS: usize = 1_000_000;
const DAY: usize = 86_400;

/// Who every token must belong to.
#[derive(Clone, Default)]
pub struct Pin {
    pub subscription: Option<String>,
    /// A GUID, or a domain that az's profile knows.
    pub tenant: Option<String>,
    pub user: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SignIn {
    /// The Azure CLI, then the browser.
    Auto,
    Cli,
    Browser,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SqlRoute {
    /// TDS, then HTTPS.
    Auto,
    Tds,
    Https,
}

#[derive(Clone)]
pub struct Settings {
    pub instance: String,
    pub pin: Pin,
    pub sign_in: SignIn,
    pub client_id: String,
    pub az_path: Option<PathBuf>,
    pub audit_log: Option<PathBuf>,
    pub max_rows: usize,
    pub sql_timeout: Duration,
    pub sql_route: SqlRoute,
    pub resolve_ttl: Duration,
    pub max_reply_bytes: usize,
    pub max_reply_time: Duration,
    pub paging: Paging,
    pub tools: Vec<String>,
    pub log: LevelFilter,
    pub sql_proxy: Option<(String, u16)>,
    pub hosts: Hosts,
    pub folders: Vec<PathBuf>,
    pub cache_life: CacheLife,
    pub formatting: formatting::Formatting,
    pub sources: Sources,
    pub agent: AgentSettings,
    export_dir: Option<PathBuf>,
    /// The only trusted roots. Windows and macOS would not read `SSL_CERT_FILE` by themselves.
    pub certificate_file: Option<PathBuf>,
}

impl Settings {
    pub fn export_folder(&self) -> Result<PathBuf> {
        let downloads = || dirs::download_dir().or_else(|| Some(std::env::home_dir()?.join("Downloads")));
        self.export_dir
            .clone()
            .or_else(downloads)
            .ok_or_else(|| Error::new("There is no Downloads folder.").hint("Set FABRIC_MCP_EXPORT_DIR."))
    }

    pub fn new(sources: &Sources) -> Result<Self> {
        let reader = Reader { sources };
        let hosts = Hosts::read(&reader)?;
        Ok(Self {
            instance: reader.parse("instance", "a label of at most 100 bytes", |label| {
                (label.len() <= 100).then(|| label.to_owned())
            })?,
            pin: Pin {
                subscription: reader.text("az_subscription"),
                tenant: reader.optional("tenant_id", "a tenant's GUID or domain", parse_tenant)?,
                user: reader.text("user"),
            },
            sign_in: reader
                .choice("sign_in", &[("auto", SignIn::Auto), ("cli", SignIn::Cli), ("browser", SignIn::Browser)])?,
            client_id: reader.parse("client_id", "a GUID", |id| Some(Uuid::parse_str(id).ok()?.to_string()))?,
            az_path: reader.text("az_path").map(PathBuf::from),
            audit_log: reader.text("audit_log").map(PathBuf::from),
            max_rows: reader.number("max_rows", 1..=MOST_ROWS)?,
            sql_timeout: reader.seconds("sql_timeout", 1..=DAY)?,
            sql_route: reader
                .choice("sql_route", &[("auto", SqlRoute::Auto), ("tds", SqlRoute::Tds), ("https", SqlRoute::Https)])?,
            resolve_ttl: reader.seconds("resolve_ttl", 0..=DAY)?,
            max_reply_bytes: reader.number("max_reply_bytes", 4000..=10_000_000)?,
            max_reply_time: reader.seconds("max_reply_seconds", 1..=DAY)?,
            paging: Paging::read(&reader)?,
            tools: split_list(sources.get("tools").0).map(str::to_lowercase).collect(),
            log: reader.parse("log", "off, error, warn, info, debug or trace", |level| level.parse().ok())?,
            sql_proxy: reader.optional("sql_proxy", "`host:port`", parse_proxy)?,
            agent: AgentSettings::read(&reader, &hosts)?,
            hosts,
            folders: reader.text("folders").map(|all| std::env::split_paths(&all).collect()).unwrap_or_default(),
            cache_life: CacheLife::read(&reader)?,
            formatting: formatting::Formatting::read(&reader)?,
            sources: sources.clone(),
            export_dir: reader.text("export_dir").map(PathBuf::from),
            certificate_file: variable("SSL_CERT_FILE").map(PathBuf::from),
        })
    }
}

fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|each| !each.is_empty())
}

fn parse_tenant(text: &str) -> Option<String> {
    let domain = || (is_host_name(text) && text.contains('.')).then(|| text.to_lowercase());
    Uuid::parse_str(text).ok().map(|id| id.to_string()).or_else(domain)
}

fn parse_proxy(text: &str) -> Option<(String, u16)> {
    let url = Url::parse(&format!("http://{}", text.trim_start_matches("http://"))).ok()?;
    let plain = url.username().is_empty() && url.path() == "/";
    plain.then_some((url.host_str()?.to_owned(), url.port_or_known_default()?))
}

/// Turns a setting's text into its value, or into an error that says where the text came from.
struct Reader<'a> {
    sources: &'a Sources,
}

impl Reader<'_> {
    fn parse<T>(&self, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let (text, source) = self.sources.get(name);
        parse(text).ok_or_else(|| {
            Error::new(format!("The setting `{name}` (from {source}) must be {expected}: `{}`", shorten(text, 200)))
        })
    }

    fn text(&self, name: &str) -> Option<String> {
        Some(self.sources.get(name).0.to_owned()).filter(|text| !text.is_empty())
    }

    fn optional<T>(&self, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.text(name).map(|_| self.parse(name, expected, parse)).transpose()
    }

    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let expected = format!("one of {}", quoted_list(choices.iter().map(|(word, _)| word)));
        self.parse(name, &expected, |text| {
            choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, value)| *value)
        })
    }

    fn switch(&self, name: &str) -> Result<bool> {
        self.choice(name, &[("true", true), ("false", false), ("1", true), ("0", false)])
    }

    fn number(&self, name: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let expected = format!("a whole number from {} to {}", grouped(*range.start()), grouped(*range.end()));
        self.parse(name, &expected, |text| text.parse().ok().filter(|number| range.contains(number)))
    }

    fn seconds(&self, name: &str, range: RangeInclusive<usize>) -> Result<Duration> {
        self.number(name, range).map(|seconds| Duration::from_secs(seconds as u64))
    }
}

/// How long definitions are kept after their scan.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CacheLife {
    Off,
    Fixed(Duration),
    /// The longer the scan took, the longer they live.
    ByScan,
}

impl CacheLife {
    fn read(reader: &Reader) -> Result<Self> {
        let key = "text_search_cache_ttl_seconds";
        let life = reader.seconds(key, 0..=DAY)?;
        if !reader.switch("text_search_cache_enabled")? || life.is_zero() {
            return Ok(Self::Off);
        }
        Ok(if *reader.sources.get(key).1 == sources::Source::Default { Self::ByScan } else { Self::Fixed(life) })
    }
}
