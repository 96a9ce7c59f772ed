//! When a failed query is tried again, on either route.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::tds::{CONNECTION_LOST, LOGIN_TIMED_OUT, UNREACHED};
use super::{Address, server_error};
use crate::error::{Error, Kind};
use crate::progress;

/// The first retry is at once: most often a pooled connection had merely been dropped.
const PAUSES: [Duration; 4] =
    [Duration::ZERO, Duration::from_millis(200), Duration::from_millis(800), Duration::from_secs(3)];
/// A query that kills its session, or a port that is closed, gets this many tries and not all of the above.
const MOST_LOST_CONNECTIONS: usize = 3;
/// A database that has been idle takes 45 to 90 seconds to come back.
const TIME_TO_WAKE: Duration = Duration::from_secs(120);

/// Four tries a minute leave most of the hosted server's twenty calls to other queries.
const PAUSE_UNDER_A_QUOTA: Duration = Duration::from_secs(15);

pub struct Retries {
    longest_wake_pause: Duration,
    began: Instant,
    faults: usize,
    lost_connections: usize,
}

impl Retries {
    pub fn new() -> Self {
        Self { longest_wake_pause: PAUSES[3], began: Instant::now(), faults: 0, lost_connections: 0 }
    }

    pub fn under_a_quota() -> Self {
        Self { longest_wake_pause: PAUSE_UNDER_A_QUOTA, ..Self::new() }
    }

    /// Waits for the next try, or says that there is none.
    pub async fn pause_after(&mut self, error: &Error, address: &Address) -> bool {
        if error.kind != Kind::Transient {
            return false;
        }
        let waited = self.began.elapsed();
        let pause = if server_error::means_asleep(error) || error.has_code(LOGIN_TIMED_OUT) {
            progress::report(format!("Waiting for {} to wake, {} s so far", address.database, waited.as_secs()));
            (waited < TIME_TO_WAKE).then(|| waited.clamp(self.longest_wake_pause / 15, self.longest_wake_pause))
        } else {
            self.lost_connections += usize::from(error.has_code(CONNECTION_LOST) || error.has_code(UNREACHED));
            self.faults += 1;
            if self.lost_connections < MOST_LOST_CONNECTIONS { PAUSES.get(self.faults - 1).copied() } else { None }
        };
        let Some(pause) = pause else { return false };
        tracing::info!("retrying after {}", error.code.as_deref().unwrap_or("a network fault"));
        sleep(pause).await;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Settings, Sources};

    #[tokio::test(start_paused = true)]
    async fn a_sleeping_database_gets_two_minutes_and_other_faults_four_seconds() {
        let hosts = Settings::new(&Sources::default()).unwrap().hosts;
        let address = Address::new(&hosts, "a.database.fabric.microsoft.com", "db").unwrap();
        for (number, seconds) in [(40613, 120..124), (24804, 4..5), (208, 0..1)] {
            let error = server_error::from_number(number, "", None, &address);
            let began = Instant::now();
            let mut retries = Retries::new();
            while retries.pause_after(&error, &address).await {}
            assert!(seconds.contains(&began.elapsed().as_secs()), "{number}");
        }
    }
}
