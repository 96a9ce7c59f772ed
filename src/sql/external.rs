//! Keeps queries away from warehouse functions of type `XF`, which run Python that can write. A query can reach
//! one directly, or through views and functions, also in another database.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::guard::{self, Mention, ReadOnlySql};
use super::purpose::Purpose;
use super::{Address, quote};
use crate::error::{Error, Kind, Result};
use crate::matching::fold;
use crate::sync::lock;
use crate::table::{Cell, Table};

const KNOWN_FOR: Duration = Duration::from_secs(180);
const NO_SUCH_DATABASE: &[&str] = &["208", "911", "40515"];
const CODE_TYPES: &str = "'XF', 'V', 'FN', 'IF', 'TF'";

/// `None` is the connection's own.
type Database = Option<String>;

struct Known {
    since: Instant,
    has_external: bool,
    /// Its views and functions, folded, until they prove to lead to no database that has an external function.
    unchecked: HashSet<String>,
}

/// What has been learnt of each database, so that the usual query costs no look-up.
#[derive(Default)]
pub struct Learnt(Mutex<HashMap<(Address, Database), Known>>);

/// Runs a query of our own.
#[async_trait::async_trait]
pub trait ReadsCatalog: Sync {
    async fn read_catalog(&self, purpose: Purpose, address: &Address, statement: &str) -> Result<Table>;
}

/// One query's way through the catalog.
pub struct Walk<'a> {
    pub sql: &'a dyn ReadsCatalog,
    pub learnt: &'a Learnt,
    pub address: &'a Address,
    pub purpose: Purpose,
}

struct Object {
    name: String,
    is_external: bool,
    /// `None` if its SQL cannot be read.
    mentions: Option<BTreeSet<Mention>>,
}

impl Walk<'_> {
    pub async fn refuse_external_functions(&self, query: &ReadOnlySql) -> Result<()> {
        let mut seen = query.mentions().clone();
        let mut pending = by_database(seen.iter().cloned());
        let mut followed = Vec::<(Database, String)>::new();
        let mut unreadable = None;
        let mut meets_such_a_database = false;
        while let Some((database, mentions)) = pending.pop_first() {
            let has_external = self.learn(&database).await?;
            meets_such_a_database |= has_external;
            // A function can be created at any moment, so the query's own calls never go by what was learnt.
            let is_wanted = |mention: &&Mention| {
                let is_own_call = mention.is_called && query.mentions().contains(mention);
                has_external || is_own_call || self.is_unchecked(&database, &mention.name)
            };
            for object in self.look_up(&database, mentions.iter().filter(is_wanted)).await? {
                if object.is_external {
                    if !is_only_a_name(&object.name, &mentions) {
                        return Err(bound_to_code(&object.name, followed.first().map(|(_, name)| &**name)));
                    }
                    continue;
                }
                if object.mentions.is_none() {
                    unreadable = Some(object.name.clone());
                }
                for mut mention in object.mentions.unwrap_or_default() {
                    mention.database = mention.database.or(database.clone());
                    if seen.insert(mention.clone()) {
                        pending.entry(mention.database.clone()).or_default().push(mention);
                    }
                }
                followed.push((database.clone(), object.name));
            }
        }
        if !meets_such_a_database {
            self.mark_checked(followed);
        } else if let Some(name) = unreadable {
            let message = format!(
                "Refused, and not run: the SQL of `{name}` cannot be read, and it may call a function that is bound \
                 to code outside the database, which could write."
            );
            return Err(Error::new(message).hint("Query its tables, or ask for the VIEW DEFINITION permission."));
        }
        Ok(())
    }

    /// Says whether the database has an external function.
    async fn learn(&self, database: &Database) -> Result<bool> {
        let key = (self.address.clone(), database.clone());
        {
            let mut all = lock(&self.learnt.0);
            all.retain(|_, known| known.since.elapsed() < KNOWN_FOR);
            if let Some(known) = all.get(&key) {
                return Ok(known.has_external);
            }
        }
        let since = Instant::now();
        let list = format!("SELECT name, type FROM {}sys.objects WHERE type IN ({CODE_TYPES})", prefix(database));
        let rows = self.rows(database, &list).await?;
        let has_external = rows.iter().any(|row| row[1].text().trim() == "XF");
        let unchecked = rows.iter().map(|row| fold(&row[0].text())).collect();
        lock(&self.learnt.0).insert(key, Known { since, has_external, unchecked });
        Ok(has_external)
    }

    fn is_unchecked(&self, database: &Database, name: &str) -> bool {
        let all = lock(&self.learnt.0);
        all.get(&(self.address.clone(), database.clone())).is_none_or(|known| known.unchecked.contains(&fold(name)))
    }

    fn mark_checked(&self, objects: Vec<(Database, String)>) {
        let mut all = lock(&self.learnt.0);
        for (database, name) in objects {
            if let Some(known) = all.get_mut(&(self.address.clone(), database)) {
                known.unchecked.remove(&fold(&name));
            }
        }
    }

    /// On the server, whose collation decides which names are equal.
    async fn look_up(&self, database: &Database, mentions: impl Iterator<Item = &Mention>) -> Result<Vec<Object>> {
        let names: BTreeSet<_> = mentions.map(|mention| quote::text(&mention.name)).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let prefix = prefix(database);
        let look_up = format!(
            "SELECT o.name, o.type, m.[definition] FROM {prefix}sys.objects AS o \
             LEFT JOIN {prefix}sys.sql_modules AS m ON m.object_id = o.object_id \
             WHERE o.type IN ({CODE_TYPES}) AND o.name IN ({})",
            Vec::from_iter(names).join(", ")
        );
        let object = |row: &Vec<Cell>| Object {
            name: row[0].text().into_owned(),
            is_external: row[1].text().trim() == "XF",
            mentions: match &*row[2].text() {
                // Over HTTPS, NULL can come as text.
                "" | "NULL" => None,
                definition => guard::mentions_in(definition),
            },
        };
        Ok(self.rows(database, &look_up).await?.iter().map(object).collect())
    }

    async fn rows(&self, database: &Database, statement: &str) -> Result<Vec<Vec<Cell>>> {
        match self.sql.read_catalog(self.purpose, self.address, statement).await {
            Ok(table) => Ok(table.rows),
            // Then the name was `schema.table.column`, or the query fails in the same way when it runs.
            Err(error) if database.is_some() && is_out_of_reach(&error) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }
}

fn by_database(mentions: impl Iterator<Item = Mention>) -> BTreeMap<Database, Vec<Mention>> {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    for mention in mentions {
        grouped.entry(mention.database.clone()).or_default().push(mention);
    }
    grouped
}

fn prefix(database: &Database) -> String {
    database.as_ref().map(|name| quote::name(name) + ".").unwrap_or_default()
}

fn is_out_of_reach(error: &Error) -> bool {
    NO_SUCH_DATABASE.iter().any(|code| error.has_code(code)) || (error.kind == Kind::Forbidden && error.has_code("916"))
}

/// A column can share a function's name. Only the server knows which other spellings are equal to it, so any call
/// that is not plain ASCII counts.
fn is_only_a_name(function: &str, mentions: &[Mention]) -> bool {
    let could_be_it = |name: &str| fold(name) == fold(function) || !name.is_ascii() || !function.is_ascii();
    !mentions.iter().any(|mention| mention.is_called && could_be_it(&mention.name))
}

fn bound_to_code(function: &str, through: Option<&str>) -> Error {
    let way = through.map(|name| format!(" The query reaches it through a view or function, such as `{name}`."));
    Error::new(format!(
        "Refused, and not run: `{function}` is bound to code outside the database, which could write.{}",
        way.unwrap_or_default()
    ))
    .hint("Query the tables without that function.")
}
