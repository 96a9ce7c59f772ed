//! Files in OneLake. Paths go by GUID, and cannot leave their item.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::http::{Http, Incoming};
use super::paging::Progress;
use super::request::Request;
use crate::config::Service;
use crate::error::{Error, Kind, Result};
use crate::table::Cell;

const VERSION: &str = "2023-08-03";

/// A file or folder.
#[derive(Clone)]
pub struct LakePath {
    http: Arc<Http>,
    workspace: Uuid,
    item: Uuid,
    segments: Vec<String>,
}

pub struct LakeEntry {
    pub name: String,
    /// `None` for a folder.
    pub size: Option<u64>,
    pub modified: Option<String>,
}

pub struct FileFacts {
    pub size: u64,
    pub modified: Option<String>,
    etag: Option<String>,
}

fn iso(http_date: &str) -> Option<String> {
    Some(chrono::DateTime::parse_from_rfc2822(http_date).ok()?.to_utc().format("%FT%TZ").to_string())
}

impl LakePath {
    pub fn root(http: &Arc<Http>, workspace: Uuid, item: Uuid) -> Self {
        Self { http: http.clone(), workspace, item, segments: Vec::new() }
    }

    pub fn join(&self, path: &str) -> Result<Self> {
        let added: Vec<_> = path.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")).collect();
        // The service drops dots and spaces from the end of a name, which would turn others into `..`.
        if added.iter().any(|segment| segment.trim_matches(['.', ' ']).is_empty()) {
            return Err(Error::new(format!("A path cannot leave its item: `{path}`"))
                .hint("Give it from the item's root, such as Files/landing."));
        }
        Ok(Self {
            segments: self.segments.iter().map(String::as_str).chain(added).map(str::to_owned).collect(),
            ..self.clone()
        })
    }

    pub fn parent(&self) -> Self {
        Self { segments: self.segments[..self.segments.len().saturating_sub(1)].to_vec(), ..self.clone() }
    }

    pub fn path(&self) -> String {
        self.segments.join("/")
    }

    pub fn name(&self) -> &str {
        self.segments.last().map_or("", String::as_str)
    }

    fn request(&self) -> Request {
        Request::get(Service::OneLakeFiles, &format!("{}/{}", self.workspace, self.item))
            .segments(&self.segments)
            .header("x-ms-version", VERSION)
    }

    async fn send(&self, request: &Request) -> Result<super::http::Response> {
        self.http.send(request).await.map_err(|error| match error.kind {
            Kind::Forbidden => error
                .hint("A Viewer has no access to files, and row or column security blocks it too. SQL may still work."),
            _ if error.status == Some(412) => error.hint("The file changed while it was being read. Try again."),
            _ => error,
        })
    }

    /// `None` for a folder.
    pub async fn facts(&self) -> Result<Option<FileFacts>> {
        let response = self.send(&self.request().head()).await?;
        Ok((response.header("x-ms-resource-type") != Some("directory")).then(|| FileFacts {
            size: response.header("content-length").and_then(|size| size.parse().ok()).unwrap_or(0),
            modified: response.header("last-modified").and_then(iso),
            etag: response.header("etag").map(str::to_owned),
        }))
    }

    pub async fn read(&self) -> Result<Bytes> {
        Ok(self.send(&self.request()).await?.body.into())
    }

    /// At most `bytes`, of a file whose size is not known.
    pub async fn read_start(&self, bytes: u64) -> Result<Bytes> {
        match self.send(&self.request().header("Range", format!("bytes=0-{}", bytes - 1))).await {
            Err(error) if error.status == Some(416) => Ok(Bytes::new()),
            response => Ok(response?.body.into()),
        }
    }

    pub async fn stream(&self) -> Result<Incoming> {
        self.http.stream(&self.request()).await
    }

    /// Every range comes from the version of the file that `facts` saw.
    pub async fn read_range(&self, facts: &FileFacts, range: Range<u64>) -> Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let request = self.request().header("Range", format!("bytes={}-{}", range.start, range.end - 1));
        let body =
            self.send(&facts.etag.iter().fold(request, |request, etag| request.header("If-Match", etag))).await?.body;
        if body.len() as u64 == range.end - range.start {
            Ok(body.into())
        } else {
            Err(Error::new("OneLake sent another range than the one asked for."))
        }
    }

    /// Stops after the page that reaches `most`, and then says that there are more.
    pub async fn list(&self, most: usize) -> Result<(Vec<LakeEntry>, bool)> {
        #[derive(Deserialize)]
        struct Page {
            paths: Vec<Listed>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            name: String,
            #[serde(default)]
            is_directory: Value,
            #[serde(default)]
            content_length: Value,
            last_modified: Option<String>,
        }

        let first = Request::get(Service::OneLakeFiles, &self.workspace.to_string()).header("x-ms-version", VERSION);
        let directory = format!("{}/{}", self.item, self.path());
        let first = first
            .query("resource", "filesystem")
            .query("recursive", "false")
            .query("directory", directory.trim_end_matches('/'));
        let mut entries = Vec::new();
        let mut pages = Progress::default();
        let mut request = first.clone();
        loop {
            let response = self.send(&request).await?;
            entries.extend(response.json::<Page>()?.paths.into_iter().map(|listed| {
                LakeEntry {
                    name: listed.name.rsplit('/').next().unwrap_or_default().to_owned(),
                    size: (Cell::from(&listed.is_directory).text() != "true")
                        .then(|| Cell::from(&listed.content_length).text().parse().unwrap_or(0)),
                    modified: listed.last_modified.as_deref().and_then(iso),
                }
            }));
            match pages.next(response.header("x-ms-continuation").map(str::to_owned))? {
                Some(token) if entries.len() < most => request = first.clone().query("continuation", &token),
                token => return Ok((entries, token.is_some())),
            }
        }
    }

    /// Each shortcut in the item: its path and its target as Fabric gives it.
    pub async fn shortcuts(&self) -> Result<Vec<(String, Value)>> {
        let all: Vec<Value> = self
            .http
            .list(&Request::fabric(&format!("workspaces/{}/items/{}/shortcuts", self.workspace, self.item)))
            .await?;
        let text = |value: &Value| value.as_str().unwrap_or_default().trim_matches('/').to_owned();
        Ok(all
            .into_iter()
            .map(|mut shortcut| {
                (format!("{}/{}", text(&shortcut["path"]), text(&shortcut["name"])), shortcut["target"].take())
            })
            .collect())
    }
}
