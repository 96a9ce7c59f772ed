//! A schedule is switched on, but its end date has passed, so nothing runs.

use crate::analysis::ScheduleState;
use crate::analysis::review::{Check, Findings, Rule, Scope, Severity};

pub const RULE: Rule =
    Rule { name: "ended_schedule", severity: Severity::Risky, microsoft_ids: &[], check: Check::Estate(check) };

fn check(scope: &Scope, found: &mut Findings) {
    for item in &scope.home.items {
        let schedules = item.schedules.get().map_or(&[][..], Vec::as_slice);
        if let Some(ended) = schedules.iter().find(|schedule| schedule.state == ScheduleState::Ended)
            && schedules.iter().all(|schedule| schedule.state != ScheduleState::Running)
        {
            found.add(
                item,
                item.label(),
                ".schedules",
                1,
                format!("Its schedule, {}, no longer runs it. Move the end date.", ended.words),
            );
        }
    }
}

#[cfg(test)]
mod tests {

    #[test]
    fn finds_its_case_and_not_the_near_misses() {
        use crate::analysis::review::examples::{estate, found_in};
        use crate::analysis::{Schedule, ScheduleState};
        let estate = estate(&[("A.Notebook/n", ""), ("B.Notebook/n", ""), ("C.Notebook/n", "")]);
        for (item, state) in
            estate.items.iter().zip([ScheduleState::Ended, ScheduleState::Running, ScheduleState::Disabled])
        {
            item.schedules.get_or_init(|| vec![Schedule { words: "Daily".into(), state }]);
        }
        assert_eq!(found_in(&super::RULE, &estate), ["A"]);
    }
}
