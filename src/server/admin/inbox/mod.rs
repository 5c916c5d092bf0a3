//! The groups that triage has found, each group's page, and the forms that correct them.

mod forms;
mod group;
mod list;
mod shown;

pub use self::forms::decide;
pub use self::group::page as group_page;
pub use self::list::page;
