#![no_main]

use fabric_mcp::analysis::syntax::layout::{Style, format};
use fabric_mcp::analysis::syntax::lexer::Language;

libfuzzer_sys::fuzz_target!(|code: &str| {
    let style = Style {
        width: 40,
        indent: "  ".into(),
        space_after_function: false,
        list_separator: ',',
        decimal_separator: '.',
    };
    for language in [Language::Dax, Language::M] {
        if let Ok(once) = format(code, language, &style) {
            assert_eq!(format(&once, language, &style).as_ref(), Ok(&once));
        }
    }
    fabric_fuzz::read_definition("Dataflow", "mashup.pq", code.as_bytes());
});
