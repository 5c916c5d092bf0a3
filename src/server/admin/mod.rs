//! The operator's pages. They exist only where a token is set.

mod decide;
mod drafts;
mod exploration;
mod frame;
mod guard;
mod inbox;
mod overview;
mod run;
mod runs;
mod standing;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Router, middleware};
use secrecy::SecretString;
use tokio::sync::Notify;

use self::frame::Admin;
use self::guard::Guard;
use crate::bot::jobs::JobContext;

pub fn router(token: SecretString, context: Arc<JobContext>, queue_changed: Arc<Notify>) -> Router {
    let guard = Arc::new(Guard::new(token));
    let admin = Admin {
        store: context.store.clone(),
        site: context.forge.site().clone(),
        context,
        guard: guard.clone(),
        queue_changed,
    };
    Router::new()
        .route("/admin", get(overview::page))
        .route("/admin/", get(overview::page))
        .route("/admin/inbox", get(inbox::page).post(inbox::decide))
        .route("/admin/inbox/{id}", get(inbox::group_page))
        .route("/admin/drafts", get(drafts::page).post(decide::decide))
        .route("/admin/runs", get(runs::page))
        .route("/admin/runs/{id}", get(run::page))
        .route("/admin/runs/{id}/patch", get(run::patch))
        .route_layer(middleware::from_fn_with_state(guard, guard::require_token))
        .with_state(Arc::new(admin))
}

pub fn turned_off() -> Router {
    let answer = get((
        StatusCode::NOT_FOUND,
        "The operator's pages are off. BUGSLEUTH_ADMIN_TOKEN turns them on, and is their password.\n",
    ));
    Router::new()
        .route("/admin", answer.clone())
        .route("/admin/", answer.clone())
        .route("/admin/{*page}", answer)
}
