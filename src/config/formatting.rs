//! How DAX and M are laid out.

use super::Reader;
use crate::analysis::syntax::layout::{self, Style};
use crate::analysis::syntax::lexer::Language;
use crate::error::{Error, Result};

/// A style is `None` where that formatting is turned off.
#[derive(Clone)]
pub struct Formatting {
    dax: Option<Style>,
    m: Option<Style>,
}

impl Formatting {
    pub(super) fn read(reader: &Reader) -> Result<Self> {
        let list_separator = reader.choice("dax_formatting_list_separator", &[(",", ','), (";", ';')])?;
        let dax = Style {
            width: reader.choice("dax_formatting_line_style", &[("long", 100), ("short", 40)])?,
            indent: " ".repeat(4),
            space_after_function: reader
                .choice("dax_formatting_spacing_style", &[("no_space", false), ("space", true)])?,
            list_separator,
            decimal_separator: reader.choice("dax_formatting_decimal_separator", &[(".", '.'), (",", ',')])?,
        };
        if dax.decimal_separator == list_separator {
            return Err(Error::new("DAX's list and decimal separators cannot both be `,`.")
                .hint("Set `dax_formatting_list_separator` to `;` first."));
        }
        let spaces = " ".repeat(reader.number("m_formatting_indent_length", 1..=16)?);
        let indent = reader.choice("m_formatting_indent_style", &[("spaces", &*spaces), ("tabs", "\t")])?.to_owned();
        let m = Style {
            width: reader.number("m_formatting_line_width", 20..=1000)?,
            indent,
            space_after_function: false,
            ..dax.clone()
        };
        Ok(Self {
            dax: reader.switch("dax_formatting_enabled")?.then_some(dax),
            m: reader.switch("m_formatting_enabled")?.then_some(m),
        })
    }

    /// With no `language` it is DAX whose separators must be told from the text. The error says why not.
    pub fn apply(&self, source: &str, language: Option<Language>) -> Result<String, String> {
        let style = if language == Some(Language::M) { &self.m } else { &self.dax };
        let style = style.as_ref().ok_or("that formatting is turned off in the settings")?;
        layout::format(source, language.map_or_else(|| layout::dax_dialect(source, style), Ok)?, style)
    }
}
