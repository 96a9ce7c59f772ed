//! Entra's browser sign-in: a page with a button for each user, and the token endpoint.

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;
use url::Url;

use super::message::{Request, Response};
use crate::entra::resource_of;
use crate::{State, User};

#[derive(Clone)]
pub struct Grant {
    user: User,
    /// The parameters of the sign-in that it came from.
    asked: HashMap<String, String>,
    is_code: bool,
}

fn issue(state: &State, grant: Grant) -> String {
    let secret = uuid::Uuid::new_v4().to_string();
    state.grants.lock().unwrap().insert(secret.clone(), grant);
    secret
}

/// The form to post back when `user` signs in or, with no user, when the consent is declined.
pub fn authorize(state: &State, url: &Url, user: Option<&User>) -> Result<Vec<(&'static str, String)>, &'static str> {
    let asked: HashMap<_, _> = url.query_pairs().into_owned().collect();
    let get = |name: &str| asked.get(name).map_or("", String::as_str);
    let rules = [
        (get("redirect_uri").starts_with("http://localhost:"), "AADSTS50011: The redirect URI does not match."),
        (
            (get("response_type"), get("response_mode")) == ("code", "form_post"),
            "AADSTS70005: Unsupported response type.",
        ),
        (
            get("code_challenge_method") == "S256" && get("code_challenge").len() == 43,
            "AADSTS501491: Invalid code challenge.",
        ),
        (get("client_id").len() == 36, "AADSTS700016: The application was not found."),
        (
            !(get("prompt") == "select_account" && asked.contains_key("login_hint")),
            "AADSTS90100: login_hint does not go with select_account.",
        ),
    ];
    rules.iter().try_for_each(|(holds, error)| if *holds { Ok(()) } else { Err(*error) })?;
    let mut form = vec![("state", get("state").to_owned())];
    match user {
        Some(user) => {
            let tenant = url.path_segments().unwrap().next().unwrap().parse().unwrap_or(user.tenant);
            form.push(("code", issue(state, Grant { user: User { tenant, ..user.clone() }, asked, is_code: true })));
        }
        None => form.extend([
            ("error", "access_denied".into()),
            ("error_description", "AADSTS65004: User declined to consent to access the app.".into()),
        ]),
    }
    Ok(form)
}

pub fn route(state: &State, request: &Request) -> Result<Response, Response> {
    match (&*request.method, &request.segments()[..]) {
        ("GET", [_, "oauth2", "v2.0", "authorize"]) => {
            page(state, request).map_err(|error| Response::bytes(400, "text/html", error))
        }
        // Microsoft's own libraries begin here.
        ("GET", [tenant, "v2.0", ".well-known", "openid-configuration"]) => {
            let url = |path| format!("https://{}/{tenant}/{path}", request.host);
            Response::ok(
                json!({"authorization_endpoint": url("oauth2/v2.0/authorize"), "token_endpoint": url("oauth2/v2.0/token"), "issuer": url("v2.0")}),
            )
        }
        ("GET", ["common", "discovery", "instance"]) => Response::ok(json!({"metadata": []})),
        ("POST", [_, "oauth2", "v2.0", "token"]) => token(state, request)
            .map_err(|error| Response::json(400, &json!({"error": "invalid_grant", "error_description": error}))),
        _ => Err(Response::bytes(404, "text/html", "")),
    }
}

fn page(state: &State, request: &Request) -> Result<Response, &'static str> {
    let url = Url::parse(&format!("https://{}{}", request.host, request.target)).unwrap();
    let users = [crate::sample::engineer(), crate::sample::consultant()];
    let mut html = String::from("<!doctype html><title>Stand-in sign-in</title>");
    for user in users.iter().map(Some).chain([None]) {
        let field = |(name, value)| format!("<input type=hidden name={name} value=\"{value}\">");
        let fields: String = authorize(state, &url, user)?.into_iter().map(field).collect();
        let (target, label) = (request.query("redirect_uri").unwrap(), user.map_or("Decline", |user| &user.name));
        html += &format!("<form method=post action=\"{target}\">{fields}<button>{label}</button></form>");
    }
    Ok(Response::bytes(200, "text/html", html))
}

fn token(state: &State, request: &Request) -> Result<Response, &'static str> {
    let form: HashMap<_, _> = url::form_urlencoded::parse(&request.body).into_owned().collect();
    let get = |name: &str| form.get(name).map_or("", String::as_str);
    let grant = match get("grant_type") {
        "authorization_code" => state.grants.lock().unwrap().remove(get("code")).filter(|grant| grant.is_code),
        "refresh_token" => {
            state.grants.lock().unwrap().get(get("refresh_token")).filter(|grant| !grant.is_code).cloned()
        }
        _ => None,
    };
    let grant = grant
        .filter(|grant| grant.asked["client_id"] == get("client_id"))
        .ok_or("AADSTS70008: The grant has expired or was used.")?;
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, get("code_verifier").as_bytes()));
    if grant.is_code
        && (grant.asked["code_challenge"] != challenge || grant.asked["redirect_uri"] != get("redirect_uri"))
    {
        return Err("AADSTS501481: The code verifier or the redirect URI does not match.");
    }
    let [resource] = get("scope").split(' ').filter_map(resource_of).collect::<Vec<_>>()[..] else {
        return Err("AADSTS28000: The scope must name exactly one resource.");
    };
    let life = state.switches().token_life;
    let access = state.issue(&grant.user, resource);
    let id_token = crate::entra::id_token(&grant.user);
    let refresh = grant.asked["scope"]
        .contains("offline_access")
        .then(|| issue(state, Grant { is_code: false, ..grant.clone() }));
    Ok(Response::json(
        200,
        &json!({"token_type": "Bearer", "expires_in": life.as_secs(), "access_token": access, "id_token": id_token, "refresh_token": refresh}),
    ))
}
