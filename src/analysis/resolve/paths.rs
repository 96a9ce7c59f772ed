//! Finds the paths that are written where another path reads, through a folder or a wildcard.

use std::collections::HashMap;

use crate::analysis::graph::{NodeId, Nodes};
use crate::analysis::kinds::Step;
use crate::analysis::template::patterns_meet;

/// For each path that is read.
const MOST_COMPARED: usize = 2000;

/// As patterns, from below `Files` or the storage container.
type Segments = Vec<String>;
type Path = (NodeId, Segments);

#[derive(Default)]
pub struct WrittenPaths {
    /// By their store, and by their first folder if that is spelt out.
    groups: HashMap<(String, Option<String>), Vec<Path>>,
}

/// With its lakehouse or container.
fn segments(nodes: &Nodes, path: NodeId) -> Option<(String, Segments)> {
    let pattern = nodes[path].name.pattern();
    let (store, inside) = match nodes.step(path) {
        Some(Step::Path) => (nodes.label(nodes.owner_id(path)), pattern.strip_prefix("files/")?),
        None if pattern.starts_with("abfs") || pattern.starts_with("wasb") => {
            let (container, inside) = pattern.split_once("://")?.1.split_once('/')?;
            (container.to_owned(), inside)
        }
        _ => return None,
    };
    Some((store, inside.split('/').map(str::to_owned).collect()))
}

fn group(segments: &[String]) -> Option<String> {
    segments.first().filter(|first| !first.contains('*')).cloned()
}

impl WrittenPaths {
    /// `written` has each path once.
    pub fn new(nodes: &Nodes, written: impl IntoIterator<Item = NodeId>) -> Self {
        let mut paths = Self::default();
        for path in written {
            if let Some((item, segments)) = segments(nodes, path) {
                paths.groups.entry((item, group(&segments))).or_default().push((path, segments));
            }
        }
        paths
    }

    /// Two paths meet if they agree as far as the shorter goes, in more than their unknown pieces.
    pub fn meeting(&self, nodes: &Nodes, read: NodeId) -> Vec<NodeId> {
        let Some((item, own)) = segments(nodes, read) else { return Vec::new() };
        let mut keys = vec![(item.clone(), group(&own)), (item, None)];
        keys.dedup();
        let has_text =
            |segment: &String| segment.split('.').next().is_some_and(|stem| stem.contains(char::is_alphanumeric));
        let meets = |other: &[String]| {
            let pairs = || own.iter().zip(other);
            pairs().all(|(one, other)| patterns_meet(one, other))
                && pairs().any(|(one, other)| (has_text(one) && has_text(other)) || (one == other && one != "*"))
        };
        let candidates = keys.iter().filter_map(|key| self.groups.get(key)).flatten().take(MOST_COMPARED);
        candidates.filter(|(path, other)| *path != read && meets(other)).map(|(path, _)| *path).collect()
    }
}
