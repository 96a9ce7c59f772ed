//! Asks a published data agent through its MCP endpoint.

use std::sync::Arc;

use serde_json::{Value, json};

use super::assistants;
use super::http::{Http, Response};
use super::request::{NonGet, Request};
use crate::config::{AgentAddress, AgentSettings};
use crate::error::{Error, Kind, Result};
use crate::progress;

const PROTOCOL: &str = "2025-06-18";

pub async fn ask(http: &Arc<Http>, settings: &AgentSettings, agent: &AgentAddress, question: &str) -> Result<String> {
    let mut session = Session { http, agent, settings, headers: Vec::new() };
    let answer = async {
        match session.open().await {
            Ok(()) => session.ask(question).await,
            Err(error) if matches!(error.status, Some(404 | 405)) => {
                assistants::ask(http, settings, agent, question).await.map_err(|second| match second.status {
                    // That route is retired, so its own refusal says little.
                    Some(status) => {
                        Error { message: format!("{} The Assistants route answered {status}.", error.message), ..error }
                    }
                    None => second,
                })
            }
            Err(error) => Err(error),
        }
    };
    let late = |_| {
        Error::new(format!("The agent did not answer within {} seconds.", settings.timeout.as_secs()))
            .hint("Ask for less, or raise `poll_timeout`.")
    };
    tokio::time::timeout(settings.timeout, answer).await.map_err(late)?.map_err(|error| match error.kind {
        Kind::NotFound | Kind::Forbidden => error.hint(
            "The agent must be published, on a paid capacity, and the user must be able to read it and its sources.",
        ),
        _ => error,
    })
}

struct Session<'a> {
    http: &'a Http,
    agent: &'a AgentAddress,
    settings: &'a AgentSettings,
    headers: Vec<(&'static str, String)>,
}

impl Session<'_> {
    async fn open(&mut self) -> Result<()> {
        let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        let response = self
            .send(Some(1), "initialize", json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client}))
            .await?;
        self.headers.push((
            "MCP-Protocol-Version",
            result(&response)?["protocolVersion"].as_str().unwrap_or(PROTOCOL).to_owned(),
        ));
        self.headers.extend(response.header("Mcp-Session-Id").map(|id| ("Mcp-Session-Id", id.to_owned())));
        Ok(())
    }

    async fn ask(&self, question: &str) -> Result<String> {
        self.send(None, "notifications/initialized", json!({})).await?;
        let listed = result(&self.send(Some(2), "tools/list", json!({})).await?)?;
        let tool = &listed["tools"][0];
        let schema = &listed["tools"][0]["inputSchema"];
        let argument =
            schema["required"][0].as_str().or_else(|| Some(schema["properties"].as_object()?.keys().next()?));
        let argument = argument.ok_or_else(|| Error::of(Kind::NotFound, "The agent offers nothing to ask."))?;
        progress::report("The agent is working on the question");
        let called = result(
            &self.send(Some(3), "tools/call", json!({"name": tool["name"], "arguments": {argument: question}})).await?,
        )?;
        let text = |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => text.to_owned(),
            None => format!(
                "[The agent attached {}, which is not shown.]",
                block["resource"]["uri"].as_str().unwrap_or("a file")
            ),
        };
        let answer = called["content"].as_array().into_iter().flatten().map(text).collect::<Vec<_>>().join("\n\n");
        if called["isError"] == true || answer.is_empty() {
            Err(Error::new(format!("The agent gave no answer. {answer}")))
        } else {
            Ok(answer)
        }
    }

    async fn send(&self, id: Option<u8>, method: &str, params: Value) -> Result<Response> {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if let Some(id) = id {
            message["id"] = id.into();
        }
        let mut request =
            Request::of(NonGet::AgentMcp { agent: self.agent, message }).with_timeout(self.settings.timeout * 2);
        // After a gateway's timeout the agent is still at work, and each question is billed.
        if method == "tools/call" {
            request = request.only_once();
        }
        self.http.send(&self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))).await
    }
}

fn result(response: &Response) -> Result<Value> {
    let mut message = response.rpc_answer()?;
    let said = message["error"]["message"].as_str().unwrap_or("its reply ended early").to_owned();
    message.get_mut("result").map(Value::take).ok_or_else(|| Error::new(format!("The agent failed: {said}")))
}
