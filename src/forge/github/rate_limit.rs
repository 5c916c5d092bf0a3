//! Keeping quiet while a rate limit is spent.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::api::{ApiResponse, NAME};
use crate::forge::error::{ForgeError, ForgeErrorKind};
use crate::forge::rest::rate_limited;

/// Until when each installation's limit is spent. GitHub may ban an App that keeps asking.
#[derive(Default)]
pub(super) struct Pauses(Mutex<HashMap<u64, Instant>>);

impl Pauses {
    /// Makes the request unless the limit is known to be spent.
    pub async fn obey<T>(
        &self,
        installation_id: u64,
        request: impl Future<Output = Result<ApiResponse<T>, ForgeError>>,
    ) -> Result<ApiResponse<T>, ForgeError> {
        let pauses = || self.0.lock().expect("no panic under this lock");
        let until = pauses().get(&installation_id).copied();
        if let Some(left) = until.and_then(|until| until.checked_duration_since(Instant::now())) {
            let wait = Duration::from_millis(left.as_millis() as u64 + 1);
            return Err(rate_limited(NAME, wait));
        }
        let result = request.await;
        let spent_for = match &result {
            Ok(response) => response.spent_for,
            Err(ForgeError {
                kind: ForgeErrorKind::RateLimited(wait),
                ..
            }) => Some(*wait),
            Err(_) => None,
        };
        if let Some(wait) = spent_for {
            pauses().insert(installation_id, Instant::now() + wait);
        }
        result
    }
}
