//! `fabric-mcp format`: lays out DAX or M on this machine.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::{command, output};
use crate::analysis::syntax::lexer::Language;
use crate::config::Settings;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Code {
    Dax,
    M,
}

#[derive(Args)]
pub struct Format {
    #[arg(ignore_case = true)]
    language: Code,
    /// Without it, standard input. The result goes to standard output
    file: Option<PathBuf>,
}

impl Format {
    /// Code that cannot be read is printed unchanged, with the reason on stderr.
    pub fn run(self, settings: &Settings) -> Result<ExitCode> {
        let source = match self.file.filter(|file| file.as_os_str() != "-") {
            Some(path) => command::read_text(
                std::fs::File::open(&path)
                    .map_err(|error| Error::new(format!("{} cannot be read: {error}", path.display())))?,
            ),
            None => command::read_text(std::io::stdin()),
        }?;
        match settings.formatting.apply(&source, (self.language == Code::M).then_some(Language::M)) {
            Ok(formatted) => output::write(&(formatted + "\n")).map(|()| ExitCode::SUCCESS),
            Err(why) => output::write(&source).and(Err(Error::new(format!("The code is unchanged: {why}.")))),
        }
    }
}
