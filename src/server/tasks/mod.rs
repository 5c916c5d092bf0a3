//! What the server does in the background, beside the jobs.

pub mod inbox;
pub mod janitor;
pub mod warm;
