use fabric_mcp::analysis::syntax::layout::{Style, format};
use fabric_mcp::analysis::syntax::lexer::{Language, lex};

use crate::support::*;

/// Says whether the code could be read.
pub fn keeps_tokens_and_is_idempotent(source: &str, language: Language, width: usize) -> bool {
    let style = Style {
        width,
        indent: "    ".into(),
        space_after_function: false,
        list_separator: ',',
        decimal_separator: '.',
    };
    let Ok(once) = format(source, language, &style) else { return false };
    let tokens =
        |text: &str| Vec::from_iter(lex(text, language).0.iter().map(|token| token.text.trim_end().to_owned()));
    assert_eq!(tokens(&once), tokens(source), "{source:?}");
    assert_eq!(format(&once, language, &style).as_ref(), Ok(&once), "{source:?}");
    true
}

#[test]
fn random_code_keeps_its_tokens() {
    let pieces = [
        "VAR",
        "RETURN",
        "let",
        "in",
        "if",
        "then",
        "else",
        "each",
        "SUM",
        "x",
        "1",
        "2.5",
        "'a b'",
        "[c]",
        "\"d, e\"",
        "(",
        ")",
        "()",
        "{1}",
        ",",
        "-",
        "/",
        "*",
        "=",
        "<",
        ">",
        "&",
        ".",
        "// note\n",
        "/* note */",
        "\n",
        "é",
    ];
    let mut dice = fastrand::Rng::with_seed(7);
    let mut read = 0;
    for _ in 0..4000 {
        let source: String = (0..dice.usize(1..12))
            .flat_map(|_| [pieces[dice.usize(..pieces.len())], ["", " ", " "][dice.usize(..3)]])
            .collect();
        let language = [Language::Dax, Language::M][dice.usize(..2)];
        read += usize::from(keeps_tokens_and_is_idempotent(&source, language, dice.usize(10..60)));
    }
    assert!(read > 1000);
}

#[test]
fn the_subcommand_follows_the_settings_and_returns_broken_code_unchanged() {
    let sim = Sim::start();
    let lay_out = |settings: &[_], code: &str| run(product(&sim, settings).args(["format", "dax"]), code.as_bytes());
    assert_eq!(lay_out(&[], "\u{feff}ROUND(1.5,  0)\r\n").ok(), "ROUND(1.5, 0)\n");
    let european = [("DAX_FORMATTING_LIST_SEPARATOR", ";"), ("DAX_FORMATTING_DECIMAL_SEPARATOR", ",")];
    assert_eq!(lay_out(&european, "IF(x>1.5,\"a,b\",0.5)").ok(), "IF(x > 1,5; \"a,b\"; 0,5)\n");
    let broken = lay_out(&[], "SUM( \"open");
    assert_eq!(broken.out, "SUM( \"open");
    broken.fails(&["unchanged"]);
}
