//! Not built yet.
pub fn render(_: &crate::index::Codebase, _: Option<&crate::locate::Suspects>, _: usize) -> String {
    String::new()
}
