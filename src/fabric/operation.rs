//! Waits for a long-running operation.

use std::time::{Duration, Instant};

use reqwest::StatusCode;
use serde_json::Value;
use uuid::Uuid;

use super::failure;
use super::http::{Http, Response};
use super::quota::is_scanning;
use super::request::Request;
use crate::error::{Error, Result};
use crate::progress;
use crate::sync::lock;

/// The service asks for 20 seconds even when the result takes one, and polls have a quota of their own.
const SHORTEST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const LONGEST_OPERATION: Duration = Duration::from_secs(15 * 60);

impl Http {
    /// The result, whether it comes at once or after a 202.
    pub async fn complete(&self, request: &Request) -> Result<Response> {
        let mut response = self.send(request).await?;
        if response.status != StatusCode::ACCEPTED {
            return Ok(response);
        }
        // `Location` is on another domain, so only its id is used, on our own host.
        let id = response.header("x-ms-operation-id").or_else(|| response.header("location")?.rsplit('/').next());
        let id = id.and_then(|id| Uuid::parse_str(id).ok());
        let id = id.ok_or_else(|| Error::new("Fabric accepted the request but named no operation to wait for."))?;
        let began = Instant::now();
        let mut polls = 0;
        while began.elapsed() < LONGEST_OPERATION {
            progress::report("Fabric is preparing the result");
            let longest = response.retry_after().unwrap_or(LONGEST_PAUSE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            // A scan has many operations, and each poll takes from the quota that their results need too.
            let pause = match (is_scanning(), polls) {
                (true, 0) => *lock(&self.usual_operation),
                (true, _) => began.elapsed(),
                (false, _) => began.elapsed() / 4,
            };
            tokio::time::sleep(pause.clamp(SHORTEST_PAUSE, longest)).await;
            polls += 1;
            let waited = began.elapsed();
            response = self.send(&Request::fabric(&format!("operations/{id}"))).await?;
            let state: Value = response.json()?;
            match state["status"].as_str() {
                Some("Succeeded") => {
                    // One that was ready at the first look may have been ready sooner.
                    *lock(&self.usual_operation) = if polls == 1 { waited.mul_f64(0.95) } else { waited };
                    return self.send(&Request::fabric(&format!("operations/{id}/result"))).await;
                }
                Some("Failed") => {
                    let error = failure::from_body(&state);
                    let code = error.code.as_deref().unwrap_or("no code");
                    let message = format!("Fabric's operation {id} failed ({code}): {}", error.message);
                    return Err(Error { message, ..error });
                }
                _ => {}
            }
        }
        Err(Error::new(format!("Fabric's operation {id} has not finished after 15 minutes.")))
    }
}
