#![no_main]

libfuzzer_sys::fuzz_target!(|sql: &str| {
    fabric_fuzz::read_definition("Notebook", "notebook-content.sql", format!("%%sql\n{sql}").as_bytes());
    fabric_fuzz::read_definition("Warehouse", "dbo/Views/v.sql", sql.as_bytes());
});
