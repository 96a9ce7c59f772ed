//! Fabric's own libraries, plain files and the web.

use super::Interpreter;
use super::calls::Call;
use super::object::Object;
use crate::analysis::flow::frame::FrameId;
use crate::analysis::flow::reference::{Mention, Reference};
use crate::analysis::flow::script::Mode;
use crate::analysis::flow::sql::{Dialect, Session};
use crate::analysis::flow::variables::Libraries;
use crate::analysis::flow::{self, Arguments};
use crate::analysis::kinds::{Certainty, Relation, Step};
use crate::analysis::template::Template;
use crate::item_kind::ItemKind;

const BUILT_IN_PYTHON: &str = "its rows are built in Python";

impl<'t> Interpreter<'t> {
    pub(super) fn library_call(&mut self, call: &Call<'t>) -> Option<Object> {
        let imported = self.imports.get(if call.owner.is_empty() { call.method } else { call.owner }).cloned();
        let (owner, method) = match &imported {
            Some(path) if call.owner.is_empty() => path.rsplit_once('.')?,
            Some(path) => (path.as_str(), call.method),
            None => (call.owner, call.method),
        };
        let module = owner.rsplit('.').next().unwrap_or_default();
        match (&call.receiver, module, method) {
            (Object::Library(library), _, "getVariable") => Some(self.variable(library, call.value(0).literal()?)),
            (_, "variableLibrary", "getLibrary") => Some(Object::Library(call.value(0).literal()?.into())),
            (_, "variableLibrary", "get") => {
                let (library, name) = Libraries::split_path(call.value(0).literal()?)?;
                Some(self.variable(library, name))
            }
            (_, "lakehouse", "get" | "getWithProperties") => Some(self.lakehouse_properties(call)),
            (_, "notebook", "run" | "runMultiple") => Some(self.run_notebooks(call)),
            (_, "fs", _) if owner.ends_with("utils.fs") => self.file_tool(call),
            (_, "fabric", _) => self.semantic_link(call),
            (_, "duckdb", "sql" | "execute" | "query") => Some(self.duckdb(call)),
            (_, _, "connect_to_artifact") => {
                let name = self.texts(call.arguments.first()?).swap_remove(0);
                Some(Object::Connection(Mention::by_name_or_id(ItemKind::SqlEndpoint, &name).into()))
            }
            (Object::Connection(_), _, "cursor") => Some(call.receiver.clone()),
            (Object::Connection(database), _, "query" | "execute") => self.query(database, call),
            (_, "glob", "glob") => Some(Object::list(vec![call.value(0).clone()])),
            (_, "", "open") => self.open(call),
            _ if call.objects().any(|object| matches!(object, Object::File(_))) => Some(self.write_to_files(call)),
            _ if call.is("get post request urlopen urlretrieve") => self.fetch(call),
            _ => None,
        }
    }

    pub(super) fn variable(&mut self, library: &str, name: &str) -> Object {
        let Some(libraries) = self.libraries else { return Object::Unknown };
        let mut members = Vec::new();
        for key in ["itemId", "workspaceId"] {
            members.extend(libraries.value(library, &format!("{name}.{key}")).map(|id| (key.into(), Object::text(id))));
        }
        let value = match libraries.value(library, name) {
            Some(value) => Object::text(value),
            None if members.is_empty() => return Object::Unknown,
            None => Object::map(members),
        };
        self.script.detail = Some(libraries.provenance(library).into());
        value
    }

    /// An item's name serves in a path as well as its id does.
    fn lakehouse_properties(&mut self, call: &Call<'t>) -> Object {
        let Some(name) = call.get("name", 0).map(|name| self.texts(name).swap_remove(0)) else {
            return Object::Unknown;
        };
        let workspace = call.get("workspaceId", 1).map(|id| self.texts(id).swap_remove(0)).unwrap_or_default();
        let item = name.clone().then(&".Lakehouse".into());
        let mut path = Template::from("abfss://").then(&workspace);
        path.push_str("@onelake.dfs.fabric.microsoft.com/");
        let properties = Object::map(vec![("abfsPath".into(), Object::text(path.then(&item)))]);
        Object::map(vec![
            ("id".into(), Object::text(item)),
            ("displayName".into(), Object::text(name)),
            ("properties".into(), properties),
        ])
    }

    fn run_notebooks(&mut self, call: &Call<'t>) -> Object {
        let Some(first) = call.arguments.first() else { return Object::Unknown };
        let activities = match &first.value {
            Object::Map(graph) => graph.get("activities").unwrap_or(&Object::Unknown),
            other => other,
        };
        for activity in activities.each() {
            let (name, given) = match activity {
                Object::Map(map) => (map.get("path").or(map.get("name")).unwrap_or(&Object::Unknown), map.get("args")),
                name => (name, call.get("arguments", 2).map(|given| &given.value)),
            };
            let mut arguments = Arguments::new();
            if let Some(Object::Map(given)) = given {
                for (key, value) in &given.members {
                    arguments.insert(key.to_string(), value.texts(key.shown()).swap_remove(0));
                }
            }
            let one = super::calls::Argument { value: name.clone(), ..first.clone() };
            for notebook in self.named_by(Some(&one), call) {
                let callee = notebook.reference(|name| Mention::by_name_or_id(ItemKind::Notebook, name).into());
                self.script.link(Relation::Runs, callee.clone(), notebook.line);
                self.calls.push(flow::Call { callee, arguments: arguments.clone() });
            }
        }
        Object::Unknown
    }

    fn loose(&mut self, read: FrameId) -> Object {
        const MOST_LOOSE: usize = 200;
        if self.loose_reads.len() < MOST_LOOSE {
            self.loose_reads.push(read);
        }
        Object::data(vec![read], BUILT_IN_PYTHON)
    }

    /// What the call's arguments are drawn from, or may be.
    fn content(&mut self, call: &Call<'t>) -> FrameId {
        let mut inputs = Vec::new();
        for object in call.objects() {
            object.gather_frames(&mut inputs);
        }
        if inputs.is_empty() {
            inputs.clone_from(&self.loose_reads);
        }
        self.script.opaque(inputs, "Python writes the file", call.line)
    }

    fn file_tool(&mut self, call: &Call<'t>) -> Option<Object> {
        let first = call.arguments.first();
        match call.method {
            "cp" | "mv" | "fastcp" => {
                let read = self.read_paths(call.get("src", 0), call);
                self.write_paths(call.get("dest", 1), read, Mode::Replace, call);
            }
            "put" | "append" => {
                let content = self.content(call);
                self.write_paths(first, content, Mode::Replace, call);
            }
            "rm" => {
                let nothing = self.script.nothing();
                self.write_paths(first, nothing, Mode::Rows, call);
            }
            // One entry stands for all of them.
            "ls" => {
                let name = Template::hole("file");
                let folders = self.texts(first?);
                let paths = folders.iter().map(|it| {
                    Template::join(
                        [
                            &it.rsplit_once("/")
                                .filter(|(_, last)| last.is_empty())
                                .map_or(it.clone(), |(head, _)| head),
                            &name,
                        ],
                        "/",
                    )
                });
                let entry =
                    vec![("path".into(), Object::Text(paths.collect())), ("name".into(), Object::text(name.clone()))];
                return Some(Object::list(vec![Object::map(entry)]));
            }
            "head" => {
                let read = self.read_paths(first, call);
                return Some(self.loose(read));
            }
            _ => return None,
        }
        Some(Object::Unknown)
    }

    /// A file on the driver's own disk is gone with the session, and so is no link.
    fn open(&mut self, call: &Call<'t>) -> Option<Object> {
        let mut paths = self.named_by(call.get("file", 0), call);
        paths.retain(|path| path.name.contains("Files/") || path.name.starts_with("/lakehouse/"));
        let files: Vec<_> =
            paths.iter().map(|path| path.reference(|name| self.lakehouse.location(name.clone()))).collect();
        let line = paths.first()?.line;
        if call.value_of("mode", 1).literal().is_some_and(|mode| mode.contains(['w', 'a', 'x'])) {
            for file in &files {
                self.script.touch(file.clone(), line);
            }
            return Some(Object::File(files.into()));
        }
        let reads = files.into_iter().map(|file| self.script.read(file, line)).collect();
        let read = self.script.either(reads);
        Some(self.loose(read))
    }

    /// As in `out.write(text)` or `json.dump(rows, out)`.
    fn write_to_files(&mut self, call: &Call<'t>) -> Object {
        let content = self.content(call);
        for object in call.objects() {
            if let Object::File(files) = object {
                for file in files.iter() {
                    self.script.write(file.clone(), content, Mode::Replace, call.line);
                }
                return object.clone();
            }
        }
        Object::Unknown
    }

    pub(super) fn fetch(&mut self, call: &Call<'t>) -> Option<Object> {
        const TAKE_A_URL_AS_A_NAME: &str =
            "getToken get_token getSecret get_secret startswith endswith replace removeprefix split urlparse urljoin";
        let argument = call.get("url", usize::from(call.method == "request"));
        let is_a_client = ["requests", "httpx"].contains(&call.owner) || call.is("urlopen urlretrieve");
        let mut addresses = self.named_by(argument, call);
        // Fetching a token reads no data.
        let is_a_sign_in = |url: &Template| url.contains("oauth") || url.contains("login.microsoftonline");
        let is_a_url = |url: &Template| {
            ["http://", "https://"].iter().any(|scheme| url.starts_with(scheme) && url.shown().len() > scheme.len())
        };
        addresses.retain(|url| (is_a_client || is_a_url(&url.name)) && !is_a_sign_in(&url.name));
        if addresses.is_empty() || call.is(TAKE_A_URL_AS_A_NAME) {
            return None;
        }
        let reads = addresses
            .iter()
            .map(|url| self.script.read(url.reference(|name| Reference::outside(name.clone())), url.line))
            .collect();
        let read = self.script.either(reads);
        if call.method == "urlretrieve" {
            self.write_paths(call.get("filename", 1), read, Mode::Replace, call);
        }
        Some(self.loose(read))
    }

    fn query(&mut self, database: &Reference, call: &Call<'t>) -> Option<Object> {
        let argument = call.arguments.first()?;
        let mut results = Vec::new();
        for sql in self.named_by(Some(argument), call) {
            let lines = self.lines_of(&sql, argument);
            results.extend(Session::new(Dialect::TSql, database.clone()).run(self.script, &sql.name, lines));
        }
        Some(if results.is_empty() { Object::Unknown } else { Object::Pandas(self.script.either(results)) })
    }

    /// Its tables are files, named in quotes.
    fn duckdb(&mut self, call: &Call<'t>) -> Object {
        let mut reads = Vec::new();
        for sql in self.named_by(call.arguments.first(), call) {
            for quoted in sql.name.split("'").into_iter().skip(1).step_by(2) {
                if quoted.contains("Tables/") || quoted.contains("Files/") {
                    reads.push(
                        self.script.read(self.lakehouse.location(quoted).at_best(Certainty::Constants), sql.line),
                    );
                }
            }
        }
        let unknown = self.script.not_understood(reads, "duckdb", call.line);
        Object::data(vec![unknown], "`duckdb` is not followed")
    }

    fn semantic_link(&mut self, call: &Call<'t>) -> Option<Object> {
        if !call.is("read_table evaluate_dax evaluate_measure") {
            return None;
        }
        let mut reads = Vec::new();
        for named in self.named_by(call.get("dataset", 0), call) {
            let model = named.reference(|name| Mention::by_name_or_id(ItemKind::SemanticModel, name).into());
            let second = call.named("table").or(call.named("dax_string")).or(call.get("measure", 1));
            let given: Vec<_> = self.named_by(second, call).into_iter().map(|it| it.name).collect();
            let dax = match call.method {
                "read_table" => format!("EVALUATE '{}'", given.first()?.shown().replace('\'', "''")),
                "evaluate_dax" => Template::join(&given, "\n").to_string(),
                _ => {
                    let columns = self.named_by(call.get("groupby_columns", 2), call);
                    let fields = given
                        .iter()
                        .map(|measure| format!("[{measure}]"))
                        .chain(columns.iter().map(|it| it.name.to_string()));
                    fields.collect::<Vec<_>>().join(", ")
                }
            };
            self.script.send_dax(model.clone(), &dax, named.line);
            let target = if call.method == "read_table" { model.step(Step::Table, given[0].clone()) } else { model };
            reads.push(self.script.read(target, named.line));
        }
        Some(Object::Pandas(self.script.either(reads)))
    }
}
