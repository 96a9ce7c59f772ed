//! Places boxes in rows, each below those that feed it. Arrows that skip a row on their way to one box share a lane there.

use std::collections::HashMap;

pub const BOX_WIDTH: usize = 240;
const LANE_WIDTH: usize = 12;
const ROW_GAP: usize = 44;
const GAP: usize = 20;

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Of its middle.
    pub x: usize,
    /// Of its row.
    pub top: usize,
    pub bottom: usize,
}

pub struct Layout {
    pub width: usize,
    pub height: usize,
    pub boxes: Vec<Place>,
    /// For each arrow, its upper box, its lanes and its lower box.
    pub routes: Vec<Vec<Place>>,
}

impl Layout {
    pub fn new(heights: &[usize], arrows: &[(usize, usize)]) -> Self {
        // The first `count` places are boxes, and the rest lanes.
        let count = heights.len();
        let mut row_of = rows(count, arrows);
        let mut above = vec![Vec::new(); count];
        let mut lanes = HashMap::new();
        let mut routes = Vec::new();
        for &(from, to) in arrows {
            let (from, to) = if row_of[from] < row_of[to] { (from, to) } else { (to, from) };
            let mut route = vec![from];
            for row in row_of[from] + 1..row_of[to] {
                let lane = *lanes.entry((row, to)).or_insert(row_of.len());
                if lane == row_of.len() {
                    row_of.push(row);
                    above.push(Vec::new());
                }
                route.push(lane);
            }
            route.push(to);
            for pair in route.windows(2) {
                above[pair[1]].push(pair[0]);
            }
            routes.push(route);
        }
        let mut rows = vec![Vec::new(); row_of.iter().max().map_or(1, |last| last + 1)];
        for (place, &row) in row_of.iter().enumerate() {
            rows[row].push(place);
        }

        let room = |place: &usize| if *place < count { BOX_WIDTH + GAP } else { LANE_WIDTH };
        let width = GAP + rows.iter().map(|row| row.iter().map(room).sum::<usize>()).max().unwrap_or(0);
        let mut places = vec![Place::default(); row_of.len()];
        let mut top = GAP;
        for row in &mut rows {
            let pull =
                |fed_by: &[usize]| fed_by.iter().map(|&it| places[it].x).sum::<usize>().checked_div(fed_by.len());
            row.sort_by_cached_key(|&place| pull(&above[place]).unwrap_or(width));
            let bottom = top + row.iter().filter_map(|&place| heights.get(place)).max().unwrap_or(&0);
            let mut left = (width - row.iter().map(room).sum::<usize>()) / 2;
            for place in &*row {
                places[*place] = Place { x: left + room(place) / 2, top, bottom };
                left += room(place);
            }
            top = bottom + ROW_GAP;
        }
        let routes = routes.iter().map(|route| route.iter().map(|&place| places[place]).collect()).collect();
        Self { width, height: top - ROW_GAP + GAP, boxes: places[..count].into(), routes }
    }
}

/// Where arrows go in a circle, one of them goes back up.
pub fn rows(count: usize, arrows: &[(usize, usize)]) -> Vec<usize> {
    let mut rows = vec![0; count];
    let mut waiting = vec![0; count];
    let mut onward = vec![Vec::new(); count];
    for &(from, to) in arrows {
        waiting[to] += 1;
        onward[from].push(to);
    }
    let sources: Vec<_> = (0..count).filter(|&number| waiting[number] == 0).collect();
    let mut placed = vec![false; count];
    let mut ready: Vec<_> = (0..count).rev().chain(sources.clone()).collect();
    while let Some(number) = ready.pop() {
        if std::mem::replace(&mut placed[number], true) {
            continue;
        }
        for &to in onward[number].iter().filter(|&&to| placed[to]) {
            rows[number] = rows[number].max(rows[to] + 1);
        }
        for &to in onward[number].iter().filter(|&&to| !placed[to]) {
            rows[to] = rows[to].max(rows[number] + 1);
            waiting[to] -= 1;
            ready.extend((waiting[to] == 0).then_some(to));
        }
    }
    // What nothing feeds stands just above its first use.
    for source in sources {
        rows[source] = onward[source].iter().map(|&to| rows[to] - 1).min().unwrap_or(0);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_route_of_a_circle_leads_down() {
        let layout = Layout::new(&[40; 4], &[(0, 1), (1, 2), (2, 0), (2, 3), (3, 1)]);
        assert!(layout.routes.iter().all(|route| route.windows(2).all(|pair| pair[0].bottom < pair[1].top)));
    }

    #[test]
    fn no_arrow_runs_behind_a_box() {
        let layout = Layout::new(&[40; 4], &[(0, 1), (1, 2), (2, 3), (0, 3)]);
        let [_, lanes @ .., _] = &layout.routes[3][..] else { panic!() };
        assert_eq!(lanes.len(), 2);
        assert!(
            lanes
                .iter()
                .all(|lane| layout.boxes.iter().all(|at| at.top != lane.top || at.x.abs_diff(lane.x) > BOX_WIDTH / 2))
        );
    }
}
