//! The way into Gitea's repositories.

use std::sync::Arc;

use async_trait::async_trait;

use super::client::{Gitea, NAME};
use super::repository::GiteaRepository;
use crate::forge::site::{RepositoryName, Site};
use crate::forge::{Forge, ForgeError, Repository, RepositoryRef};

impl Gitea {
    async fn repository_at(&self, path: &[&str]) -> Result<Arc<dyn Repository>, ForgeError> {
        let found = self.get(path).await?;
        Ok(Arc::new(GiteaRepository::new(self.clone(), found)))
    }
}

#[async_trait]
impl Forge for Gitea {
    fn name(&self) -> &'static str {
        NAME
    }

    fn site(&self) -> &Site {
        &self.site
    }

    async fn find(&self, name: &str) -> Result<Arc<dyn Repository>, ForgeError> {
        self.repository_at(&RepositoryName::checked(name)?.api_path())
            .await
    }

    async fn installed(&self, limit: usize) -> Result<Vec<RepositoryRef>, ForgeError> {
        Ok(self
            .own_repositories()
            .await?
            .iter()
            .take(limit)
            .map(|found| found.to_ref())
            .collect())
    }

    async fn open(&self, known: &RepositoryRef) -> Result<Arc<dyn Repository>, ForgeError> {
        self.repository_at(&["repositories", &known.id.to_string()])
            .await
    }
}
