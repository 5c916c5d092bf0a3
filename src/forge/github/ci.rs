//! The logs of a run of GitHub Actions.

use serde_json::Value;

use super::api::PAGE_SIZE;
use super::client::RepositoryClient;
use super::purpose::Purpose;
use crate::forge::ci::{self, CiRun, JobLog};
use crate::forge::{ForgeError, Unread, attachments};

pub async fn failed_logs(client: &RepositoryClient, run: &CiRun) -> Result<Vec<JobLog>, Unread> {
    // Any token may read those of a public repository.
    let permitted = ForgeError::unless_refused(client.for_purpose(Purpose::Logs).await)?;
    let client = permitted.as_ref().unwrap_or(client);
    let mut url = client.url(&["actions", "runs", &run.number.to_string(), "jobs"]);
    // A run that was repeated may have passed by now.
    url.set_query(Some(&format!("filter=all&per_page={PAGE_SIZE}")));
    let listed: Value = client
        .caller
        .send(http::Method::GET, url, None)
        .await?
        .value;
    let (token, _) = client.caller.token().await?;
    let mut logs = Vec::new();
    for (id, name) in ci::failed_jobs(&listed, |_, job| job["id"].as_u64() == run.job) {
        // The API itself names the storage, and the token does not follow to another host.
        let url = client.url(&["actions", "jobs", &id, "logs"]);
        let scheme = url.scheme().to_owned();
        let is_storage = move |target: &url::Url| target.scheme() == scheme;
        logs.push((
            name,
            attachments::download(&url, token.as_ref(), is_storage).await?,
        ));
    }
    Ok(logs)
}
