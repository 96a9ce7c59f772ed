//! The types of Fabric's items.

use serde::Deserialize;

/// Spelt as Fabric spells them. Only those that the code treats in a way of their own are listed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize, strum::EnumString, strum::AsRefStr)]
#[serde(from = "String")]
pub enum ItemKind {
    ApacheAirflowJob,
    AppBackend,
    CopyJob,
    Dashboard,
    DataAgent,
    DataBuildToolJob,
    DataPipeline,
    Dataflow,
    Datamart,
    Eventhouse,
    Eventstream,
    #[strum(serialize = "GraphQLApi")]
    GraphQlApi,
    #[strum(serialize = "KQLDashboard")]
    KqlDashboard,
    #[strum(serialize = "KQLDatabase")]
    KqlDatabase,
    #[strum(serialize = "KQLQueryset")]
    KqlQueryset,
    Lakehouse,
    MirroredAzureDatabricksCatalog,
    MirroredCatalog,
    MirroredDatabase,
    MirroredWarehouse,
    #[strum(serialize = "MLExperiment")]
    MlExperiment,
    #[strum(serialize = "MLModel")]
    MlModel,
    Notebook,
    PaginatedReport,
    Reflex,
    Report,
    SemanticModel,
    SnowflakeDatabase,
    SparkJobDefinition,
    #[strum(serialize = "SQLDatabase")]
    SqlDatabase,
    #[strum(serialize = "SQLEndpoint")]
    SqlEndpoint,
    UserDataFunction,
    VariableLibrary,
    Warehouse,
    WarehouseSnapshot,
    /// Nothing says which type it is.
    #[default]
    #[strum(serialize = "Item")]
    Unknown,
    #[strum(default, transparent)]
    Other(String),
}

impl ItemKind {
    pub fn name(&self) -> &str {
        self.as_ref()
    }

    /// Its tables are reached with T-SQL, under its own name.
    pub fn is_database(&self) -> bool {
        matches!(self, Self::Warehouse | Self::Lakehouse | Self::SqlDatabase | Self::MirroredDatabase)
    }

    pub fn holds_data(&self) -> bool {
        self.is_database() || *self == Self::SemanticModel
    }

    /// `wanted` can be a type as people write it: `semantic model`, `notebooks`, `pipeline`.
    pub fn fits(&self, wanted: &Self) -> bool {
        let Self::Other(written) = wanted else { return self == wanted };
        let written = written.to_lowercase().replace([' ', '_', '-'], "");
        match written.trim_end_matches('s') {
            "pipeline" => *self == Self::DataPipeline,
            "dataset" | "model" => *self == Self::SemanticModel,
            singular => self.name().to_lowercase().trim_end_matches('s') == singular,
        }
    }
}

impl From<String> for ItemKind {
    fn from(name: String) -> Self {
        Self::from(name.as_str())
    }
}

impl std::fmt::Display for ItemKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
