//! Finding the `gfxlens.toml`.

use std::path::PathBuf;

use clap::Args;

use crate::{Config, ConfigError};

#[derive(Args)]
pub(super) struct ConfigArguments {
    /// The file with the waivers and budgets [default: gfxlens.toml in this folder or the nearest above]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read no such file
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

impl ConfigArguments {
    /// The configuration, and the file that it is from.
    pub fn load(&self) -> Result<(Config, PathBuf), ConfigError> {
        let nearest = || {
            let here = std::env::current_dir().ok().filter(|_| !self.no_config)?;
            here.ancestors()
                .map(|folder| folder.join(Config::FILE_NAME))
                .find(|path| path.is_file())
        };
        match self.config.clone().or_else(nearest) {
            Some(path) => Ok((Config::read(&path)?, path)),
            None => Ok(Default::default()),
        }
    }
}
