//! The words of a link, as replies spell them.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Relation {
    Reads,
    Writes,
    Runs,
    /// From a stored column to one whose value flows into it.
    DerivedFrom,
    /// From code to a column that it names anywhere.
    UsesColumn,
    /// From DAX, or from a model's structure, to a field.
    References,
    SourcedFrom,
    /// To the bare name that a model's column has in its query.
    SourceColumn,
    UsesField,
    BoundTo,
    DefaultLakehouse,
    ShortcutTo,
    /// From a path that is read to one that is written, where a folder or a wildcard makes them meet.
    Overlaps,
    /// All that Fabric's relations say of an item that cannot be read.
    DependsOn,
}

impl Relation {
    /// Data flows from what is read to its reader, but from a writer to what it writes, and control from a runner.
    pub fn flows_forward(self) -> bool {
        matches!(self, Self::Writes | Self::Runs)
    }
}

/// What something inside an item is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Step {
    Schema,
    Table,
    View,
    Procedure,
    Function,
    Script,
    /// SQL of which nothing is known until it runs.
    Sql,
    Path,
    Column,
    Measure,
    Hierarchy,
    CalculationItem,
    Calendar,
    Relationship,
    Role,
    Expression,
    Perspective,
    Page,
    Visual,
    Bookmark,
}

/// How a link's far end was found, from the surest way to the least sure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Certainty {
    #[default]
    Literal,
    Constants,
    IdMapping,
    NameMatch,
    Inferred,
    Unresolved,
    Dynamic,
}
