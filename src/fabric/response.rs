//! A reply that has been read whole.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER, WWW_AUTHENTICATE};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    pub fn header(&self, name: impl reqwest::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.header(RETRY_AFTER)?.trim().parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()))
    }

    /// What a 401 demands of the next sign-in, in base64. Only base64 is taken, since it goes into a command.
    pub(super) fn claims_challenge(&self) -> Option<&str> {
        let mut challenges = self.headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let (claims, _) = challenges.find_map(|challenge| challenge.split_once("claims=\"")?.1.split_once('"'))?;
        claims.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte)).then_some(claims)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(self.json_text()).map_err(unreadable)
    }

    /// Power BI puts a byte order mark before its JSON.
    pub fn json_text(&self) -> &[u8] {
        self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body)
    }

    /// A hosted MCP server's answer: plain JSON, or the event that holds it. Null if the events end without one.
    pub fn rpc_answer(&self) -> Result<Value> {
        if !self.header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/event-stream")) {
            return self.json();
        }
        for event in String::from_utf8_lossy(self.json_text()).replace("\r\n", "\n").split("\n\n") {
            let data: Vec<_> = event.lines().filter_map(|line| line.strip_prefix("data:")).collect();
            if let Ok(message) = serde_json::from_str::<Value>(&data.join("\n"))
                && message.get("method").is_none()
            {
                return Ok(message);
            }
        }
        Ok(Value::Null)
    }
}

pub fn unreadable(error: serde_json::Error) -> Error {
    Error::new(format!("The service's reply cannot be read: {error}"))
}
