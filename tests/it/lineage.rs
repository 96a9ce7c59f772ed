use crate::support::*;

fn links(reply: &Value) -> Vec<String> {
    let link = |row: &Value| [0, 1, 2, 4].map(|at| row[at].as_str().unwrap()).join(" ");
    reply["rows"].as_array().unwrap().iter().map(link).collect()
}

fn trace(client: &mut Client, direction: &str) -> Value {
    let asked = json!({"workspace": "Sales", "object": "silver.sales.orders.AMOUNT", "direction": direction});
    client.call("fabric_lineage", asked).json()
}

/// What a notebook with these cells reads and writes.
fn effects(cells: &[&str]) -> Vec<String> {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    let mut found = links(&cli(&sim, &["lineage", export.notebook("N", cells).path()]).json());
    found.retain(|link| !link.contains("default_lakehouse"));
    found.sort();
    found.iter().map(|link| link.replace("Notebook:N ", "").replace("Lakehouse:Lake/", "")).collect()
}

#[test]
fn one_call_goes_from_a_lakehouse_column_to_a_visual_in_another_workspace() {
    let (_sim, mut client) = start();
    let reply = trace(&mut client, "downstream");
    assert_eq!((&reply["searched"], &reply["not_searched"]), (&json!(["Sales", "Reporting"]), &Value::Null));
    has(
        &links(&reply).join("\n").replace("SemanticModel:Sales Model/table:Orders/", ""),
        &[
            "column:Amount sourced_from Lakehouse:Silver/table:sales.orders/column:amount literal",
            "measure:Revenue references column:Amount literal",
            "Workspace:Reporting/Report:Revenue/visual:by-region uses_field measure:Revenue literal",
        ],
    );
    has(&column(&reply, "where").to_string(), &["Overview", "Revenue by region"]);
    assert!(!reply.to_string().contains("column:Status"));
}

#[test]
fn one_call_goes_back_to_the_notebook_and_the_pipelines() {
    let (_sim, mut client) = start();
    let asked = json!({"workspace": "Sales", "object": "silver.sales.orders", "direction": "upstream"});
    let found = links(&client.call("fabric_lineage", asked).json()).join("\n");
    has(
        &found,
        &[
            "Notebook:Clean Orders writes Lakehouse:Silver/table:sales.orders constants",
            "DataPipeline:Load Silver runs Notebook:Clean Orders",
            "DataPipeline:Nightly Load runs DataPipeline:Load Silver",
        ],
    );
    assert!(!found.contains("SemanticModel") && !found.contains("raw_customers"));
}

#[test]
fn a_node_from_another_workspace_can_be_asked_about() {
    let (_sim, mut client) = start();
    let asked = json!({"workspace": "Sales", "object": "Workspace:Reporting/Report:Revenue/visual:by-region"});
    has(
        &links(&client.call("fabric_lineage", asked).json()).join("\n"),
        &["uses_field", "derived_from Lakehouse:Bronze"],
    );
}

#[test]
fn what_could_not_be_searched_or_read_is_named() {
    let (sim, mut client) = start();
    let model = sim.world().workspace("Sales").item("Sales Model").id;
    sim.world().workspace("Operations").add("Board", "Report").upstream.push(model);
    let reply = trace(&mut client, "downstream");
    assert_eq!(reply["not_searched"], json!(["Operations (no access)"]));
    has(&links(&reply).join("\n"), &["Report:Board depends_on SemanticModel:Sales Model"]);
    has(
        &client.call("fabric_lineage", json!({"workspace": "Finance"})).json()["not_read"].to_string(),
        &["Notebook:Close Month (its definition needs write permission)"],
    );
    client.call("fabric_lineage", json!({"workspace": "Sales", "object": "Silvr"})).fails(&["`Silvr`", "Silver"]);
}

#[test]
fn unused_fields_leave_out_what_another_workspace_shows() {
    let (_sim, mut client) = start();
    let reply = client.call("fabric_lineage", json!({"workspace": "Sales", "direction": "unused"})).json();
    assert_eq!(column(&reply, "name"), json!(["Name", "Average Order", "Placed", "Status"]));
}

#[test]
fn constants_are_followed_through_cells_loops_and_functions() {
    let cells = [
        "schema = 'raw'",
        "def save(name):\n    df.write.saveAsTable(f'{schema}.{name}')",
        "for name in ['a', 'b']:\n    save(name)\nspark.sql('SELECT * FROM ' + schema + '.c')",
        "# spark.table('comment')\nprint('spark.table(\"text\")')",
    ];
    assert_eq!(
        effects(&cells),
        ["reads table:raw.c constants", "writes table:raw.a constants", "writes table:raw.b constants"]
    );
}

#[test]
fn a_cell_that_is_not_python_is_named_and_a_bare_pip_line_is_not() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.notebook("Installs", &["pip install pandas\nspark.table('a')"]);
    export.notebook("Broken", &["spark.table('b')\nif then else", "spark.table('c')"]);
    let reply = cli(&sim, &["lineage", export.path()]).json();
    assert_eq!(reply["not_read"].as_array().unwrap().len(), 1);
    has(&reply["not_read"].to_string(), &["Notebook:Broken", "is not valid Python"]);
    has(&reply["rows"].to_string(), &["table:a", "table:b", "table:c"]);
}

#[test]
fn a_name_that_is_known_only_at_run_time_is_shown_as_dynamic() {
    let cells = ["entity = ''", "df.write.saveAsTable(f'stage_{entity}')\nspark.table(pick())"];
    assert_eq!(effects(&cells), ["reads table:{pick()} dynamic", "writes table:stage_{entity} dynamic"]);
}

#[test]
fn a_model_and_a_notebook_meet_at_a_lakehouse_that_the_export_lacks() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.notebook("N", &["", "df.write.saveAsTable('t')"]).model(
        "table T\n\tpartition T = m\n\t\tsource = Sql.Database(\"x.datawarehouse.fabric.microsoft.com\", \"Lake\")\
         {[Schema=\"dbo\",Item=\"t\"]}[Data]",
    );
    std::fs::remove_dir_all(export.0.join("Lake.Lakehouse")).unwrap();
    let reply = cli(&sim, &["lineage", export.path(), "N", "--direction", "downstream"]).json();
    has(&links(&reply).join("\n"), &["SemanticModel:M/table:T sourced_from"]);
}

#[test]
fn a_picture_keeps_names_as_text() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.notebook("N", &["", "df.write.save('Files/<script>\"&')"]);
    cli(&sim, &["lineage", export.path(), "--picture", "graph.svg"]).ok();
    let picture = std::fs::read_to_string(sim.home().join("graph.svg")).unwrap();
    has(&picture, &["<svg", "&lt;script"]);
    assert!(!picture.contains("<script"));
}

#[test]
fn other_ways_to_reach_data_are_links_too() {
    let cells = [
        "",
        "spark.read.synapsesql('W.dbo.a').write.synapsesql('W.dbo.b')",
        "notebookutils.data.connect_to_artifact('Lake').query('SELECT * FROM s.c')",
        "notebookutils.fs.cp('Files/d', 'Files/e')\nduckdb.sql(\"FROM delta_scan('/lakehouse/default/Tables/f')\")",
        "spark.read.format('jdbc').option('dbtable', 'g').load()",
    ];
    assert_eq!(
        effects(&cells),
        [
            "reads External:JDBC/table:g literal",
            "reads path:Files/d literal",
            "reads table:f constants",
            "reads table:s.c literal",
            "reads SQLEndpoint:W/table:dbo.a unresolved",
            "writes path:Files/e literal",
            "writes SQLEndpoint:W/table:dbo.b unresolved",
        ]
    );
}

#[test]
fn a_notebook_uses_the_names_and_functions_of_one_that_it_runs() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.notebook(
        "Lib",
        &["", "T = 'orders'\nspark.table('own')\ndef save(df, name):\n    df.write.saveAsTable(name)"],
    );
    export.notebook("N", &["", "%run Lib", "save(spark.table(T), 'clean')"]);
    let found = links(&cli(&sim, &["lineage", export.path(), "--name", "Notebook:N"]).json()).join("\n");
    has(&found, &["reads Lakehouse:Lake/table:orders constants", "writes Lakehouse:Lake/table:clean constants"]);
    assert!(!found.contains("table:own"));
}

#[test]
fn an_id_is_known_by_the_name_that_a_notebook_gives_it() {
    let (sim, id) = (Sim::start(), "11111111-2222-3333-4444-555555555555");
    let export = Export::new(&sim, "export");
    let stated = json!({"dependencies": {"lakehouse": {"default_lakehouse": id, "default_lakehouse_name": "Lake"}}});
    export.notebook("N", &[]).part(
        "N.Notebook",
        "notebook-content.ipynb",
        json!({"cells": [], "metadata": stated}).to_string(),
    );
    export.model(&format!(
        "table T\n\tpartition T = m\n\t\tsource = AzureStorage.DataLake(\"https://onelake.dfs.fabric.microsoft.com/w/{id}/Tables/t\")"
    ));
    has(
        &links(&cli(&sim, &["lineage", export.path()]).json()).join("\n"),
        &["sourced_from Lakehouse:Lake/table:t name_match"],
    );
}

#[test]
fn a_script_in_a_warehouse_has_links_and_a_table_declaration_has_none() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.part("W.Warehouse", "dbo/Tables/a.sql", "CREATE TABLE dbo.a (x int)");
    export.part("W.Warehouse", "load.sql", "INSERT dbo.a SELECT x FROM dbo.b");
    let mut found = links(&cli(&sim, &["lineage", export.path()]).json());
    found.sort();
    assert_eq!(
        found,
        [
            "Warehouse:W/script:load.sql reads Warehouse:W/table:dbo.b literal",
            "Warehouse:W/script:load.sql uses_column Warehouse:W/table:dbo.b/column:x literal",
            "Warehouse:W/script:load.sql writes Warehouse:W/table:dbo.a literal",
            "Warehouse:W/table:dbo.a/column:x derived_from Warehouse:W/table:dbo.b/column:x literal",
        ]
    );
}

#[test]
fn a_copy_from_an_items_twin_in_another_workspace_is_not_local() {
    let (logical, real) = ("11111111-2222-3333-4444-555566666666", "66666666-5555-4444-3333-222211111111");
    let (here, there) = ("00000000-0000-0000-0000-000000000000", "77777777-7777-7777-7777-777777777777");
    let end = |workspace, id| {
        let ids = json!({"workspaceId": workspace, "artifactId": id});
        json!({"connectionSettings": {"type": "Lakehouse", "typeProperties": ids}})
    };
    let table = json!({"datasetSettings": {"table": "t"}});
    let job = json!({
        "properties": {"source": end(there, real), "destination": end(here, logical)},
        "activities": [{"properties": {"source": table, "destination": table}}],
    });
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.part("L.Lakehouse", ".platform", json!({"config": {"logicalId": logical}}).to_string());
    export.part("C.CopyJob", "copyjob-content.json", job.to_string());
    has(
        &links(&cli(&sim, &["lineage", export.path()]).json()).join("\n"),
        &[&format!("reads Workspace:{there}/Lakehouse:L/table:t id_mapping"), "writes Lakehouse:L/table:t literal"],
    );
}

#[test]
fn names_are_found_however_python_arrives_at_them() {
    let cells = [
        "",
        "df.write.saveAsTable(mode='overwrite', name='a')\nss.sql('SELECT 1 -- note\\nFROM b')",
        "try:\n  t = 'c'\nexcept Exception:\n  t = 'd'\nspark.table(t)",
        "def pick():\n  global u\n  u = 'e'\nu = 'old'\npick()\nspark.table(u)\nspark.table('f_%02d' % month)",
        "spark.sql('USE other')\nspark.table('g')",
    ];
    let expected = ["b literal", "c constants", "d constants", "e constants", "f_{month} dynamic", "other.g literal"];
    assert_eq!(
        effects(&cells),
        [&expected.map(|it| format!("reads table:{it}"))[..], &["writes table:a literal".into()]].concat()
    );
}

#[test]
fn fabrics_library_is_known_under_any_name() {
    let cells = [
        "",
        "from notebookutils import notebook as nb, fs\nnb.run('N2')\nfor f in fs.ls('Files/in/'):\n  spark.read.csv(f.path)",
    ];
    assert_eq!(effects(&cells), ["reads path:Files/in/{file} dynamic", "runs Notebook:N2 unresolved"]);
}

#[test]
fn each_statement_is_credited_to_its_own_batch_and_one_that_fails_is_named() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    let sql = "CREATE VIEW v AS SELECT 1 n FROM a\nGO\ndbo.p 1\nGO\nWITH r AS (SELECT 1 n FROM b) DELETE FROM r\nINSERT c SELECT ?! FROM d";
    let reply = cli(&sim, &["lineage", export.part("W.Warehouse", "all.sql", sql).path()]).json();
    let mut found: Vec<_> =
        links(&reply).iter().map(|link| link.replace("Warehouse:W/", "").replace(" literal", "")).collect();
    found.sort();
    let of_the_script = [
        "reads table:dbo.b",
        "reads table:dbo.d",
        "runs procedure:dbo.p",
        "writes table:dbo.b constants",
        "writes table:dbo.c",
    ];
    assert_eq!(found[..5], of_the_script.map(|it| format!("script:all.sql {it}")));
    assert_eq!(found[5..], ["view:dbo.v reads table:dbo.a"]);
    has(&reply["not_read"].to_string(), &["all.sql:6: its SQL is not understood"]);
}

#[test]
fn a_folder_with_an_items_name_is_one_without_its_platform_file() {
    let sim = Sim::start();
    let export = Export::new(&sim, "export");
    export.notebook("N", &["", "spark.table('t')"]);
    std::fs::remove_file(export.0.join("N.Notebook/.platform")).unwrap();
    has(&cli(&sim, &["lineage", export.path()]).json()["rows"].to_string(), &["Notebook:N", "table:t"]);
}
