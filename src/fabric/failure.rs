//! Reads the services' error bodies into one error with its code, request id and next step.

use serde_json::Value;

use super::response::Response;
use crate::config::Service;
use crate::error::{Error, Kind};
use crate::text::shorten;

/// A 429 that no pause cures: a capacity stays overloaded for hours.
pub const CAPACITY_OVERLOADED: &str = "CapacityLimitExceeded";

#[rustfmt::skip]
const HINTS: &[(&str, &str)] = &[
("3239575574", "INFO functions are refused here. Use INFO.VIEW.*, or fabric_describe_model."),
    ("RequestDeniedByInboundPolicy", "The workspace or tenant only takes requests through its private link. Use that network."),
    ("ItemHasProtectedLabel", "A sensitivity label protects the item. Only someone who may remove the label can read it."),
    (CAPACITY_OVERLOADED, "The workspace's capacity is overloaded, and turns work away. Try later, or have an admin scale it up."),
    ("CapacityNotActive", "The workspace's capacity is paused. An admin must resume it."),
    ("WorkspaceHasNoCapacityAssigned", "The workspace needs a Fabric capacity for this."),
    ("InsufficientScopes", "The application's registration lacks a delegated permission for this call."),
];

pub fn describe(service: Service, response: &Response) -> Error {
    let status = response.status.as_u16();
    let body: Value = response.json().unwrap_or_default();
    let mut error = from_body(&body);
    error.code = error.code.or(response.header("x-ms-error-code").map(str::to_owned));
    error.status = Some(status);
    error.kind = match status {
        // Fabric and Power BI also answer 401 to someone who lacks a right.
        401 if service == Service::OneLakeFiles || error.has_code("TokenExpired") => Kind::SignIn,
        401 | 403 => Kind::Forbidden,
        404 => Kind::NotFound,
        408 | 500 | 502..=504 => Kind::Transient,
        400..=428 => Kind::Rejected,
        _ => Kind::Other,
    };
    if body.is_null() {
        error.message = shorten(String::from_utf8_lossy(&response.body).trim(), 300).into_owned();
    }
    let headers = ["RequestId", "x-ms-request-id", "x-ms-activity-id"];
    let request_id = body["requestId"].as_str().or_else(|| headers.iter().find_map(|name| response.header(*name)));
    let code = error.code.as_ref().map(|code| format!(" {code}")).unwrap_or_default();
    let request_id = request_id.map(|id| format!(" (request id {id})")).unwrap_or_default();
    error.message = format!("{} answered {status}{code}: {}{request_id}", service.name(), error.message);
    error.hint = error.hint.or_else(|| match error.kind {
        Kind::Forbidden => Some("The signed-in user lacks the right. fabric_whoami shows who that is.".into()),
        Kind::SignIn => Some("A new token was turned down too. Try again, then run: fabric-mcp doctor".into()),
        Kind::Transient => Some("The fault is the service's, and it outlasted three retries. Try again later.".into()),
        _ => None,
    });
    error
}

/// Fabric's `{errorCode, message, moreDetails}`, or the `{error: {code, message}}` of the other services.
pub fn from_body(body: &Value) -> Error {
    let error = body.get("error").filter(|inner| inner.is_object()).unwrap_or(body);
    let details = error["moreDetails"].as_array().into_iter().flatten();
    let layers: Vec<&Value> = [error].into_iter().chain(details).collect();
    // Kusto's `@message` and Power BI's details say what their plain `message` does not.
    let power_bi = error["pbi.error"]["details"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|detail| detail["detail"]["value"].as_str());
    let mut messages: Vec<_> = layers
        .iter()
        .filter_map(|layer| layer["@message"].as_str().or(layer["message"].as_str()))
        .chain(power_bi.clone())
        .collect();
    messages.dedup();
    let codes: Vec<_> =
        layers.iter().filter_map(|layer| layer["errorCode"].as_str().or(layer["code"].as_str())).collect();
    // The telling code often sits under a plain `BadRequest`.
    let code = codes.iter().find(|code| **code != "BadRequest").or(codes.first());
    Error {
        kind: Kind::Other,
        status: None,
        subject: None,
        message: shorten(&without_privacy_tags(&messages.join(" ")), 2000).into_owned(),
        code: code.map(|&code| code.to_owned()),
        hint: HINTS
            .iter()
            .find(|(known, _)| codes.contains(known) || power_bi.clone().any(|code| code == *known))
            .map(|&(_, hint)| hint.to_owned()),
    }
}

/// Power BI wraps names in these, for its own logs.
pub fn without_privacy_tags(message: &str) -> String {
    let mut plain = message.to_owned();
    for tag in ["oii", "pii", "pi", "ccon"] {
        plain = plain.replace(&format!("<{tag}>"), "").replace(&format!("</{tag}>"), "");
    }
    plain
}
