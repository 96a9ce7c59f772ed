#![no_main]

libfuzzer_sys::fuzz_target!(|sql: &str| {
    fabric_mcp::analysis::links::sql::uses(sql, true);
    fabric_fuzz::read_definition("Warehouse", "dbo/Views/v.sql", sql.as_bytes());
});
