//! What nothing uses, as a reply: the counts first, and then fields, tables and items.

use serde_json::{Map, Value, json};

use super::Lineage;
use crate::analysis::ScheduleState;
use crate::analysis::graph::{Graph, NodeId, Start};
use crate::analysis::kinds::Step;
use crate::reply::Reply;
use crate::row;
use crate::runs::schedules;
use crate::services::Services;
use crate::source::Loaded;
use crate::table::Table;

impl Lineage {
    pub(super) async fn unused(
        &self,
        services: &Services,
        graph: &Graph,
        home: &Loaded,
        within: Option<&Start>,
        reply: Reply,
    ) -> Reply {
        let nodes = &graph.nodes;
        let is_within =
            |node: NodeId| within.is_none_or(|start| nodes.ancestry(node).any(|it| it == nodes.same(start.nodes[0])));
        let name = |node: NodeId| nodes[node].name.shown();
        let mut unused = graph.unused();
        for list in [&mut unused.fields, &mut unused.tables, &mut unused.items] {
            list.retain(|&node| is_within(node) && self.listing.keeps(&nodes.label(node)));
            list.sort_by_cached_key(|&node| (nodes.owner_id(node), nodes.dotted(node).to_lowercase()));
        }
        unused.unreported.retain(|&model| within.is_none_or(|start| nodes.owner_id(start.nodes[0]) == model));

        let mut counts = Map::new();
        for fields in unused.fields.chunk_by(|&one, &other| nodes.owner_id(one) == nodes.owner_id(other)) {
            let measures = fields.iter().filter(|&&field| nodes.step(field) == Some(Step::Measure)).count();
            counts.insert(
                name(nodes.owner_id(fields[0])).into(),
                json!({"measures": measures, "columns": fields.len() - measures}),
            );
        }
        let items = self.unscheduled(services, graph, home, &unused.items).await;
        let mut reply = reply
            .with("unused_fields", Value::Object(counts))
            .with("unread_tables", unused.tables.len())
            .with("unrun_items", items.rows.len());
        if !unused.unreported.is_empty() {
            reply = reply
                .with("no_report_found", unused.unreported.iter().map(|&model| name(model)).collect::<Vec<_>>())
                .note("No report was found on the models in `no_report_found`, so any of their fields may be in use elsewhere.");
        }
        if let (Some(&run), None) = (unused.unknown_runs.first(), within) {
            reply = reply.note(format!(
                "Something runs {}, which was not found, so no item that it could be is called unrun.",
                nodes.label(run)
            ));
        }
        let kind = |node: NodeId| nodes.step(node).map(|step| step.to_string());
        let fields = unused
            .fields
            .iter()
            .map(|&field| row![name(nodes.owner_id(field)), nodes.parent(field).map(name), kind(field), name(field)]);
        reply = reply
            .note("Use by Excel, paginated reports and ad hoc queries cannot be seen from here.")
            .table(Table::of(&["model", "table", "kind", "name"], fields));
        if !unused.tables.is_empty() {
            reply = reply.table(
                Table::of(&["table"], unused.tables.iter().map(|&table| row![nodes.label(table)]))
                    .titled("unread_tables"),
            );
        }
        if !items.rows.is_empty() {
            reply = reply.table(items.titled("unrun_items"));
        }
        reply.opens_briefly = self.listing.limit.is_none();
        self.listing.inventory::<Self>(services, reply)
    }

    /// Of the items that no other item runs, those that no schedule does either. One whose schedule is not known is marked.
    async fn unscheduled(&self, services: &Services, graph: &Graph, home: &Loaded, items: &[NodeId]) -> Table {
        let nodes = &graph.nodes;
        let definitions: Vec<_> = items
            .iter()
            .filter_map(|&node| {
                let is_it = |item: &&std::sync::Arc<crate::analysis::Definition>| {
                    nodes.is_in(node, &item.kind) && nodes[node].name.is(&item.unique_name())
                };
                home.estate.items.iter().find(is_it).cloned()
            })
            .collect();
        let workspace = home.estate.id;
        let answers: Vec<crate::error::Result<bool>> =
            crate::fabric::scan("schedules", definitions.clone(), |item| async move {
                Ok(schedules(&services.http, workspace, &item)
                    .await?
                    .iter()
                    .any(|it| it.state == ScheduleState::Running))
            })
            .await;
        let mut rows = Vec::new();
        for (item, answer) in definitions.iter().zip(answers) {
            match answer {
                Ok(true) => {}
                Ok(false) => rows.push(row![item.label(), None::<String>]),
                Err(error) => rows.push(row![item.label(), format!("its schedule is not known: {}", error.message)]),
            }
        }
        Table::of(&["item", "doubt"], rows).without_empty(&["doubt"])
    }
}
