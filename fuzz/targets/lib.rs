//! What the targets that read definitions share.

use fabric_mcp::analysis::diff::{Side, compare};
use fabric_mcp::analysis::graph::{Level, Way};
use fabric_mcp::analysis::resolve::Resolver;
use fabric_mcp::analysis::syntax::sql;
use fabric_mcp::analysis::{Definition, Depth, Estate, Part};

/// Takes one file through everything that lineage and comparison do with it.
pub fn read_definition(kind: &str, path: &str, bytes: &[u8]) {
    let part = Part::new(path.into(), bytes);
    let columns = part.text().filter(|_| kind == "Warehouse").map(sql::declared_columns).unwrap_or_default();
    let item = Definition { kind: kind.into(), name: "A".into(), parts: vec![part], columns, ..Definition::default() };
    let estate = Estate::new("W".into(), None, vec![item.into()]);
    assert!(estate.gaps(Depth::Links).iter().all(|gap| !gap.contains("internal fault")));
    let graph = estate.graph();
    assert!(graph.gaps.iter().all(|gap| !gap.contains("internal fault")));
    graph.unused();
    for node in graph.things().take(6) {
        graph.trace(&node.into(), Way::Up, Level::Column, 5);
        graph.trace(&node.into(), Way::Down, Level::Table, 5);
        graph.find(&graph.nodes.label(node));
    }
    let resolver = Resolver::new(&estate);
    let side = Side { resolver: &resolver, item: &estate.items[0] };
    assert!(compare(side, side).is_empty());
    let empty = Definition { kind: kind.into(), ..Definition::default() };
    for difference in compare(side, Side { item: &empty, ..side }) {
        difference.brief();
        difference.whole();
    }
}
