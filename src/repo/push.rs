//! Moving one branch on a server. libgit2 can only force a push or refuse to, and we must replace
//! the commit that we have seen and no other. The protocol itself does just that.

use git2::{Buf, Oid, Repository};

use super::mirror::{FetchError, Origin};
use super::transport::HttpError;

pub struct Push {
    request: Vec<u8>,
    reference: String,
}

impl Push {
    /// Of the commits from `base`, which the server has, to `new`. `old` is where the branch must be.
    pub fn new(
        repository: &Repository,
        branch: &str,
        old: Option<Oid>,
        [base, new]: [Oid; 2],
    ) -> Result<Self, git2::Error> {
        let mut walk = repository.revwalk()?;
        walk.push(new)?;
        walk.hide(base)?;
        let (mut builder, mut pack) = (repository.packbuilder()?, Buf::new());
        builder.insert_walk(&mut walk)?;
        builder.write_buf(&mut pack)?;
        let reference = format!("refs/heads/{branch}");
        let old = old.map_or("0".repeat(new.to_string().len()), |old| old.to_string());
        let command = format!("{old} {new} {reference}\0 report-status\n");
        let head = format!("{:04x}{command}0000", command.len() + 4);
        Ok(Self {
            request: [head.as_bytes(), &pack].concat(),
            reference,
        })
    }

    /// The inner error is the server's reason to refuse.
    pub async fn send(self, origin: &Origin) -> Result<Result<(), String>, FetchError> {
        let report = match origin.post("git-receive-pack", self.request).await {
            Ok(report) => report,
            Err(HttpError::Status(status)) if status.is_client_error() && status != 429 => {
                return Ok(Err(status.to_string()));
            }
            Err(error) => return Err(FetchError::Unreachable(error.to_string())),
        };
        let is_done = report.contains(&format!("ok {}", self.reference));
        Ok(if is_done { Ok(()) } else { Err(report) })
    }
}
