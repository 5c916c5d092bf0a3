//! Not built yet.
#[derive(clap::Args)]
pub struct GitHubArgs {}
pub fn is_url(_: &str) -> bool {
    false
}
pub async fn load(
    _: &str,
    _: &GitHubArgs,
    _: Option<&str>,
    _: &crate::data_dir::DataDir,
    _: &crate::progress::Progress,
) -> anyhow::Result<(crate::investigate::Case, url::Url)> {
    anyhow::bail!("not built yet")
}
