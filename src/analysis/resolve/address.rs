//! From how a definition names something to what it is, in any of the estates at hand.

use std::collections::HashMap;

use uuid::Uuid;

use super::items::{Resolver, workspace_of_host};
use crate::analysis::Definition;
use crate::analysis::flow::reference::{Mention, Reference, Root, path_step, table_step};
use crate::analysis::graph::{Owner, OwnerKind};
use crate::analysis::kinds::{Certainty, Step};
use crate::analysis::template::Template;
use crate::item_kind::ItemKind;
use crate::mask::mask;
use crate::matching::fold;

const FABRICS_HOSTS: &[&str] = &[".fabric.microsoft.com", ".pbidedicated."];
const FILE_FORMATS: &[&str] = &["delta", "parquet", "csv", "json"];

#[derive(Clone)]
pub struct Address<'a> {
    pub owner: Owner,
    pub definition: Option<&'a Definition>,
    pub steps: Vec<(Step, Template)>,
    pub certainty: Certainty,
    /// The name that stood beside its id, if that is not its name.
    pub stale_name: Option<Template>,
    /// The workspace in a SQL endpoint's host name, or in a OneLake URL.
    pub host_workspace: Option<Uuid>,
}

impl<'a> Address<'a> {
    fn new(owner: Owner, certainty: Certainty) -> Self {
        let certainty = if owner.name.is_dynamic() { Certainty::Dynamic } else { certainty };
        Self { owner, definition: None, steps: Vec::new(), certainty, stale_name: None, host_workspace: None }
    }

    fn outside(name: &Template) -> Self {
        // A URL's query is no part of what it names. A password before it can hold a `?` too.
        let name = name.map_text(|text| mask(text).into_owned());
        let name = name.split_once("?").filter(|(head, _)| !head.is_empty()).map_or(name, |(head, _)| head);
        let name = name
            .rsplit_once("/")
            .filter(|(head, last)| last.is_empty() && head.contains("://"))
            .map_or(name, |(head, _)| head);
        Self::new(Owner { workspace: None, kind: OwnerKind::Outside, name, id: None }, Certainty::Literal)
    }

    fn with(mut self, steps: impl IntoIterator<Item = (Step, Template)>) -> Self {
        for (step, name) in steps {
            if name.is_dynamic() {
                self.certainty = Certainty::Dynamic;
            }
            self.steps.push((step, name));
        }
        self
    }

    fn at_best(mut self, certainty: Certainty) -> Self {
        self.certainty = self.certainty.max(certainty);
        self
    }
}

/// One item's view of the estates.
#[derive(Clone, Copy)]
pub struct Viewpoint<'r, 'a> {
    /// The first is home. What is in another carries that workspace's name.
    pub resolvers: &'r [Resolver<'a>],
    pub workspace_names: &'r HashMap<String, String>,
    pub estate: usize,
    pub item: &'a Definition,
}

/// An empty text and the zero GUID say nothing.
fn given(text: Option<&Template>) -> Option<Template> {
    text.map(Template::trim).filter(|text| !text.is_empty() && text.shown().parse() != Ok(Uuid::nil()))
}

fn decoded(text: &Template) -> Template {
    text.map_text(|known| percent_encoding::percent_decode_str(known).decode_utf8_lossy().into_owned())
}

impl<'a> Viewpoint<'_, 'a> {
    fn resolver(&self) -> &Resolver<'a> {
        &self.resolvers[self.estate]
    }

    fn place(&self, estate: usize) -> Option<String> {
        if estate == 0 { None } else { Some(self.resolvers[estate].estate.name.clone()) }
    }

    pub fn of_item(&self, estate: usize, item: &'a Definition) -> Address<'a> {
        let kind = OwnerKind::Item(item.kind.clone());
        let owner = Owner { workspace: self.place(estate), kind, name: item.unique_name().into(), id: item.id };
        Address { definition: Some(item), ..Address::new(owner, Certainty::Literal) }
    }

    pub fn address(&self, reference: &Reference) -> Address<'a> {
        self.root(&reference.root).with(reference.steps.iter().cloned()).at_best(reference.certainty)
    }

    pub fn root(&self, root: &Root) -> Address<'a> {
        match root {
            Root::Own => self.of_item(self.estate, self.item),
            Root::Item(mention) => self.item(mention),
            Root::CopyEnd { own, other } => self.copy_end(own, other),
            Root::Folder(path) => self.model_in_folder(path),
            Root::Database { host, database } => self.database(host, database),
            Root::Sibling { name, home } => self.sibling(name, self.address(home)),
            Root::Outside(name) => Address::outside(name),
            Root::Connection(id) => match id.shown().parse().ok().and_then(|id| self.resolver().connection(id)) {
                Some(name) => Address::outside(&format!("connection {name}").into()),
                None => Address::outside(&Template::from("connection ").then(id)),
            },
            Root::Bare(name) => Address::new(
                Owner { workspace: None, kind: OwnerKind::Bare, name: name.into(), id: None },
                Certainty::Literal,
            ),
            Root::Location { location, home } => self.location(location, home),
            Root::SparkTable { name, home } => self.spark_table(name, home),
            Root::SqlObject { name, step, home } => self.sql_object(name, *step, self.address(home)),
            Root::Field { model, table, step, name } => {
                self.address(model).with([(Step::Table, table.into()), (*step, name.into())])
            }
        }
    }

    /// A live workspace knows its own ids, so there a namesake is no match for an id that it lacks.
    fn item(&self, mention: &Mention) -> Address<'a> {
        let resolver = self.resolver();
        let id_text = given(mention.id.as_ref());
        let id = id_text.as_ref().and_then(|id| id.shown().parse().ok());
        let name = given(mention.name.as_ref()).or_else(|| given(Some(&resolver.stated_name(id?)?.into())));
        let estates = [self.estate].into_iter().chain(0..self.resolvers.len());
        if let Some((estate, (item, certainty))) =
            estates.filter_map(|at| Some((at, self.resolvers[at].find_id(id?)?))).next()
        {
            let stale_name = name.filter(|name| !name.is(&item.name));
            return Address { stale_name, ..self.of_item(estate, item).at_best(certainty) };
        }

        let is_live = resolver.estate.id.is_some();
        let stated_workspace = given(mention.workspace.as_ref());
        let workspace = if is_live { stated_workspace.as_ref().and_then(Template::literal) } else { None };
        let is_it = |other: &Resolver, workspace: &str| {
            workspace.parse().ok() == other.estate.id || fold(workspace) == fold(&other.estate.name)
        };
        let estate = match workspace {
            Some(workspace) => self.resolvers.iter().position(|other| is_it(other, workspace)),
            None => Some(self.estate),
        };
        let is_dynamic = id_text.iter().chain(&name).any(Template::is_dynamic);
        if let (Some(estate), Some(name)) = (estate, &name)
            && !is_dynamic
            && (id.is_none() || !is_live)
            && let Some(item) = self.resolvers[estate].named(name.shown(), &mention.kind, &self.item.folder)
        {
            let is_by_name_alone = id.is_some() || (stated_workspace.is_some() && workspace.is_none());
            return self.of_item(estate, item).at_best(if is_by_name_alone {
                Certainty::NameMatch
            } else {
                Certainty::Literal
            });
        }

        let workspace = match (estate, workspace) {
            (None, Some(stated)) => Some(self.workspace_names.get(stated).map_or(stated, String::as_str).to_owned()),
            _ => self.place(estate.unwrap_or(self.estate)),
        };
        let by_id = || Template::from("?").then(&id_text.clone().unwrap_or_default());
        let name = id_text.clone().filter(Template::is_dynamic).or(name).unwrap_or_else(by_id);
        Address::new(Owner { workspace, kind: OwnerKind::Item(mention.kind.clone()), name, id }, Certainty::Unresolved)
    }

    /// An export gives its own item's logical id at both ends, so if one end kept that item's real id, it is the item's
    /// twin in another workspace.
    fn copy_end(&self, own: &Mention, other: &Mention) -> Address<'a> {
        let mut end = self.item(own);
        let other = self.item(other);
        if end.owner == other.owner && end.certainty == Certainty::IdMapping && other.certainty == Certainty::Literal {
            end.owner.workspace = given(own.workspace.as_ref()).map(|id| id.to_string());
        }
        end
    }

    fn model_in_folder(&self, path: &str) -> Address<'a> {
        let mut folder: Vec<_> = self.item.folder.split('/').collect();
        for step in path.split(['/', '\\']) {
            match step {
                ".." => folder.truncate(folder.len().saturating_sub(1)),
                _ => folder.push(step),
            }
        }
        let name = folder.last().map(|own| own.rsplit_once('.').map_or(*own, |(name, _)| name).into());
        let folder = folder.join("/");
        match self.resolver().estate.items.iter().find(|item| item.folder.eq_ignore_ascii_case(&folder)) {
            Some(model) => self.of_item(self.estate, model),
            None => self.item(&Mention { name, ..Mention::of(ItemKind::SemanticModel) }),
        }
    }

    /// `database` is a name or an id.
    fn database(&self, host: &Template, database: &Template) -> Address<'a> {
        if host.literal().is_some_and(|host| !FABRICS_HOSTS.iter().any(|domain| host.to_lowercase().contains(domain))) {
            return Address::outside(&Template::join([host, database], "/"));
        }
        let host_workspace = workspace_of_host(host.shown());
        let workspace = Some(host_workspace.map_or(host.clone(), |id| id.to_string().into()));
        let mut mention = Mention { name: Some(database.clone()), workspace, ..Mention::of(ItemKind::SqlEndpoint) };
        // A SQL database's name ends in its id.
        if let Some((name, id)) = database.literal().and_then(|it| it.split_at_checked(it.len().checked_sub(36)?))
            && id.parse::<Uuid>().is_ok()
        {
            mention.id = Some(id.into());
            mention.name = Some(name.trim_end_matches('-').into());
        }
        Address { host_workspace, ..self.item(&mention) }
    }

    fn sibling(&self, name: &Template, home: Address<'a>) -> Address<'a> {
        if name.is(home.owner.name.shown()) || home.owner.kind == OwnerKind::Outside {
            return home;
        }
        let workspace = home.owner.workspace.as_ref().map(Template::from);
        self.item(&Mention { name: Some(name.clone()), workspace, ..Mention::of(ItemKind::SqlEndpoint) })
    }

    fn sql_object(&self, name: &[Template], step: Step, home: Address<'a>) -> Address<'a> {
        let no_schema = Template::default();
        let (database, schema, name) = match name {
            [] => return home,
            [name] => (home, &no_schema, name),
            [schema, name] => (home, schema, name),
            [.., database, schema, name] => (self.sibling(database, home), schema, name),
        };
        let full_name = match (schema.is_empty(), name.is_dynamic()) {
            (true, true) => name.clone(),
            (true, false) => Template::from("dbo.").then(name),
            (false, _) => Template::join([schema, name], "."),
        };
        database.with([(step, full_name)])
    }

    fn lakehouse(&self, name: &Template, workspace: Option<&Template>) -> Address<'a> {
        self.item(&Mention {
            name: Some(name.clone()),
            workspace: workspace.cloned(),
            ..Mention::of(ItemKind::Lakehouse)
        })
    }

    fn location(&self, location: &Template, home: &Reference) -> Address<'a> {
        let Some((scheme, rest)) = location.split_once("://") else {
            let path = location
                .without_prefix("file:")
                .without_prefix("/lakehouse/default")
                .without_prefix("./")
                .without_prefix("/");
            if path.starts_with("Tables") || path.starts_with("Files") {
                return self.address(home).with(path_step(&path));
            }
            for root in ["Tables/", "Files/"] {
                if let Some((lakehouse, rest)) =
                    path.split_once(&format!("/{root}")).filter(|(head, _)| head.is_dynamic())
                {
                    return self.lakehouse(&lakehouse, None).with(path_step(&Template::from(root).then(&rest)));
                }
            }
            return Address::outside(location);
        };
        let halves = |text: Template| text.split_once("/").unwrap_or((text, Template::default()));
        let (authority, path) = halves(rest);
        let (workspace, host, path) = match authority.split_once("@") {
            Some((workspace, host)) => (workspace, host, path),
            None => {
                let (workspace, path) = halves(path);
                (workspace, authority, path)
            }
        };
        let may_be_onelake = host.is_dynamic() && scheme.starts_with("abfs") && path.contains("/Tables/");
        if !host.contains("onelake.") && !may_be_onelake {
            return Address::outside(location);
        }
        let (item, path) = halves(path);
        let item = decoded(&item);
        let mut mention = match item.rsplit_once(".") {
            Some((name, kind)) if kind.shown().to_lowercase().ends_with("warehouse") => {
                Mention::by_name_or_id(ItemKind::Warehouse, &name)
            }
            Some((name, _)) => Mention::by_name_or_id(ItemKind::Lakehouse, &name),
            None => Mention { id: Some(item), ..Mention::of(ItemKind::Lakehouse) },
        };
        mention.workspace = Some(decoded(&workspace));
        let host_workspace = mention.workspace.as_ref().and_then(|id| id.shown().parse().ok());
        Address { host_workspace, ..self.item(&mention) }.with(path_step(&path))
    }

    /// `[[workspace.]lakehouse.][schema.]table`. The first of two parts is a lakehouse if one has that name, unless both
    /// it and the default lakehouse have schemas.
    fn spark_table(&self, name: &[Template], home_reference: &Reference) -> Address<'a> {
        let home = self.address(home_reference);
        let exists = |name: &Template, kind| self.resolver().named(name.shown(), &kind, "").is_some();
        let is_lakehouse = |name: &Template| {
            // An export need not hold the lakehouse. Then only its name can show that it is one.
            let lower = name.shown().to_lowercase();
            let sounds_like_one = lower.split(['_', '-']).any(|word| word == "lh" || word.contains("lakehouse"));
            exists(name, ItemKind::Lakehouse)
                || name.is(home.owner.name.shown())
                || (home.definition.is_none() && sounds_like_one)
        };
        let has_schemas = |lakehouse: &Address| {
            let metadata = lakehouse.definition.and_then(|it| it.part("lakehouse.metadata.json")?.text());
            metadata.is_some_and(|text| text.contains("defaultSchema"))
        };
        let lakehouse =
            |name: &Template| if name.is(home.owner.name.shown()) { home.clone() } else { self.lakehouse(name, None) };
        let (lakehouse, schema, table) = match name {
            [] => return home,
            [format, path]
                if FILE_FORMATS.iter().any(|it| format.is(it)) && (path.contains("/") || path.is_dynamic()) =>
            {
                return self.location(path, home_reference);
            }
            [item, _, _] if !is_lakehouse(item) && exists(item, ItemKind::SqlEndpoint) => {
                return self.sql_object(name, Step::Table, home);
            }
            [table] => (home, None, table),
            [first, table] if is_lakehouse(first) && !(has_schemas(&home) && has_schemas(&lakehouse(first))) => {
                (lakehouse(first), None, table)
            }
            [schema, table] => (home, Some(schema), table),
            [item, schema, table] => (lakehouse(item), Some(schema), table),
            [.., workspace, item, schema, table] => (self.lakehouse(item, Some(workspace)), Some(schema), table),
        };
        lakehouse.with([table_step(schema, table)])
    }
}
