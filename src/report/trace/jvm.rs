//! One frame of Java, Kotlin or another language of the JVM.

use super::{Frame, Obscured};

/// A frame as the JVM prints it. Unlike a `Frame` it keeps obfuscated names, which triage groups
/// by and a mapping can restore.
#[derive(Clone)]
pub struct JvmFrame {
    pub class: String,
    pub method: String,
    /// `None` where a shrinker has removed or replaced the file's name.
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl JvmFrame {
    pub fn new(class: &str, method: &str, file: &str, line: Option<u32>) -> Self {
        Self {
            class: class.to_owned(),
            method: method.to_owned(),
            file: Self::is_source_file(file).then(|| file.to_owned()),
            line,
        }
    }

    pub fn is_source_file(file: &str) -> bool {
        let endings = [".java", ".kt", ".kts", ".scala", ".groovy", ".clj"];
        endings.iter().any(|ending| file.ends_with(ending))
    }

    /// Reads `at shop.Cart.total(Cart.java:9)`, but only if no other runtime could have printed it.
    pub fn parse(text: &str) -> Option<Self> {
        let call = text
            .strip_prefix("at ")
            .or_else(|| Some(text.split_once("\tat ")?.1))?;
        let (name, source) = call.split_once('(')?;
        let (frame, is_certain) = Self::from_call(name, source.split_once(')')?.0)?;
        is_certain.then_some(frame)
    }

    /// Reads the parts of `name(source)`, and tells whether it is certainly the JVM's. If not, it may be
    /// a frame of .NET or JavaScript, which look much the same.
    pub(super) fn from_call(name: &str, source: &str) -> Option<(Self, bool)> {
        let (file, line) = match source.rsplit_once(':') {
            Some((file, line)) => (file, line.parse().ok()),
            None => (source, None),
        };
        let is_stripped = matches!(
            file,
            "Native Method" | "Native method" | "Unknown Source" | "SourceFile"
        ) || (line.is_some()
            && (!file.contains(['.', ':', '/']) || file.contains("@@")));
        // A class loader and a module may come first, and a lambda's address in the middle.
        let (class, method) = name.trim_end().rsplit_once('.')?;
        let class = class.split("/0x").next()?.rsplit('/').next()?;
        let frame = Self::new(class, method, file, line);
        let is_certain = !class.contains(' ') && (is_stripped || frame.file.is_some());
        Some((frame, is_certain))
    }

    pub fn function(&self) -> String {
        format!("{}.{}", self.class, self.method)
    }

    /// The frame to look for in the repository, unless a shrinker has replaced its names.
    pub fn to_frame(&self) -> Result<Frame, Obscured> {
        let class = self.class.rsplit('.').next().unwrap_or_default();
        let outer_class = class.split('$').next().unwrap_or_default();
        let is_renamed = match outer_class.len() {
            1 | 2 => true,
            3 => outer_class.starts_with(|c: char| c.is_ascii_lowercase()),
            _ => self.method.len() == 1,
        };
        if self.file.is_none() && is_renamed {
            return Err(Obscured::Obfuscated);
        }
        let file = self.file.as_deref().unwrap_or_default();
        Ok(Frame::new(file, &self.function(), self.line))
    }
}
