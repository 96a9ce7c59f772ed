//! A pipeline's activities in their order, as in `A > B + C > for each [D]`.

use std::collections::HashMap;

use crate::analysis::syntax::json::{Document, Json};
use crate::text::is_among;

/// They move no data and start nothing.
const BOOKKEEPING: &str = "SetVariable AppendVariable Wait Lookup GetMetadata Filter Fail";
const NAMED_IN_A_STAGE: usize = 6;

/// `name` gives a better name for an activity, if it has one.
pub fn of_pipeline(text: &str, name: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let document = Document::parse(text).ok()?;
    sequence(document.root().at("properties.activities"), name)
}

fn sequence(activities: Json, name: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let activities: Vec<_> = activities.elements().collect();
    let places: HashMap<_, _> = activities.iter().map(|activity| activity.at("name").text()).zip(0..).collect();
    let mut waiting = vec![0; activities.len()];
    let mut onward = vec![Vec::new(); activities.len()];
    for (place, activity) in activities.iter().enumerate() {
        for before in activity.at("dependsOn").elements().filter_map(|it| places.get(&it.at("activity").text())) {
            waiting[place] += 1;
            onward[*before].push(place);
        }
    }
    let words: Vec<_> = activities.iter().map(|activity| describe(*activity, name)).collect();
    // An activity that is left out takes no stage of its own.
    let mut stage_of = vec![0; activities.len()];
    let mut ready: Vec<_> = (0..activities.len()).filter(|&place| waiting[place] == 0).collect();
    while let Some(place) = ready.pop() {
        for &next in &onward[place] {
            stage_of[next] = stage_of[next].max(stage_of[place] + usize::from(words[place].is_some()));
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready.push(next);
            }
        }
    }
    let mut steps: Vec<_> =
        words.into_iter().enumerate().filter_map(|(place, own)| Some((stage_of[place], own?))).collect();
    steps.sort_by_key(|(stage, _)| *stage);
    let mut stages = Vec::new();
    for stage in steps.chunk_by(|one, other| one.0 == other.0) {
        let mut names: Vec<_> = stage.iter().take(NAMED_IN_A_STAGE).map(|(_, own)| own.clone()).collect();
        if stage.len() > NAMED_IN_A_STAGE {
            names.push(format!("{} more", stage.len() - NAMED_IN_A_STAGE));
        }
        stages.push(names.join(" + "));
    }
    if stages.is_empty() { None } else { Some(stages.join(" > ")) }
}

fn describe(activity: Json, name: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let kind = activity.at("type").text().unwrap_or_default();
    if activity.at("state").text() == Some("Inactive") || is_among(kind, BOOKKEEPING) {
        return None;
    }
    let own = activity.at("typeProperties");
    let either = |branches: Vec<Json>| {
        let taken: Vec<_> = branches.into_iter().filter_map(|branch| sequence(branch, name)).collect();
        if taken.is_empty() { None } else { Some(format!("by condition [{}]", taken.join(" | "))) }
    };
    let words = match kind {
        "ForEach" => format!("for each [{}]", sequence(own.at("activities"), name)?),
        "Until" => format!("repeat [{}]", sequence(own.at("activities"), name)?),
        "IfCondition" => either(vec![own.at("ifTrueActivities"), own.at("ifFalseActivities")])?,
        "Switch" => either(
            own.at("cases").elements().map(|case| case.at("activities")).chain([own.at("defaultActivities")]).collect(),
        )?,
        _ => {
            let own_name = activity.at("name").text().unwrap_or(kind);
            name(own_name).unwrap_or_else(|| own_name.to_owned())
        }
    };
    let mut outcomes =
        activity.at("dependsOn").elements().flat_map(|it| it.at("dependencyConditions").elements()).peekable();
    let only_on_failure = outcomes.peek().is_some() && outcomes.all(|outcome| outcome.text() == Some("Failed"));
    Some(if only_on_failure { format!("{words} (on failure)") } else { words })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn activities_come_in_the_order_of_their_dependencies() {
        let step = |name: &str, kind: &str, after: &str, outcome: &str| json!({"name": name, "type": kind, "dependsOn": [{"activity": after, "dependencyConditions": [outcome]}]});
        let mut each = step("Loop", "ForEach", "List", "Succeeded");
        each["typeProperties"] = json!({"activities": [{"name": "Inner", "type": "Copy"}]});
        let activities = json!([
            step("Mail", "Office365Outlook", "Loop", "Failed"),
            each,
            step("List", "Lookup", "First", "Succeeded"),
            step("Beside", "Copy", "First", "Succeeded"),
            {"name": "First", "type": "TridentNotebook"},
            {"name": "Off", "type": "Copy", "state": "Inactive"},
        ]);
        let text = json!({"properties": {"activities": activities}}).to_string();
        let order = super::of_pipeline(&text, &|name| (name == "First").then(|| "Notebook".into()));
        assert_eq!(order.unwrap(), "Notebook > for each [Inner] + Beside > Mail (on failure)");
    }
}
