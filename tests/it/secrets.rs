//! A secret in any item or file reaches no reply, log or audit log, and changes no answer.

use parquet::basic::Compression;

use crate::previews::parquet_of;
use crate::support::*;

fn made_up(rng: &mut fastrand::Rng) -> String {
    let rest: String = (0..rng.usize(20..36)).map(|_| rng.alphanumeric()).collect();
    format!("{}7q{}4z{rest}", rng.uppercase(), rng.uppercase())
}

fn notebook(secret: &str) -> String {
    format!(
        "password = \"{secret}\"\n\
         spark.read.csv(f\"https://feed.example/{{password}}/a.csv\").write.saveAsTable(\"orders\")\n\
         spark.read.csv(\"ftp://app:{secret}@files.example/b.csv\")\n\
         spark.read.csv(base + sign(\"{}\", token=\"{secret}\"))\n",
        "x".repeat(50)
    )
}

/// An item, a part of it, and that part's content.
fn parts(secret: &str) -> Vec<(&'static str, &'static str, String)> {
    let fetch = "Csv.Document(Web.Contents(\"https://feed.example/\" & ApiKey & \"/a.csv\"))";
    let parameter = format!("\"{secret}\" meta [IsParameterQuery=true]");
    let connection = format!("Server=a;User Id=u;Password=\"{secret}\";Encrypt=yes");
    let partition =
        json!({"name": "T", "source": {"type": "m", "expression": ["let", format!("  S = {fetch}"), "in S"]}});
    let script = json!({"name": "Grant", "type": "Script",
        "typeProperties": {"scripts": [{"text": format!("ALTER USER u WITH PASSWORD = '{secret}'")}]}});
    let pipeline = json!({"properties": {"activities": [script],
        "parameters": {"dbPassword": {"type": "string", "defaultValue": secret}}}});
    let cells = json!({"cells": [{"cell_type": "code", "source": notebook(secret)}]});
    let config = json!({"name": "v", "singleVisual": {"url": format!("https://a.example/x?sv=1&sig={secret}")}});
    let shortcut = json!([{"name": "s", "path": "/Files",
        "target": {"adlsGen2": {"location": format!("https://u:{secret}@a.example"), "subpath": "/x"}}}]);
    vec![
        ("Py.Notebook", "notebook-content.py", format!("# CELL ********************\n{}", notebook(secret))),
        ("Cells.Notebook", "notebook-content.ipynb", cells.to_string()),
        ("Flow.DataPipeline", "pipeline-content.json", format!("{pipeline:#}")),
        ("Mash.Dataflow", "mashup.pq", format!("section S;\nshared ApiKey = {parameter};\nshared T = {fetch};\n")),
        ("Tmdl.SemanticModel", "definition/expressions.tmdl", format!("expression ApiKey = {parameter}\n")),
        (
            "Tmdl.SemanticModel",
            "definition/tables/T.tmdl",
            format!("table T\n\t/// password: {secret}\n\tmeasure M = 1\n\tpartition T = m\n\t\tsource = {fetch}\n"),
        ),
        (
            "Bim.SemanticModel",
            "model.bim",
            json!({"model": {"tables": [{"name": "T", "partitions": [partition]}], "expressions": [
                {"name": "ApiKey", "kind": "m", "expression": parameter},
                {"name": "Source", "kind": "m", "expression": format!("Odbc.Query(\"{}\", q)", connection.replace('"', "\"\""))},
            ]}})
            .to_string(),
        ),
        ("Page.Report", "report.json", json!({"sections": [{"visualContainers": [{"config": config.to_string()}]}]}).to_string()),
        ("Vars.VariableLibrary", "variables.json", json!({"variables": [{"name": "sftp_pass", "value": secret}]}).to_string()),
        ("Env.Environment", "Setting/Sparkcompute.yml", format!("spark_conf:\n  fs.azure.account.key.a.net: {secret}\n")),
        ("Stream.Eventstream", "eventstream.json", json!({"sources": [{"connection": connection}]}).to_string()),
        ("Paged.PaginatedReport", "Paged.rdl", format!("<ConnectString>Data Source=a;Password={secret}</ConnectString>")),
        ("Func.UserDataFunction", "function_app.py", notebook(secret)),
        ("Store.Lakehouse", "shortcuts.metadata.json", shortcut.to_string()),
    ]
}

fn files(secret: &str) -> Vec<(&'static str, Vec<u8>)> {
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet().write_row_matrix(0, 0, [["setting", "value"], ["password", secret]]).unwrap();
    let nested = json!({"options": json!({"conn": format!("Server=a;Password=\"{secret}\"")}).to_string()});
    vec![
        ("a.csv", format!("Password,{secret},,\nid,user,pwd,url\n1,u,{secret},https://u:{secret}@a.example\n").into()),
        ("a.tsv", format!("api_key\t{secret}\nhost\ta\n").into()),
        ("a.json", json!([nested, {"auth": {"client_secret": secret}}]).to_string().into()),
        ("a.jsonl", json!({"name": "token", "value": secret}).to_string().into()),
        ("a.xlsx", book.save_to_buffer().unwrap()),
        ("a.parquet", parquet_of("password", &[secret.into()], Compression::SNAPPY)),
        ("a.env", format!("DB_PASSWORD={secret}\n").into()),
        ("a.ipynb", json!({"cells": [{"cell_type": "code", "source": notebook(secret)}]}).to_string().into()),
    ]
}

fn plant(sim: &Sim, secret: &str) -> Export {
    let export = Export::new(sim, "export");
    let mut world = sim.world();
    let sales = world.workspace("Sales");
    for (item, path, content) in parts(secret) {
        export.part(item, path, &content);
        let (name, kind) = item.split_once('.').unwrap();
        if sales.items.iter().all(|known| known.name != name) {
            sales.add(name, kind);
        }
        sales.item(name).part(path, content);
    }
    for (name, content) in files(secret) {
        sales.item("Bronze").file(&format!("Files/{name}"), content);
    }
    drop(world);
    let view = format!("CREATE VIEW dbo.keyed AS SELECT CAST('Server=a;Password={secret};' AS varchar(99)) AS c");
    sim.load("Sales", "Gold", &view);
    export
}

/// `guess` is what someone might try in a search or a filter.
fn calls(folder: &str, guess: &str) -> Vec<(&'static str, Value)> {
    let mut calls = Vec::new();
    for workspace in ["Sales", folder] {
        for (item, ..) in parts("") {
            let (name, kind) = item.split_once('.').unwrap();
            calls
                .push(("fabric_get_item_definition", json!({"workspace": workspace, "item": name, "item_type": kind})));
        }
        for model in ["Tmdl", "Bim"] {
            calls.push(("fabric_describe_model", json!({"workspace": workspace, "model": model})));
            let all = json!({"workspace": workspace, "model": model, "kind": "all", "format": true});
            calls.push(("fabric_describe_model", all));
        }
        for text in ["pass", "key", "example", guess] {
            calls.push(("fabric_search", json!({"workspace": workspace, "text": text, "scope": "code"})));
        }
        calls.push(("fabric_lineage", json!({"workspace": workspace})));
        calls.push(("fabric_lineage", json!({"workspace": workspace, "name": guess})));
        calls.push(("fabric_lineage", json!({"workspace": workspace, "object": guess})));
        calls.push(("fabric_lineage", json!({"workspace": workspace, "object": "feed.example"})));
    }
    for (item, other) in [("Py", "Func"), ("Tmdl", "Bim"), ("Flow", "Vars")] {
        calls.push((
            "fabric_compare",
            json!({"workspace": "Sales", "other_workspace": folder, "item": item, "other_item": other}),
        ));
    }
    for (name, _) in files("") {
        calls.push(("fabric_files", json!({"workspace": "Sales", "item": "Bronze", "path": format!("Files/{name}")})));
    }
    calls.extend([
        ("fabric_compare", json!({"workspace": "Sales", "other_workspace": folder})),
        ("fabric_describe_table", json!({"workspace": "Sales", "item": "Gold", "table": "keyed"})),
        ("fabric_sql_catalog", json!({"workspace": "Sales", "item": "Gold"})),
        ("fabric_list_items", json!({"workspace": "Sales"})),
    ]);
    calls
}

/// The other tools get it in an argument, which their errors and the logs would repeat.
fn calls_that_carry(secret: &str) -> Vec<(&'static str, Value)> {
    let carrier = format!("Server=a;Password={secret};");
    let mut calls = Vec::new();
    for line in include_str!("tools.txt").lines() {
        let (tool, parameters) = line.trim_end_matches(')').split_once('(').unwrap();
        let mut arguments = json!({});
        for name in parameters.split(", ").filter(|name| *name == "name?" || !(name.is_empty() || name.ends_with('?')))
        {
            arguments[name.trim_end_matches('?')] = if name == "workspace" { "Sales".into() } else { json!(carrier) };
        }
        calls.push((tool, arguments));
    }
    calls
}

/// Gives the replies, without what differs from run to run.
fn ask_everything(secret: &str, guess: &str) -> Vec<String> {
    let sim = Sim::start();
    let export = plant(&sim, secret);
    let audit = sim.home().join("audit.jsonl");
    let settings = [("FOLDERS", export.path()), ("LOG", "debug"), ("AUDIT_LOG", audit.to_str().unwrap())];
    let mut client = Client::connect(product(&sim, &settings));
    let volatile = regex::Regex::new(r#""(facts_age_seconds|bytes|cursor)":[^,}]+|fabric sim [[:alnum:]]+"#).unwrap();
    let mut replies = Vec::new();
    for (tool, arguments) in calls(export.path(), guess) {
        let first = client.call(tool, arguments.clone());
        assert_eq!(first.is_error, arguments["object"].is_string(), "{arguments}: {:?}", first.blocks);
        let pages = if first.is_error { vec![first] } else { client.pages(first) };
        replies.push(
            volatile.replace_all(&pages.iter().map(|page| page.blocks.concat()).collect::<String>(), "").into_owned(),
        );
    }
    let mut all = replies.clone();
    all.extend(
        calls_that_carry(secret).into_iter().map(|(tool, arguments)| client.call(tool, arguments).blocks.concat()),
    );
    all.push(client.close().1);
    all.push(std::fs::read_to_string(audit).unwrap());
    let picture = sim.home().join("links.svg");
    cli(&sim, &["lineage", export.path(), "--picture", picture.to_str().unwrap()]).ok();
    all.push(std::fs::read_to_string(picture).unwrap());
    for text in all {
        for start in 0..secret.len() - 8 {
            assert!(!text.contains(&secret[start..start + 8]), "{secret} is in:\n{text}");
        }
    }
    replies
}

#[test]
fn a_planted_secret_is_never_shown_and_cannot_be_guessed() {
    let mut rng = fastrand::Rng::with_seed(2);
    let secrets = [made_up(&mut rng), made_up(&mut rng), made_up(&mut rng)];
    let guess = &secrets[0][..6];
    let first = ask_everything(&secrets[0], guess);
    has(&first.concat(), &["feed.example/***/a.csv", "\"masked\"", "\"orders\""]);
    for secret in &secrets[1..] {
        for (one, other) in first.iter().zip(ask_everything(secret, guess)) {
            assert_eq!(*one, other);
        }
    }
}

#[test]
fn compare_sees_the_true_text_and_says_only_that_a_hidden_value_differs() {
    let sim = Sim::start();
    let [dev, prod] = ["dev", "prod"].map(|name| Export::new(&sim, name));
    for (export, flag, secret) in [(&dev, "N", "Zq7hunter2Xv9"), (&prod, "Y", "Zq7hunter3Xv9")] {
        export.model(&format!(
            "table T\n\tmeasure Open = CALCULATE(1, T[Is_Secret] = \"{flag}\")\nexpression Password = \"{secret}\"\n"
        ));
        export.notebook("N", &[&format!("password = '{secret}'")]);
    }
    let reply = cli(&sim, &["compare", dev.path(), prod.path()]).json();
    let changed = "- CALCULATE(1, T[Is_Secret] = \"N\")\n+ CALCULATE(1, T[Is_Secret] = \"Y\")";
    assert_eq!(column(&reply, "detail"), json!(["A hidden value differs.", "A hidden value differs.", changed]));
}

#[test]
fn the_rows_of_a_query_are_not_masked() {
    let (_sim, mut client) = start();
    let rows = client.query("Gold", "SELECT 'Server=a;Password=hunter2' AS password").rows();
    assert_eq!(rows, json!([["Server=a;Password=hunter2"]]));
}
