use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::*;

pub fn application_data(sim: &Sim) -> PathBuf {
    sim.home().join(if cfg!(windows) {
        r"AppData\Roaming"
    } else if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".config"
    })
}

pub fn desktop_config(sim: &Sim) -> PathBuf {
    application_data(sim).join("Claude").join("claude_desktop_config.json")
}

pub fn put(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn backups(path: &Path) -> Vec<Vec<u8>> {
    let files = fs::read_dir(path.parent().unwrap()).unwrap().map(|file| file.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == "bak")).map(|file| fs::read(file).unwrap()).collect()
}

/// Starts an entry with nothing but its own environment.
fn whoami(entry: &Value) -> Value {
    let mut command = Command::new(entry["command"].as_str().unwrap());
    command.env_clear().envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
    command.envs(entry["env"].as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
    Client::connect(command).call("fabric_whoami", json!({})).json()
}

#[test]
fn with_no_arguments_it_lists_and_its_commands_work() {
    let sim = Sim::start();
    let before = r#"{"mcpServers": {"other": {"command": "x"}}}"#;
    put(&desktop_config(&sim), before);
    let survey = cli(&sim, &["setup"]).ok();
    has(&survey, &["Claude Desktop", "other: another server", &engineer().name, "az's default"]);
    assert_eq!(fs::read_to_string(desktop_config(&sim)).unwrap(), before);
    assert!(sim.log().az.is_empty());
    for (_, arguments) in survey.lines().filter_map(|line| line.split_once(" setup add ")) {
        cli(&sim, &["setup", "add"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>()).ok();
    }
    let servers = read(&desktop_config(&sim))["mcpServers"].take();
    assert_eq!(servers.as_object().unwrap().keys().collect::<Vec<_>>(), ["other", "fabric-contoso", "fabric-fabrikam"]);
    let entry = &servers["fabric-fabrikam"];
    assert!(
        Path::new(entry["command"].as_str().unwrap()).starts_with(sim.home()),
        "a stable copy, in a path with spaces"
    );
    for (pin, value) in [
        ("AZ_SUBSCRIPTION", sim.world().accounts[1].id.to_string()),
        ("TENANT_ID", consultant().tenant.to_string()),
        ("USER", consultant().name),
    ] {
        assert_eq!(entry["env"][format!("FABRIC_MCP_{pin}")], value);
    }
    let me = whoami(entry);
    assert_eq!(
        (&me["instance"], &me["user"], &me["sql_token"]),
        (&json!("fabric-fabrikam"), &json!(consultant().name), &json!("ok"))
    );
}

#[test]
fn each_client_gets_its_own_shape() {
    let sim = Sim::start();
    cli(&sim, &["setup", "add"]).fails(&["No client was found", "--client"]);
    cli(&sim, &["setup", "add", "--client", "claude-code,vscode,copilot,cursor"]).ok();
    assert_eq!(sim.log().az.len(), 2, "one check of the sign-in");
    assert_eq!(read(&sim.home().join(".claude.json"))["mcpServers"]["fabric"]["type"], "stdio");
    assert_eq!(read(&application_data(&sim).join("Code/User/mcp.json"))["servers"]["fabric"]["type"], "stdio");
    assert_eq!(read(&sim.home().join(".copilot/mcp-config.json"))["mcpServers"]["fabric"]["tools"], json!(["*"]));
    assert_eq!(whoami(&read(&sim.home().join(".cursor/mcp.json"))["mcpServers"]["fabric"])["user"], engineer().name);
}

#[test]
fn comments_order_and_line_ends_survive_adding_and_removing() {
    let sim = Sim::start();
    let path = application_data(&sim).join("Code/User/mcp.json");
    let before = "{\r\n\t// mine\r\n\t\"servers\": {\r\n\t\t\"z\": { \"command\": \"z\", \"env\": {\"API_KEY\": \"hunter2\"} }, /* keep */\r\n\t},\r\n\t\"inputs\": [1.50]\r\n}\r\n";
    put(&path, before);
    let diff = cli(&sim, &["setup", "add", "--dry-run"]).ok();
    has(&diff, &["would change", "+\"fabric\": {"]);
    assert!(!diff.contains("hunter2") && backups(&path).is_empty() && fs::read_to_string(&path).unwrap() == before);
    cli(&sim, &["setup", "add"]).ok();
    assert_eq!(backups(&path), [before.as_bytes()]);
    has(&cli(&sim, &["setup", "add"]).ok(), &["up to date"]);
    cli(&sim, &["setup", "remove", "z"]).fails(&["another server's", "--force"]);
    cli(&sim, &["setup", "remove", "fabrik"]).fails(&["`fabric`"]);
    cli(&sim, &["setup", "remove", "fabric"]).ok();
    assert_eq!(fs::read_to_string(&path).unwrap(), before);
}

#[test]
fn a_config_saved_by_windows_tools_is_read_and_written_without_a_mark() {
    let sim = Sim::start();
    let text = "\u{feff}{\r\n  \"theme\": \"mørk\"\r\n}";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        put(&desktop_config(&sim), bytes);
        cli(&sim, &["setup", "add"]).ok();
        let config = read(&desktop_config(&sim));
        assert!(config["theme"] == "mørk" && config["mcpServers"]["fabric"].is_object());
    }
}

#[test]
fn a_file_that_does_not_parse_or_a_failed_sign_in_changes_nothing() {
    let sim = Sim::start();
    for (content, cause) in [
        (&b"{\n\"mcpServers\": {},\n}"[..], "line 3"),
        (b"{\"a\": \"\xf8\"}", "not UTF-8"),
        (b"[]", "not a JSON object"),
        (b"{\"mcpServers\": []}", "not an object"),
        (b"{\"mcpServers\": {}, \"mcpServers\": {\"a\": {}}}", "twice"),
        (b"{\"mcpServers\": {\"fabric\": {\"command\": \"npx\"}}}", "another server's"),
    ] {
        put(&desktop_config(&sim), content);
        cli(&sim, &["setup", "add", "--client", "cursor,claude-desktop"]).fails(&[cause]);
        assert_eq!(fs::read(desktop_config(&sim)).unwrap(), content);
    }
    cli(&sim, &["setup", "add", "--client", "cursor", "--az-subscription", "Nope"])
        .fails(&["nothing was written", "no login"]);
    assert!(!sim.home().join(".cursor").exists());
}

#[test]
fn an_update_keeps_who_the_entry_is_and_its_other_settings() {
    let sim = Sim::start();
    let env = json!({"FABRIC_MCP_AZ_SUBSCRIPTION": "Fabrikam Prod (EU)", "FABRIC_MCP_MAX_ROWS": "50"});
    put(
        &desktop_config(&sim),
        json!({"mcpServers": {"fabric": {"command": "python", "args": ["server.py"], "env": env, "disabled": false}}})
            .to_string(),
    );
    let entry = |arguments: &[&str]| {
        cli(&sim, arguments).ok();
        read(&desktop_config(&sim))["mcpServers"]["fabric"].take()
    };
    let moved = entry(&["setup", "add", "--sql-timeout", "300"]);
    assert_eq!((&moved["args"], &moved["disabled"]), (&json!([]), &json!(false)));
    assert_eq!(
        ["USER", "MAX_ROWS", "SQL_TIMEOUT"].map(|name| moved["env"][format!("FABRIC_MCP_{name}")].clone()),
        [&*consultant().name, "50", "300"]
    );
    assert_eq!(whoami(&entry(&["setup", "add", "--az-subscription", "Contoso Retail"]))["user"], engineer().name);
}

/// It runs until its input ends.
fn start_from_desktops_folder(sim: &Sim, name: &str) -> std::process::Child {
    let program = sim.home().join("AnthropicClaude").join(name);
    fs::create_dir_all(program.parent().unwrap()).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(sim.browser(), &program).unwrap();
    #[cfg(windows)]
    fs::copy(sim.browser(), &program).unwrap();
    Command::new(program)
        .env_clear()
        .envs(sim.env())
        .env_remove("AZURE_CONFIG_DIR")
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
fn it_refuses_or_waits_while_claude_desktop_runs_but_not_for_its_service() {
    let sim = Sim::start();
    let mut service = start_from_desktops_folder(&sim, "cowork-svc.exe");
    let mut desktop = start_from_desktops_folder(&sim, "claude.exe");
    put(&desktop_config(&sim), "{}");
    cli(&sim, &["setup", "add"]).fails(&["Claude Desktop is running", "--wait"]);
    let mut waiting = product(&sim, &[])
        .args(["setup", "add", "--wait"])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut errors = std::io::BufRead::lines(std::io::BufReader::new(waiting.stderr.take().unwrap()));
    has(&errors.next().unwrap().unwrap(), &["Waiting for Claude Desktop"]);
    put(&desktop_config(&sim), r#"{"savedOnQuit": true}"#);
    desktop.wait().unwrap();
    assert!(waiting.wait().unwrap().success());
    service.wait().unwrap();
    let config = read(&desktop_config(&sim));
    assert!(config["savedOnQuit"] == true && config["mcpServers"]["fabric"].is_object());
}

#[test]
fn companions_come_only_when_asked_and_with_a_warning() {
    let sim = Sim::start();
    put(&desktop_config(&sim), "");
    cli(&sim, &["setup", "fabric-core"]).fails(&["`npx` is not on PATH"]);
    put(&sim.browser().with_file_name(if cfg!(windows) { "npx.cmd" } else { "npx" }), "");
    has(&cli(&sim, &["setup", "powerbi", "--package-version", "1.2.3"]).ok(), &["CAN WRITE"]);
    has(&cli(&sim, &["setup", "fabric-core"]).ok(), &["CAN WRITE"]);
    let servers = read(&desktop_config(&sim))["mcpServers"].take();
    assert_eq!(
        servers["powerbi-mcp-server"]["args"],
        json!(["-y", "@microsoft/powerbi-modeling-mcp@1.2.3", "--start", "--readonly"])
    );
    assert_eq!(servers["powerbi-mcp-write"]["args"][3], "--readwrite");
    assert_eq!(servers["fabric-core"]["args"][2], "https://api.fabric.microsoft.com/v1/mcp/core");
    cli(&sim, &["setup", "remove", "powerbi-mcp-write"]).ok();
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_permissions_stay() {
    use std::os::unix::fs::PermissionsExt;

    let sim = Sim::start();
    let real = sim.home().join("dotfiles/claude.json");
    put(&real, "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&real, sim.home().join(".claude.json")).unwrap();
    cli(&sim, &["setup", "add"]).ok();
    assert!(sim.home().join(".claude.json").is_symlink() && read(&real)["mcpServers"]["fabric"].is_object());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(windows)]
#[test]
fn an_msix_install_gets_its_own_file_begun_from_the_classic_one() {
    let sim = Sim::start();
    cli(&sim, &["setup", "add", "--client", "claude-desktop", "--name", "old"]).ok();
    let classic = fs::read(desktop_config(&sim)).unwrap();
    let package = sim.home().join(r"AppData\Local\Packages\Claude_pzs8sxrjxfjjc");
    let live = package.join(r"LocalCache\Roaming\Claude\claude_desktop_config.json");
    fs::create_dir_all(&package).unwrap();
    cli(&sim, &["setup", "add"]).ok();
    assert_eq!(fs::read(desktop_config(&sim)).unwrap(), classic);
    assert!(read(&live)["mcpServers"]["old"].is_object());
    assert_eq!(whoami(&read(&live)["mcpServers"]["fabric"])["user"], engineer().name);
    cli(&sim, &["setup", "remove", "old"]).ok();
    cli(&sim, &["doctor"]).fails(&["The entry old is in", "but this install reads"]);
    fs::create_dir_all(package.with_file_name("Claude_other")).unwrap();
    cli(&sim, &["setup", "add"]).fails(&["several packages", "--file"]);
}

#[test]
fn only_a_flag_or_a_file_changes_who_an_entry_is() {
    let sim = Sim::start();
    let old = json!({"command": "fabric-mcp", "args": ["--az-subscription", "Contoso Retail", "--max-rows=9"]});
    put(&desktop_config(&sim), json!({"mcpServers": {"fabric": old}}).to_string());
    put(&sim.home().join("c.json"), r#"{"az_subscription": "Contoso Retail"}"#);
    let user_after = |settings: &[(&str, &str)], flags: &[&str]| {
        let said = run(product(&sim, settings).args(["setup", "add"]).args(flags), b"").ok();
        (whoami(&read(&desktop_config(&sim))["mcpServers"]["fabric"])["user"].take(), said.contains("It changes to"))
    };
    assert_eq!(user_after(&[], &["--az-subscription", "Fabrikam Prod (EU)"]).0, consultant().name);
    assert_eq!(user_after(&[("AZ_SUBSCRIPTION", "Contoso Retail")], &[]), (json!(consultant().name), false));
    assert_eq!(user_after(&[], &["--config", "c.json"]), (json!(engineer().name), true));
}

#[test]
fn commands_run_at_once_all_land() {
    let sim = Sim::start();
    let add = |name: usize| {
        let mut command = product(&sim, &[]);
        command.args(["setup", "add", "--client", "cursor", "--name", &format!("fabric-{name}")]);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    for mut running in (0..6).map(add).collect::<Vec<_>>() {
        assert!(running.wait().unwrap().success());
    }
    assert_eq!(read(&sim.home().join(".cursor/mcp.json"))["mcpServers"].as_object().unwrap().len(), 6);
}

#[test]
fn a_dry_run_shows_our_entry_alone() {
    let sim = Sim::start();
    let theirs = json!({"command": "db", "args": ["-p", "hunter2"]});
    put(&desktop_config(&sim), json!({"mcpServers": {"db": theirs}}).to_string());
    for flags in [&[][..], &["--name", "db", "--force"]] {
        let shown = run(product(&sim, &[]).args(["setup", "add", "--dry-run"]).args(flags), b"").ok();
        assert!(shown.contains("FABRIC_MCP_TENANT_ID") && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn another_vendors_fabric_mcp_is_not_replaced() {
    let sim = Sim::start();
    let program = sim.home().join("theirs").join("fabric-mcp");
    put(&program, "#!/usr/bin/python");
    for theirs in [
        json!({"command": program}),
        json!({"command": "fabric-mcp", "args": ["--transport", "stdio"], "env": {"FABRIC_MCP_LOG_LEVEL": "info"}}),
    ] {
        put(&desktop_config(&sim), json!({"mcpServers": {"fabric": theirs}}).to_string());
        cli(&sim, &["setup", "add"]).fails(&["another server's", "--force"]);
    }
    put(
        &desktop_config(&sim),
        json!({"mcpServers": {"fabric": {"command": env!("CARGO_BIN_EXE_fabric-mcp")}}}).to_string(),
    );
    cli(&sim, &["setup", "add"]).ok();
}

#[test]
fn a_command_can_act_as_an_entry() {
    let sim = Sim::start();
    let add = ["setup", "add", "--name", "fabrikam", "--max-rows", "1", "--az-subscription"];
    cli(&sim, &[&add[..], &["Fabrikam Prod (EU)", "--client", "cursor"]].concat()).ok();
    let stray = [("AZ_SUBSCRIPTION", "Contoso Retail")];
    let me = run(product(&sim, &stray).args(["whoami", "--entry", "fabrikam"]), b"").json();
    assert_eq!((&me["instance"], &me["user"]), (&json!("fabrikam"), &json!(consultant().name)));
    let capped = cli(&sim, &["--entry", "fabrikam", "query", "Operations", "Plant", "SELECT 1 UNION SELECT 2"]).json();
    assert_eq!(capped["row_count"], 1);
    cli(&sim, &["whoami", "--instance", "fabrikam"]).fails(&["--entry fabrikam"]);
    let pinned = ["--az-subscription", "Contoso Retail", "--client", "cursor"];
    cli(&sim, &[&["setup", "add", "--name", "fabric-contoso"][..], &pinned].concat()).ok();
    cli(&sim, &["whoami", "--instance", "contoso"]).fails(&["--entry fabric-contoso"]);
    cli(&sim, &["--user", "x", "whoami", "--entry", "fabrikam"]).fails(&["--user cannot go with it"]);
    cli(&sim, &["whoami", "--entry", "fabrikan"]).fails(&["`fabrikam`"]);
    cli(&sim, &[&add[..], &["Contoso Retail", "--client", "copilot"]].concat()).ok();
    cli(&sim, &["whoami", "--entry", "fabrikam"]).fails(&["pinned differently"]);
}

#[test]
fn a_name_that_makes_a_tools_too_long_is_refused() {
    let sim = Sim::start();
    let add =
        |name: &str, tools| cli(&sim, &["setup", "add", "--client", "claude-code", "--name", name, "--tools", tools]);
    add(&"n".repeat(32), "all").fails(&["64 characters", "at most 31"]);
    add(&"n".repeat(31), "all").ok();
    add(&"n".repeat(32), "fabric_query").ok();
}
