//! The files that restore a build's names: one mapping of R8, and any number of source maps.

use anyhow::{Result, ensure};

use super::r8::R8Mapping;
use super::scripts::SourceMaps;

#[derive(Default)]
pub struct Mappings {
    pub(super) jvm: R8Mapping,
    pub(super) scripts: SourceMaps,
}

impl Mappings {
    /// The content decides which kind the file is. `name` tells a source map's script.
    pub fn add(&mut self, name: &str, text: &str) -> Result<()> {
        if text.trim_start().starts_with(['{', ')']) {
            return self.scripts.add(name, text);
        }
        let mapping = R8Mapping::parse(text)?;
        ensure!(
            self.jvm.is_empty(),
            "it is a second R8 or ProGuard mapping, and names hold for one build only"
        );
        self.jvm = mapping;
        Ok(())
    }

    #[cfg(test)]
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let mut mappings = Self::default();
        mappings.add(name, text).map(|()| mappings)
    }
}
