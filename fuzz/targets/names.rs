#![no_main]

use fabric_mcp::mask::mask;
use fabric_mcp::sql::table_name::Wanted;

libfuzzer_sys::fuzz_target!(|text: &str| {
    fabric_mcp::connection_string::pairs(text);
    Wanted::readings(text, None);
    assert_eq!(mask(text).matches('\n').count(), text.matches('\n').count());
});
