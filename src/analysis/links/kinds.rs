//! The words of a link, as replies spell them.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Relation {
    Reads,
    Writes,
    Runs,
    /// From DAX, or from a model's structure, to a field.
    References,
    SourcedFrom,
    /// To the bare name that a model's column has in its query.
    SourceColumn,
    UsesField,
    BoundTo,
    DefaultLakehouse,
    ShortcutTo,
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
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
    Relationship,
    Role,
    Expression,
    Perspective,
    Page,
    Visual,
    Bookmark,
}
