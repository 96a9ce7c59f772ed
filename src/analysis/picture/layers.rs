//! Places boxes in rows, each below those that feed it. An arrow that skips a row gets a lane of its own there.

pub const BOX_WIDTH: usize = 320;
pub const BOX_HEIGHT: usize = 44;
const ROW_STEP: usize = 96;
const GAP: usize = 24;

/// The middle of a top edge.
type Point = (usize, usize);

pub struct Layout {
    pub width: usize,
    pub height: usize,
    pub boxes: Vec<Point>,
    /// For each arrow, its first box, its lanes and its last box.
    pub routes: Vec<Vec<Point>>,
}

impl Layout {
    pub fn new(count: usize, arrows: &[(usize, usize)]) -> Self {
        // The first `count` places are boxes, and the rest lanes.
        let (mut row_of, mut above) = (rows(count, arrows), vec![Vec::new(); count]);
        let route = |&(from, to): &(usize, usize)| {
            let mut route = vec![from];
            for row in row_of[from] + 1..row_of[to] {
                above.push(vec![route[route.len() - 1]]);
                route.push(row_of.len());
                row_of.push(row);
            }
            above[to].push(route[route.len() - 1]);
            route.push(to);
            route
        };
        let routes: Vec<_> = arrows.iter().map(route).collect();
        let mut rows = vec![Vec::new(); row_of.iter().max().map_or(1, |last| last + 1)];
        row_of.iter().enumerate().for_each(|(place, &row)| rows[row].push(place));

        let room = |place: &usize| if *place < count { BOX_WIDTH + GAP } else { GAP };
        let width = GAP + rows.iter().map(|row| row.iter().map(room).sum::<usize>()).max().unwrap_or(0);
        let mut points = vec![(0, 0); row_of.len()];
        for (index, row) in rows.iter_mut().enumerate() {
            let pull =
                |fed_by: &[usize]| fed_by.iter().map(|&it| points[it].0).sum::<usize>().checked_div(fed_by.len());
            row.sort_by_cached_key(|&place| pull(&above[place]).unwrap_or(width));
            let mut left = (width - row.iter().map(room).sum::<usize>()) / 2;
            for place in &*row {
                points[*place] = (left + room(place) / 2, GAP + index * ROW_STEP);
                left += room(place);
            }
        }
        let routes = routes.iter().map(|route| route.iter().map(|&place| points[place]).collect()).collect();
        Self {
            width,
            height: 2 * GAP + (rows.len() - 1) * ROW_STEP + BOX_HEIGHT,
            boxes: points[..count].into(),
            routes,
        }
    }
}

/// Where arrows go in a circle, one of them goes back up.
fn rows(count: usize, arrows: &[(usize, usize)]) -> Vec<usize> {
    let (mut rows, mut waiting, mut onward) = (vec![0; count], vec![0; count], vec![Vec::new(); count]);
    for &(from, to) in arrows {
        waiting[to] += 1;
        onward[from].push(to);
    }
    let sources: Vec<_> = (0..count).filter(|&number| waiting[number] == 0).collect();
    let (mut placed, mut ready) = (vec![false; count], Vec::from_iter((0..count).rev().chain(sources.clone())));
    while let Some(number) = ready.pop() {
        if std::mem::replace(&mut placed[number], true) {
            continue;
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
    fn no_arrow_runs_behind_a_box() {
        let layout = Layout::new(4, &[(0, 1), (1, 2), (2, 3), (0, 3)]);
        let [_, lanes @ .., _] = &layout.routes[3][..] else { panic!() };
        assert_eq!(lanes.len(), 2);
        assert!(
            lanes
                .iter()
                .all(|lane| layout.boxes.iter().all(|at| at.1 != lane.1 || at.0.abs_diff(lane.0) > BOX_WIDTH / 2))
        );
    }
}
