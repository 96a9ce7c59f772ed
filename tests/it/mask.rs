//! Which text is taken for a secret, and which is not.

use fabric_mcp::mask::mask;
use serde_json::{Value, json};

const SHORT: &[&str] = &["Zq7hunter2Xv9", "hunter2", "S3cr3t!Pw9", "Winter2024!", "Tr0ub4dor#3", "kX9mQ2vL8pW4"];
const LONG: &[&str] = &[
    "Zq7hunter2Xv9Ab3dEf6hIj9kLm2nOp5q",
    "0123456789abcdef0123456789abcdef0",
    "A1B2C3D4E5F6G7H8I9J0K1L2M3N4O5P6Q",
    "q8Zr-4kLw_0Yx7Tb.2nVc9Hs5Jd1Pg6Mf",
];

const SECRET: &[&str] = &[
    r#"DB_PASSWORD: str = '<SHORT>'"#,
    r#"{"config": "{\"password\":\"<SHORT>\"}"}"#,
    r#"os.environ["API_KEY"] = "<SHORT>""#,
    r#"spark.conf.set(f"fs.azure.account.key.{account}.dfs.core.windows.net", "<LONG>")"#,
    r#"spark.conf.set("fs.azure.account.key.shop.dfs.core.windows.net", "<LONG>")"#,
    r#""dbPassword": {"type": "string", "defaultValue": "<SHORT>"}"#,
    r#"{"name": "sftp_password", "note": "", "type": "String", "value": "<SHORT>"}"#,
    r#"{"type": "SecureString", "value": "<SHORT>"}"#,
    r#"{"value": "<SHORT>", "type": "SecureString"}"#,
    r#"{"variableName": "apiKey", "value": {"value": "<LONG>", "type": "Expression"}}"#,
    r#"{"name": "ApiKey", "kind": "m", "expression": "\"<LONG>\" meta [IsParameterQuery=true]"}"#,
    "{\"name\": \"Db Password\",\n \"expression\": [\n \"\\\"<SHORT>\\\" meta [IsParameterQuery=true]\"]}",
    "shared ApiKey = let\n  Source = \"<LONG>\"\nin Source;",
    r#"<add key="ApiKey" value="<LONG>"/>"#,
    "- name: DB_PASSWORD\n  value: <SHORT>",
    "Server=x;User Id=u;Password=<SHORT>;Encrypt=yes",
    "Password=<SHORT>;Server=x",
    "Server=x; Application Key=<LONG>; Authority Id=t",
    "Driver=x;PWD={<SHORT>}",
    r#"Odbc.Query("Driver=x;Pwd=""<SHORT>"";Uid=u", q)"#,
    r#"cs = "Server=x;Password=" + "<SHORT>""#,
    r#"cs = "Server=x;Password=\"<SHORT>\";x=1""#,
    "AccountName=shop;AccountKey=<LONG>==;",
    "https://shop.blob.core.windows.net/c?sv=2024&sig=<LONG>",
    "https://shop.azurewebsites.net/api/load?code=<LONG>",
    "https://maps.example/geocode?q=Oslo&key=<LONG>&v=2",
    "mongodb+srv://app:<SHORT>@db.example/shop",
    "Authorization: Bearer <LONG>",
    "curl -H 'x-api-key: <LONG>' example.test",
    "!curl -s -u admin:<SHORT> example.test",
    "!sqlcmd -S x -U u -P <SHORT>",
    "!mysql -u app -p<SHORT> shop",
    "!sqlplus scott/<SHORT>@ORCL",
    r#"run(["tool", "--password", "<SHORT>"])"#,
    "!tool --client-secret=<LONG>",
    "export DB_PASSWORD=<SHORT>",
    r#"$pw = ConvertTo-SecureString "<SHORT>" -AsPlainText"#,
    "CREDENTIAL = (IDENTITY = 'Shared Access Signature', SECRET = N'<SHORT>')",
    "CREATE USER u IDENTIFIED BY '<SHORT>'",
    "OPTIONS (user 'u', password '<SHORT>')",
    "DECLARE @pwd AS varchar(20) = '<SHORT>'",
    r#"val password: String = "<SHORT>""#,
    r#"password: Optional[str] = "<SHORT>""#,
    r#"db_pass <- "<SHORT>""#,
    r#"password = f"<SHORT>""#,
    "password = (\n    \"\"\"<SHORT>\"\"\"\n)",
    r#"if password == "<SHORT>":"#,
    r#"os.getenv("DB_PASSWORD", "<SHORT>")"#,
    r#"ClientSecretCredential(tenant, get("c"), "<SHORT>")"#,
    r#"get(url, auth=("admin", "<SHORT>"))"#,
    r#"pymysql.connect("db.example", "app", "<LONG>", "shop")"#,
    r#"user, password = "admin", "<SHORT>""#,
    r#"openai.api_key = "<LONG>""#,
    r#"# the password is <SHORT>"#,
    r#"passord = "<SHORT>""#,
    r#"password = vault() if env == "prod" else "<SHORT>""#,
    r#"password = cfg.get("pw") or "<SHORT>""#,
    r#"Map("user" -> "etl", "password" -> "<SHORT>")"#,
    r#"API_KEYS = ["<LONG>"]"#,
    "password: >-\n    <SHORT>",
    r#""Basic " & Binary.ToText(Text.ToBinary("etl:<LONG>"))"#,
    "h'https://a.blob.core.windows.net/c/f.csv;<LONG>'",
    r#"{"Cookie": "<LONG>"}"#,
    r#"creds = {"prod": ("etl", "<LONG>")}"#,
    "Login failed for jdbc:sqlserver://x:1433;user=u;password=<SHORT>",
];

const ORDINARY: &[&str] = &[
    r#"secret_name = "db-password""#,
    r#"client_secret = "fabric-sp-secret""#,
    r#"connect(user=user, password=password)"#,
    r#"connect(user=user, password=db_pass1, port=1433)"#,
    "def connect(password: str, token: Optional[str] = None):",
    r#"df.select("password", "email")"#,
    r#"df.withColumnRenamed("password", "Field1")"#,
    r#"headers = {"Authorization": f"Bearer {token}"}"#,
    r#"headers = {"Authorization": "Bearer " + token, "password": pw}"#,
    r#"token = """#,
    r#"pat = "[a-z]+\d{3}[A-Z]{2}[0-9a-f]+""#,
    r#""Server=x;Password=" + pw + ";Encrypt=yes""#,
    r#""Server=x;Password="+pw+";Encrypt=yes""#,
    r#""Server=x;Password=" & Pw & ";Encrypt=yes""#,
    r#""WITH PASSWORD='" + pw + "'""#,
    r#"input("Password: ") + foo("bar")"#,
    r#"f"Server=x;PWD={pw};Encrypt=yes""#,
    r#"f"Server=x;PWD={cfg['pw']};Encrypt=yes""#,
    r#"f"postgresql://{user}:{pw}@{host}/shop""#,
    r#"{"primaryKey": "SalesOrderLineNumber", "client_key": "ClientID"}"#,
    r#"{"password": "@pipeline().parameters.pw", "secret": "${SECRET}", "pwd": "<your password>"}"#,
    r#"{"password": {"type": "string"}, "value": "Oslo"}"#,
    "ON f.AccountKey=dim_account.AccountKey WHERE AccountKey=10000042 AND token = 'ERC20'",
    "WHERE customer_key = '5d41402abc4b2a76b9719d911017c592'",
    "abfss://Sales@onelake.dfs.fabric.microsoft.com/Silver.Lakehouse",
    "jdbc:sqlserver://x:1433;user=app@shop",
    r#"password_policy = "Complex1!""#,
    r#"password_strength = "weak""#,
    r#"token_url = "https://login.example/oauth2/v2.0/token""#,
    r#"pwd = os.getcwd()"#,
    r#"max_tokens = 4096"#,
    r#"tokenizer = "bert-base-uncased""#,
    r#"IF(Users[Password] = "Expired", 1, 0)"#,
    r#"uses: actions/checkout@v4"#,
    r##"IF([Result] = "Pass", "#00B050", "#FF0000")"##,
    r##"{"Pass": "#2ecc71", "Fail": "#e74c3c"}"##,
    r#"{"pwd": "PasswordHash", "password": "pwd_hash"}"#,
    r#"df.fillna({"password": "unknown"})"#,
    r#"Source{[Key="a1b2c3d4e5f60718293a4b5c6d7e8f90"]}[Data]"#,
    r#"state = "set" if password == given else "wrong""#,
    "def sign(private_key: Ed25519PrivateKey):\n    password: SecretStr",
    "class Secret:\n    \"\"\"Holds a value.\"\"\"",
    r#"ENV_PASSWORD = "DB_PASSWORD""#,
    r#"print(f"password={password!r}")"#,
    "# The --password option is not used.",
    "pip install sk-learn-pipeline-for-sales-data",
    "Secret 'db-pass' was not found. The password is incorrect.",
];

fn check(line: &str, is_secret: bool) -> Vec<String> {
    let mut wrong = Vec::new();
    for (index, short) in SHORT.iter().enumerate() {
        let text = line.replace("<SHORT>", short).replace("<LONG>", LONG[index % LONG.len()]);
        // Pipelines and models keep their code in JSON strings.
        for text in [json!({"code": text}).to_string(), text] {
            let masked = mask(&text);
            let is_right = if is_secret {
                let (before, after) = masked.split_once("***").unwrap_or(("\0", ""));
                let gone = text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
                let secret = if line.contains("<SHORT>") { short } else { LONG[index % LONG.len()] };
                // A few forms put two or three more characters into the secret.
                gone.is_some_and(|gone| gone.contains(secret) && gone.len() <= secret.len() + 3)
            } else {
                *masked == text
            };
            if !is_right || *mask(&masked) != *masked {
                wrong.push(format!("{text}\n  gave {}", &*masked));
            }
        }
    }
    wrong.truncate(1);
    wrong
}

#[test]
fn a_secret_goes_and_nothing_around_it_and_ordinary_code_stays() {
    let mut wrong = Vec::new();
    for line in include_str!("../cases/secrets/forms.jsonl").lines() {
        let form: Value = serde_json::from_str(line).unwrap();
        wrong.extend(check(form["text"].as_str().unwrap(), form["secret"] == true));
    }
    wrong.extend(SECRET.iter().flat_map(|line| check(line, true)));
    wrong.extend(ORDINARY.iter().flat_map(|line| check(line, false)));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_password_of_plain_words_goes_where_its_name_leaves_no_doubt() {
    for text in [
        r#"password = "let me in""#,
        r#"db_pass = "letmein""#,
        "Server=x;Password=let me in;Encrypt=yes",
        "  password: letmein\n",
        "DB_PASSWORD=letmein",
        "Driver=x;PWD={let;me!in}",
    ] {
        assert!(!mask(text).contains("let"), "{}", &*mask(text));
    }
}

#[test]
fn tokens_go_by_their_shape() {
    let body = "Zq7hunter2Xv9Ab3dEf6hIj9kLm2nOp5qR8t";
    for token in [
        format!("ghp_{body}"),
        format!("github_pat_11{body}_{body}"),
        format!("dapi{}", "0123456789abcdef".repeat(2)),
        format!("sk-{body}{}", &body[..12]),
        format!("sk-proj-{body}"),
        format!("xoxb-123456789012-1234567890123-{}", &body[..24]),
        format!("abc8Q~{}", &body[..34]),
        format!("{body}{body}{}==", &body[..14]),
        format!("eyJhbGciOiJIUzI1NiJ9.eyJ{body}.{body}"),
    ] {
        assert_eq!(&*mask(&format!("x = call('{token}', 1)")), "x = call('***', 1)", "{token}");
    }
    let key = format!("-----BEGIN PRIVATE KEY-----\n{body}{body}\n{}\n-----END PRIVATE KEY-----", &body[..8]);
    let hidden = "-----BEGIN PRIVATE KEY-----\n***\n***\n-----END PRIVATE KEY-----";
    assert_eq!(&*mask(&key), hidden);
    assert_eq!(*mask(&json!(key).to_string()), json!(hidden).to_string());
}

#[test]
fn a_secret_is_hidden_wherever_else_it_stands() {
    assert_eq!(&*mask("pw = 'Zq7hunter2Xv9'\nopen(host, 'Zq7hunter2Xv9')"), "pw = '***'\nopen(host, '***')");
}

#[test]
fn any_text_keeps_its_lines_and_any_json_stays_json() {
    let pieces = [
        "password",
        "pwd",
        "key",
        "token",
        "name",
        "value",
        "=",
        ":",
        " ",
        "\"",
        "'",
        "\\",
        "\n",
        ";",
        ",",
        "{",
        "}",
        "(",
        ")",
        "<",
        ">",
        "[",
        "]",
        "&",
        "?",
        "@",
        "://",
        "é",
        "😀",
        "Zq7hunter2Xv9",
        "Bearer ",
        "login",
        "curl ",
        " -u ",
        "f",
        "-----BEGIN PRIVATE KEY-----",
        "oracle",
        "/",
        "\\u00",
        "expression",
        "let ",
        "+",
        "SecureString",
        "--",
    ];
    let mut rng = fastrand::Rng::with_seed(11);
    for _ in 0..30_000 {
        let text: String = (0..rng.usize(..14)).map(|_| rng.choice(pieces).unwrap()).collect();
        assert_eq!(mask(&text).matches('\n').count(), text.matches('\n').count(), "{text:?}");
        let json = json!({"a": text, "b": [text]}).to_string();
        assert!(serde_json::from_str::<Value>(&mask(&json)).is_ok(), "{json}\n{}", &*mask(&json));
    }
}
