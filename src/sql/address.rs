//! Where a database is, from a server name or a pasted connection string.

use crate::config::{Hosts, is_host_name};
use crate::connection_string::pairs;
use crate::error::{Error, Result};
use crate::fabric::hosted_sql::SqlItem;

const DEFAULT_PORT: u16 = 1433;

/// Only `Address::new` makes one, so its host has always passed the check.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address {
    host: String,
    port: u16,
    pub database: String,
    /// What the HTTPS route goes by. It also keeps a renamed item's sessions from serving the item that took its name.
    pub item: Option<SqlItem>,
}

impl Address {
    /// `server` is `host`, `tcp:host,port`, or an ADO.NET, ODBC or JDBC connection string. `database` may be
    /// empty if the string names one.
    pub fn new(hosts: &Hosts, server: &str, database: &str) -> Result<Self> {
        let pairs = pairs(server);
        let value =
            |keys: &[&str]| pairs.iter().find(|(key, _)| keys.contains(&&**key)).map(|(_, value)| value.as_str());
        let bare = server.split(';').next().unwrap_or_default().trim();
        let named = value(&["server", "data source", "address", "addr", "servername"]).unwrap_or(bare).to_lowercase();
        let named = named.trim_start_matches("jdbc:sqlserver://").trim_start_matches("tcp:");
        let (host, port) = named
            .split_once([',', ':'])
            .map_or((named, Some(DEFAULT_PORT)), |(host, port)| (host, port.trim().parse().ok()));
        let host = host.trim();
        // The text is not repeated: a connection string can hold a password.
        let Some(port) = port.filter(|_| is_host_name(host)) else {
            return Err(Error::new("The server is neither a host name nor a connection string that has one.")
                .hint("It looks like `abc-xyz.datawarehouse.fabric.microsoft.com`. fabric_sql_endpoint gives it."));
        };
        hosts.check_sql(host)?;
        let listed = || value(&["database", "initial catalog", "databasename"]);
        let database =
            Some(database).filter(|name| !name.trim().is_empty()).or_else(listed).filter(|name| !name.is_empty());
        let database =
            database.ok_or_else(|| Error::new("Fabric needs the database's name.").hint("Give `database`."))?;
        if database.encode_utf16().count() > 256 {
            return Err(Error::new("The database's name is longer than 256 characters."));
        }
        Ok(Self { host: host.to_owned(), port, database: database.to_owned(), item: None })
    }

    /// The same database, with no way to it but TDS.
    pub fn by_server_only(&self) -> Self {
        Self { item: None, ..self.clone() }
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Warehouses and analytics endpoints, whose collations are all UTF-8. An SQL database has another engine.
    pub fn is_warehouse_engine(&self) -> bool {
        self.host.split('.').skip(1).any(|label| label.ends_with("datawarehouse") || label == "datamart")
    }
}
