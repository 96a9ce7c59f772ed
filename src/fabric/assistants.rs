//! Asks a data agent through the Assistants API, for where the MCP route is absent.

use std::sync::Arc;

use serde_json::Value;

use super::http::Http;
use super::request::{NonGet, Request};
use crate::config::{AgentAddress, AgentSettings};
use crate::error::{Error, Result};
use crate::progress;

/// Deletes the thread however the question ends: answered, failed, timed out or cancelled.
struct Thread<'a> {
    http: &'a Arc<Http>,
    agent: &'a AgentAddress,
    id: String,
}

impl Drop for Thread<'_> {
    fn drop(&mut self) {
        self.http.send_in_any_case(Request::of(NonGet::DeleteThread { agent: self.agent, thread: &self.id }));
    }
}

fn id_of(created: Value) -> Result<String> {
    created["id"].as_str().map(str::to_owned).ok_or_else(|| Error::new("The agent's reply has no id."))
}

async fn create(http: &Http, what: NonGet<'_>) -> Result<String> {
    id_of(http.json(&Request::of(what)).await?)
}

pub async fn ask(http: &Arc<Http>, settings: &AgentSettings, agent: &AgentAddress, question: &str) -> Result<String> {
    let assistant = create(http, NonGet::CreateAssistant { agent }).await?;
    // A tag that is new makes a thread that is new.
    let tagged = Request::under_agent(agent, "__private/aiassistant/threads/fabric")
        .query("tag", &format!("\"{}\"", uuid::Uuid::new_v4()));
    let id = match http.json(&tagged).await {
        Err(error) if matches!(error.status, Some(404 | 405)) => create(http, NonGet::CreateThread { agent }).await?,
        found => id_of(found?)?,
    };
    let thread = Thread { http, agent, id };
    create(http, NonGet::AddQuestion { agent, thread: &thread.id, question }).await?;
    let run = create(http, NonGet::RunThread { agent, thread: &thread.id, assistant: &assistant }).await?;
    loop {
        progress::report("The agent is working on the question");
        tokio::time::sleep(settings.poll_interval).await;
        let state: Value = http.json(&Request::conversation(agent, &["threads", &thread.id, "runs", &run])).await?;
        match state["status"].as_str().unwrap_or("unknown") {
            "queued" | "in_progress" => {}
            "completed" => break,
            other => {
                return Err(Error::new(format!(
                    "The agent's run ended as `{other}`. {}",
                    state["last_error"]["message"].as_str().unwrap_or_default()
                )));
            }
        }
    }
    let messages: Value =
        http.json(&Request::conversation(agent, &["threads", &thread.id, "messages"]).query("order", "asc")).await?;
    let replies = messages["data"].as_array().into_iter().flatten().filter(|message| message["role"] == "assistant");
    let texts: Vec<_> = replies
        .flat_map(|reply| reply["content"].as_array().into_iter().flatten())
        .filter_map(|block| block["text"]["value"].as_str())
        .collect();
    if texts.is_empty() { Err(Error::new("The agent gave no answer.")) } else { Ok(texts.join("\n\n")) }
}
