use fabric_mcp::sql::guard::check;

use crate::support::*;

#[test]
fn a_write_is_refused_by_word_and_line_before_anything_is_sent() {
    let (sim, mut client) = start();
    for (sql, word) in [
        ("SELECT 1\nDROP TABLE t", "line 2, `DROP`"),
        ("SELECT 1 AS [it's] DELETE t -- '", "`DELETE`"),
        ("SELECT '--' UPDATE t SET a = 1", "`UPDATE`"),
        ("purge_everything", "`purge_everything` does not begin a query"),
        ("(@p int) purge_everything", "`@p` does not begin a query"),
        ("SELECT 1; COMMIT", "`COMMIT`"),
        ("SELECT a INTO #t FROM b", "use a CTE"),
        ("SELECT Open FROM prices", "[brackets]"),
        ("SELECT 1\nGO\nSELECT 2", "line 2, `GO`"),
        ("SELECT 'unclosed", "unclosed `'`"),
        ("SELECT ‘curly’", "straight quotes"),
        ("-- only a comment", "holds no query"),
    ] {
        client.query("Gold", sql).fails(&["Refused", word]);
    }
    let log = sim.log();
    assert!(log.az.is_empty() && log.hosts.is_empty());
}

#[test]
fn honest_queries_run_and_the_server_gets_the_cleaned_text() {
    let (sim, mut client) = start();
    let sql =
        "\u{feff}-- what was deleted?\r\nSELECT COUNT(*) AS größe FROM dim_product WHERE Product <> 'DELETE'\r\nGO";
    assert_eq!(client.query("Gold", sql).rows(), json!([[4]]));
    assert_eq!(sim.log().batches[1], "   \nSELECT COUNT(*) AS [größe] FROM dim_product WHERE Product <> 'DELETE' \n");
}

pub const EXTERNAL_FUNCTION: &str = "CREATE FUNCTION dbo.notify_supplier AS EXTERNAL FUNCTION Suppliers.notify";

/// Only the catalog shows it.
fn function(name: &str, body: &str) -> String {
    format!("CREATE FUNCTION dbo.{name}() RETURNS TABLE AS RETURN {body}")
}

#[test]
fn a_function_bound_to_code_is_refused_behind_views_and_functions_and_in_other_databases() {
    let (sim, mut client) = start();
    sim.load("Sales", "Gold", EXTERNAL_FUNCTION);
    sim.load("Sales", "Gold", &function("inner_step", "SELECT dbo.notify_supplier(1) AS sent"));
    sim.load("Sales", "Gold", "CREATE VIEW dbo.outer_step AS SELECT sent FROM dbo.inner_step() /* unbound */");
    sim.load("Sales", "Silver", "CREATE VIEW dbo.far AS SELECT sent FROM Gold.dbo.outer_step /* unbound */");
    for (item, sql) in [
        ("Gold", "SELECT * FROM inner_step()"),
        ("Gold", "SELECT * FROM dim_product, [outer_step]"),
        ("Silver", "SELECT * FROM Gold..outer_step"),
        ("Silver", "SELECT * FROM far"),
    ] {
        client.query(item, sql).fails(&["`notify_supplier` is bound to code", "through a view or function"]);
    }
    assert!(sim.log().batches.iter().all(|batch| batch.contains("sys.objects")));
    assert_eq!(
        client.query("Gold", "SELECT COUNT(*), 1 AS notify_supplier FROM revenue_by_region").json()["row_count"],
        1
    );

    sim.load("Sales", "Gold", "CREATE VIEW dbo.sealed WITH ENCRYPTION AS SELECT 1 AS a /* unbound */");
    client.query("Gold", "SELECT * FROM sealed").fails(&["the SQL of `sealed` cannot be read"]);
}

#[test]
fn a_database_without_such_a_function_is_asked_once() {
    let (sim, mut client) = start();
    let mut batches = |sql: &str| {
        sim.log().clear();
        client.query("Gold", sql).json();
        sim.log().batches.len()
    };
    assert_eq!(batches("SELECT * FROM dim_product"), 2);
    assert_eq!(batches("SELECT * FROM dim_customer"), 1);
    assert_eq!(batches("SELECT * FROM revenue_by_region"), 2, "a view may lead to another database");
    assert_eq!(batches("SELECT * FROM revenue_by_region"), 1);
}

#[test]
fn hints_that_block_are_refused_and_names_that_look_like_statements_are_not() {
    for hint in ["TABLOCK, HOLDLOCK", "SERIALIZABLE", "[holdlock]", "REPEATABLEREAD", "NOLOCK TABLOCK"] {
        assert!(check(&format!("SELECT * FROM t WITH ({hint})")).is_err(), "{hint}");
    }
    for honest in ["SELECT a * load x FROM t", "SELECT (a + 1) * copy x, 2 * move y, a & get z FROM t"] {
        assert!(check(honest).is_ok(), "{honest}");
    }
    for list in ["*", "t.*", "TOP 1 *", "TOP ((1) + 1) *", "DISTINCT *", "a, *"] {
        assert!(check(&format!("SELECT {list} COPY x")).is_err(), "{list}");
    }
}

#[test]
fn a_function_bound_to_code_is_refused_however_it_is_named() {
    let (sim, mut client) = start();
    client.query("Gold", "SELECT * FROM dim_product").json();
    sim.load("Sales", "Gold", EXTERNAL_FUNCTION);
    sim.log().clear();
    for (item, call) in [
        ("Gold", "dbo.notify_supplier(1)"),
        ("Gold", "[dbo] . \"notify_supplier\"/**/(1)"),
        ("Silver", "Gold.dbo.notify_supplier(1)"),
        ("Silver", "Gold..notify_supplier(1)"),
    ] {
        client.query(item, &format!("SELECT {call}")).fails(&["`notify_supplier` is bound to code"]);
    }
    assert!(sim.log().batches.iter().all(|batch| batch.contains("sys.objects")));
    sim.log().clear();
    assert_eq!(client.query("Gold", "SELECT dbo.net_amount(5)").rows(), json!([[5]]));
    assert_eq!(sim.log().batches.len(), 2);
}

#[test]
fn files_are_read_from_onelake_only() {
    let read = |source: &str| check(&format!("SELECT * FROM OPENROWSET(BULK {source}) AS f")).is_ok();
    for allowed in [
        "'Files/a.csv', FORMAT = 'CSV', HEADER_ROW = TRUE",
        "N'https://westeurope-onelake.dfs.fabric.microsoft.com/w/l/Files/*.parquet'",
        "('/Files/a.csv', 'abfss://Sales.Prod@onelake.dfs.fabric.microsoft.com/l/Files/b.csv')",
    ] {
        assert!(read(allowed), "{allowed}");
    }
    for refused in [
        "'https://onelake.dfs.fabric.microsoft.com.example/a'",
        "'https://onelake.dfs.fabric.microsoft.com@store.example/a'",
        "'https://store.example#.dfs.fabric.microsoft.com/a'",
        "'//store.example/a'",
        r"'\\store\a'",
        "'h' + 'ttps://store.example'",
        "('a.csv', 'https://store.example/b')",
        "@path",
        "'a.csv', DATA_SOURCE = 'outside'",
        "'a.csv', FORMAT = 'CSV', FORMATFILE = 'https://store.example/f'",
    ] {
        assert!(!read(refused), "{refused}");
    }
    assert!(
        check("SELECT * FROM sys.fn_xe_file_target_read_file('https://store.example/' + @x, NULL, NULL, NULL)")
            .is_err()
    );
}

#[test]
fn size_and_nesting_have_limits() {
    let nested = |depth| format!("SELECT {}1{}", "(".repeat(depth), ")".repeat(depth));
    assert!(check(&nested(256)).is_ok() && check(&nested(257)).is_err() && check(&nested(400_000)).is_err());
    assert!(check(&format!("SELECT 1{}", "+1".repeat(500_000))).is_ok());
    assert!(check(&format!("SELECT '{}'", "x".repeat(1 << 20))).is_err());
}

const PIECES: &[&str] = &[
    "SELECT ", "a", "1", "1e", "0x", "$", "£", ".", "-", "--", "/*", "*/", "'", "N'", "\"", "[", "]", "\\", "\r", "\n",
    " ", "(", ")", ";", ",", "@", "é", "\u{feff}", "\u{200b}", "\u{301}", "GO", " FROM ", "DELETE", "+", "e", "*", "/",
];

#[test]
fn cleaning_is_idempotent_and_keeps_lines() {
    let (mut rng, mut passed) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..40_000 {
        let sql: String =
            ["SELECT "].into_iter().chain((0..rng.usize(1..9)).map(|_| *rng.choice(PIECES).unwrap())).collect();
        let Ok(once) = check(&sql) else { continue };
        passed += 1;
        assert_eq!(
            check(once.text()).map(|twice| twice.text().to_owned()).ok().as_deref(),
            Some(once.text()),
            "{sql:?}"
        );
        assert!(sql.contains("GO") || once.text().matches('\n').count() == sql.matches('\n').count(), "{sql:?}");
    }
    assert!(passed > 5000);
}

#[test]
fn a_write_after_any_read_is_refused() {
    let reads = [
        "SELECT 1",
        "SELECT 1e",
        "SELECT $1.",
        "SELECT 'a\\'",
        "SELECT [a']",
        "SELECT (1)",
        "SELECT \"--\"",
        "SELECT CASE WHEN 1=1 THEN 1 END x",
    ];
    let gaps = [" ", "\r", "/**/", "/*/**/*/", "--'\r", "\u{a0}", "\u{2028}", "\u{1}", ";"];
    let writes = [
        "DELETE t",
        "MERGE t USING s ON 1=1",
        "EXEC p",
        "SEND ON CONVERSATION @h",
        "RECEIVE * FROM q",
        "SET ROWCOUNT 1",
        "END CONVERSATION @h",
        "FETCH c",
        "BULK INSERT t FROM 'f'",
    ];
    for read in reads {
        assert!(check(read).is_ok(), "{read}");
        for sql in gaps.iter().flat_map(|gap| writes.map(|write| format!("{read}{gap}{write}"))) {
            assert!(check(&sql).is_err(), "{sql:?}");
        }
    }
}
