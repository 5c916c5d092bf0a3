//! Small tools that know nothing of bugs, repositories or models.

pub mod archive;
pub mod blocking;
pub mod data_dir;
pub mod environment;
pub mod file;
pub mod http;
pub mod image;
pub mod progress;
pub mod sandbox;
pub mod secrets;
pub mod signature;
#[cfg(test)]
pub mod testing;
pub mod text;
pub mod tokens;
