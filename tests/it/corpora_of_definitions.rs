//! Checks against third-party workspace exports. Run them with `cargo test -- --ignored`.

use fabric_mcp::analysis::syntax::lexer::Language;
use fabric_mcp::analysis::template::patterns_meet;

use crate::corpora::{data, json_lines};
use crate::formatting::keeps_tokens_and_is_idempotent;
use crate::support::*;

/// Each model's expected counts, its folder and its name.
fn models(sim: &Sim) -> Vec<(Value, String, String)> {
    let model = |counts: Value| {
        let folder =
            data("workspaces").join(counts["workspace"].as_str().unwrap()).join(counts["model"].as_str().unwrap());
        let folder = folder.display().to_string();
        let name = column(&cli(sim, &["items", &folder]).json(), "name")[0].as_str().unwrap().to_owned();
        (counts, folder, name)
    };
    json_lines("model-counts.jsonl").into_iter().map(model).collect()
}

/// Every property of every object, automatic date tables included.
fn objects(sim: &Sim, folder: &str, name: &str) -> Vec<Value> {
    let of_kind = |kind| {
        let reply = cli(sim, &["model", folder, name, "--kind", kind]).json();
        let names = reply["columns"].as_array().unwrap().iter().map(|name| name.as_str().unwrap().to_owned());
        let object = |row: &Value| {
            names.clone().zip(row.as_array().unwrap().clone()).filter(|(_, value)| !value.is_null()).collect()
        };
        reply["rows"].as_array().unwrap().iter().map(object).collect::<Vec<Value>>()
    };
    [of_kind("all"), of_kind("auto_date_tables")].concat()
}

#[test]
#[ignore = "reads ../shared"]
fn every_model_has_the_expected_counts_and_formats_without_loss() {
    let sim = Sim::start();
    let (models, mut formatted) = (models(&sim), 0);
    assert_eq!(models.len(), 19);
    for (counts, folder, name) in models {
        let objects = objects(&sim, &folder, &name);
        for kind in [
            "table",
            "column",
            "measure",
            "relationship",
            "partition",
            "hierarchy",
            "calculationItem",
            "role",
            "expression",
        ] {
            let key = format!("{kind}s").replace("chys", "chies").replace("Item", "_item");
            assert_eq!(objects.iter().filter(|it| it["kind"] == kind).count(), counts[&key], "{name}: {key}");
        }
        let calculated = objects.iter().filter(|it| it["kind"] == "column" && it["expression"].is_string());
        assert_eq!(calculated.count(), counts["calculated_columns"], "{name}");
        for object in objects.iter().filter(|it| it["sourceType"] != "query") {
            let Some(code) = object["expression"].as_str() else { continue };
            let is_m = object["kind"] == "expression" || object["sourceType"] == "m";
            for width in [40, 100] {
                assert!(
                    keeps_tokens_and_is_idempotent(code, if is_m { Language::M } else { Language::Dax }, width),
                    "{code}"
                );
            }
            formatted += 1;
        }
    }
    println!("{formatted} expressions");
    assert!(formatted > 500);
}

#[test]
#[ignore = "reads ../shared"]
fn tmdl_agrees_with_its_tmsl() {
    let sim = Sim::start();
    for (counts, folder, name) in models(&sim).into_iter().filter(|(counts, ..)| counts["format"] == "TMDL") {
        let file =
            format!("{}__{}.bim.json", counts["workspace"].as_str().unwrap(), folder.rsplit('/').next().unwrap());
        let export = Export::new(&sim, &file);
        export.part(
            &format!("{name}.SemanticModel"),
            "model.bim",
            std::fs::read(data("models-as-tmsl").join(&file)).unwrap(),
        );
        let [tmdl, tmsl] = [&folder, export.path()].map(|folder| objects(&sim, folder, &name));
        assert_eq!(tmdl.len(), tmsl.len(), "{file}");
        for object in &tmdl {
            let namesake = |other: &&Value| ["kind", "table", "name"].iter().all(|key| other[key] == object[key]);
            assert_eq!(Some(object), tmsl.iter().find(namesake), "{file}");
        }
        let compared = cli(&sim, &["compare", &folder, export.path()]).json();
        // The TMSL files were saved without their cultures.
        let cultures = std::fs::read_dir(format!("{folder}/definition/cultures")).into_iter().flatten().flatten();
        let mut expected: Vec<_> =
            cultures.map(|file| format!("culture {}", file.path().file_stem().unwrap().display())).collect();
        expected.sort();
        assert_eq!(column(&compared, "object"), json!(expected), "{file}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_lineage_facts_hold() {
    let sim = Sim::start();
    let mut replies = std::collections::HashMap::new();
    let mut checked = 0;
    let mut skipped = 0;
    for fact in json_lines("lineage-facts.jsonl") {
        let folder = data("workspaces").join(fact["workspace"].as_str().unwrap());
        if !folder.join(fact["evidence"].as_str().unwrap()).exists() {
            println!("skipped, as the corpus lacks its file: {fact}");
            skipped += 1;
            continue;
        }
        let reply =
            replies.entry(folder.clone()).or_insert_with(|| cli(&sim, &["lineage", folder.to_str().unwrap()]).json());
        let states = |row: &Value| {
            row[0] == fact["from"] && row[1] == fact["kind"] && (row[2] == fact["to"] || fact["to"] == "*")
        };
        assert_eq!(reply["rows"].as_array().unwrap().iter().any(states), fact["holds"], "{fact}");
        checked += 1;
    }
    assert_eq!((checked, skipped), (19, 14));
}

#[test]
#[ignore = "reads ../shared"]
fn each_kind_of_miss_in_lineage_is_mended() {
    let sim = Sim::start();
    let cases = json_lines("cases/lineage/expected.jsonl");
    assert_eq!(cases.len(), 38);
    for case in cases {
        let folder = data("cases/lineage").join(case["case"].as_str().unwrap());
        let rows =
            |more: &[&str]| cli(&sim, &[&["lineage", folder.to_str().unwrap()], more].concat()).json()["rows"].clone();
        let listed = |key: &str| case[key].as_array().cloned().unwrap_or_default();
        let links =
            case["upstream"].as_str().map_or_else(|| rows(&[]), |object| rows(&[object, "--direction", "upstream"]));
        let is_there = |link: &Value| {
            let fits = |row: &Value, at: usize| {
                patterns_meet(link[at].as_str().unwrap(), &row[at].as_str().unwrap().replace(":dbo.", ":"))
            };
            links.as_array().unwrap().iter().any(|row| (0..3).all(|at| fits(row, at)))
        };
        assert!(listed("links").iter().all(is_there) && !listed("forbid").iter().any(is_there), "{case}: {links}");
        let unused = rows(&["--direction", "unused"]);
        assert!(
            unused.as_array().unwrap().iter().all(|row| !listed("used").contains(&json!([row[0], row[1], row[3]]))),
            "{case}"
        );
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_reported_situations_have_their_right_results() {
    let sim = Sim::start();
    let ask = |folder: &str, more: &[&str]| {
        cli(&sim, &[&["lineage", data("cases").join(folder).to_str().unwrap()], more].concat()).json()
    };
    for (folder, unused) in [
        ("composite-model/tmdl", json!(["Spare"])),
        ("unused-but-needed/calendar", json!(["Spare", "Week to date"])),
        ("unused-but-needed/field-parameter", json!(["Spare"])),
        ("unused-but-needed/aggregation", json!(["Spare", "Units"])),
    ] {
        assert_eq!(column(&ask(&format!("reports/{folder}"), &["--direction", "unused"]), "name"), unused, "{folder}");
    }
    for (folder, more, wanted, unwanted) in [
        ("reports/composite-model/tmdl", &["Core.Sales.Units", "--direction", "downstream"][..], "visual:v", "Spare"),
        ("reports/composite-model/tmdl", &["Core.Sales.Qty", "--direction", "downstream"], "visual:v", "Spare"),
        ("reports/cte-write/delete", &[], r#""writes","Warehouse:Gold/table:dbo.people"#, "ranked"),
        (
            "reports/incremental-source/tmdl",
            &[],
            r#"table:Trips","sourced_from","External:sql.example.test/Fleet/table:dbo.trips"#,
            "?",
        ),
        ("reports/m-source-lost/if-else", &[], "Prod/table:dbo.orders", "Dev"),
        ("reports/m-source-lost/step-order", &[], "Prod/table:dbo.orders", "?"),
        ("reports/m-source-lost/native-query", &[], "table:MART.BASKETS", "?"),
        ("reports/m-source-lost/other-table", &[], r#""sourced_from","SemanticModel:Shop/table:Typed"#, "?"),
        ("answers/glob", &["LH.rates", "--direction", "upstream"], "api.example.test/rates", "?"),
        ("answers/view", &["V[N]", "--direction", "upstream"], "view:dbo.v", "Sum"),
        ("answers/fan", &["LH.a_out", "--direction", "upstream"], "a_in", "b_in"),
        ("answers/exec", &["--name", "DataPipeline:P"], r#""runs","Warehouse:DW/procedure:dbo.p"#, "?"),
    ] {
        let rows = ask(folder, more)["rows"].to_string();
        assert!(rows.contains(wanted) && !rows.contains(unwanted), "{folder}: {rows}");
    }
    assert_eq!(ask("answers/view", &["DW.dbo.t.note", "--direction", "downstream"])["breaks"], 0);
}
