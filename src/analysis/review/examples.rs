//! Small estates for the rules' tests. Each function gives the last name of every object that a rule finds.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Coverage, Rule, Scope, apply};
use crate::analysis::{Definition, Estate, Part};

pub const MODEL: &str = "M.SemanticModel/definition/model.tmdl";

pub fn id_of(name: &str) -> Uuid {
    Uuid::from_u128(name.bytes().fold(1, |sum, byte| sum << 8 | u128::from(byte)))
}

pub fn estate(files: &[(&str, &str)]) -> Estate {
    let mut items = BTreeMap::<&str, Definition>::new();
    for (path, text) in files {
        let (folder, part) = path.split_once('/').unwrap();
        let (name, kind) = folder.split_once('.').unwrap();
        let item = Definition {
            kind: kind.into(),
            name: name.into(),
            folder: folder.into(),
            logical_id: Some(id_of(name)),
            ..Definition::default()
        };
        let item = items.entry(folder).or_insert(item);
        item.parts.push(Part::new(part.into(), text.as_bytes()));
        item.columns.extend(crate::analysis::syntax::sql::declared_columns(text));
    }
    Estate::new("W".into(), None, items.into_values().map(Into::into).collect())
}

pub fn found_in(rule: &'static Rule, estate: &Estate) -> Vec<String> {
    let review = apply(&[rule], &Scope::new(&[estate], &estate.graph(), Coverage::Complete));
    assert_eq!(review.gaps, [""; 0]);
    review.findings.iter().map(|finding| finding.object.rsplit(':').next().unwrap().to_owned()).collect()
}

pub fn in_files(rule: &'static Rule, files: &[(&str, &str)]) -> Vec<String> {
    found_in(rule, &estate(files))
}

pub fn in_model(rule: &'static Rule, tmdl: &str) -> Vec<String> {
    in_files(rule, &[(MODEL, tmdl)])
}

/// `page` has the properties of the one page, which is called `P`.
pub fn in_page(rule: &'static Rule, tmdl: &str, page: &str, visuals: &[Value]) -> Vec<String> {
    let mut page: Value = serde_json::from_str(page).unwrap();
    page["displayName"] = "P".into();
    let binding = json!({"datasetReference": {"byPath": {"path": "../M.SemanticModel"}}});
    let mut files = vec![
        (MODEL.to_owned(), tmdl.to_owned()),
        ("R.Report/definition.pbir".to_owned(), binding.to_string()),
        ("R.Report/definition/pages/p/page.json".to_owned(), page.to_string()),
    ];
    for (number, visual) in visuals.iter().enumerate() {
        files.push((format!("R.Report/definition/pages/p/visuals/{number}/visual.json"), visual.to_string()));
    }
    in_files(rule, &files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>())
}

pub fn visual(name: &str, fields: &[Value]) -> Value {
    let projections: Vec<_> = fields.iter().map(|field| json!({"field": field})).collect();
    json!({"name": name, "visual": {"visualType": "card", "query": {"queryState": {"Values": {"projections": projections}}}}})
}

pub fn column_field(name: &str) -> Value {
    json!({"Column": {"Expression": {"SourceRef": {"Entity": "T"}}, "Property": name}})
}

pub fn measure_field(name: &str) -> Value {
    json!({"Measure": column_field(name)["Column"]})
}

/// The table `T` is in Direct Lake on a view, under this `directLakeBehavior`.
pub fn on_a_view(rule: &'static Rule, behavior: &str) -> Vec<String> {
    let source = r#"Sql.Database("x.datawarehouse.fabric.microsoft.com", "W")"#;
    let partition =
        "partition P = entity\n\t\tmode: directLake\n\t\tsource\n\t\t\tentityName: v\n\t\t\texpressionSource: E";
    let model =
        format!("model Model\n\tdirectLakeBehavior: {behavior}\nexpression E = {source}\ntable T\n\t{partition}");
    in_files(rule, &[("W.Warehouse/dbo/Views/v.sql", "CREATE VIEW v AS SELECT 1 a"), (MODEL, &model)])
}
