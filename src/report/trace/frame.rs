//! One call of a trace, in the same form for every language.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// The path as it was printed, so usually one on another machine.
    pub path: Option<String>,
    /// In the runtime's own notation, without arguments.
    pub function: Option<String>,
    pub line: Option<u32>,
}

/// Why frames were left out of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Obscured {
    /// A minifier or shrinker replaced the names.
    Obfuscated,
    /// Addresses stand where names should.
    Unsymbolicated,
}

impl Frame {
    /// Empty text stands for a part that the trace does not give.
    pub fn new(path: &str, function: &str, line: Option<u32>) -> Self {
        let given = |part: &str| Some(part.trim().to_owned()).filter(|part| !part.is_empty());
        Self {
            path: given(path),
            function: given(function),
            line: line.filter(|&line| line > 0),
        }
    }

    /// Whether the frame shows that the application's names survived its build. The platform's
    /// frames do not, because they stay readable however the application was built.
    pub(super) fn is_readable_app_code(&self) -> bool {
        const PLATFORM: &str = "java. javax. jdk. sun. android. androidx. com.android. dalvik. \
            kotlin. kotlinx.";
        let function = self.function.as_deref().unwrap_or_default();
        self.line.is_some()
            && !PLATFORM.split(' ').any(|root| function.starts_with(root))
            && !(self.path.as_deref()).is_some_and(|path| path.starts_with("node:"))
    }
}
