//! A proxy that makes Gitea 1.25 page as Gitea 1.26 and recent Forgejo do: a list that is asked for
//! with no page gives its first. As there, the routes that have no pages ignore that.
//!
//! It serves under its own address, and also as `HTTP_PROXY`, which leaves Gitea's links as they are.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use url::Url;

const DEFAULT_PAGE_SIZE: usize = 30;

type Fault = Box<dyn Fn(&Url, &mut StatusCode, &mut Value) + Send>;

struct Settings {
    gitea: Url,
    max_page_size: usize,
    fault: Option<Fault>,
}

pub struct PagingProxy {
    pub url: String,
    settings: Arc<Mutex<Settings>>,
}

impl PagingProxy {
    pub fn start(gitea: &str) -> Self {
        let settings = Arc::new(Mutex::new(Settings {
            gitea: gitea.parse().unwrap(),
            max_page_size: 50,
            fault: None,
        }));
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new().fallback(forward).with_state(settings.clone());
        std::thread::spawn(move || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            runtime.enable_all().build().unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                axum::serve(listener, router).await.unwrap();
            });
        });
        Self { url, settings }
    }

    /// As `MAX_RESPONSE_ITEMS` does.
    pub fn set_max_page_size(&self, size: usize) {
        self.settings.lock().unwrap().max_page_size = size;
    }

    /// From now on, this may change the status and the body of the answer to a read or an edit.
    pub fn set_fault(&self, fault: impl Fn(&Url, &mut StatusCode, &mut Value) + Send + 'static) {
        self.settings.lock().unwrap().fault = Some(Box::new(fault));
    }

    pub fn mend(&self) {
        self.settings.lock().unwrap().fault = None;
    }
}

pub fn client() -> reqwest::Client {
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap()
}

async fn forward(State(settings): State<Arc<Mutex<Settings>>>, request: Request) -> Response {
    let (mut request, body) = request.into_parts();
    let (mut url, max_page_size) = {
        let settings = settings.lock().unwrap();
        let url = settings.gitea.join(&request.uri.to_string()).unwrap();
        (url, settings.max_page_size)
    };
    if url.host_str() != Some("127.0.0.1") {
        return StatusCode::FORBIDDEN.into_response();
    }
    let reads_api = request.method == Method::GET && url.path().starts_with("/api/v1/");
    let is_edit = request.method == Method::PATCH;
    if reads_api {
        ask_for_one_page(&mut url, max_page_size);
    }
    request.headers.remove(header::HOST);
    let passed_on = client()
        .request(request.method, url.clone())
        .headers(request.headers)
        .body(to_bytes(body, usize::MAX).await.unwrap_or_default());
    let Ok(answer) = passed_on.send().await else {
        return StatusCode::BAD_GATEWAY.into_response();
    };
    let (mut status, mut headers) = (answer.status(), answer.headers().clone());
    let Ok(mut body) = answer.bytes().await else {
        return StatusCode::BAD_GATEWAY.into_response();
    };
    if let Some(fault) = &settings.lock().unwrap().fault
        && (reads_api || is_edit)
        && let Ok(mut json) = serde_json::from_slice(&body)
    {
        fault(&url, &mut status, &mut json);
        body = json.to_string().into();
    }
    headers.remove(header::CONTENT_LENGTH);
    headers.remove(header::TRANSFER_ENCODING);
    (status, headers, Body::from(body)).into_response()
}

fn ask_for_one_page(url: &mut Url, max_page_size: usize) {
    let mut query: Vec<_> = url.query_pairs().into_owned().collect();
    let mut take = |name: &str| {
        let (_, value) = query.extract_if(.., |(key, _)| key == name).next()?;
        value.parse::<usize>().ok().filter(|&number| number > 0)
    };
    let page = take("page").unwrap_or(1);
    let limit = take("limit")
        .unwrap_or(DEFAULT_PAGE_SIZE)
        .min(max_page_size);
    url.query_pairs_mut()
        .clear()
        .extend_pairs(query)
        .extend_pairs([("page", page.to_string()), ("limit", limit.to_string())]);
}
