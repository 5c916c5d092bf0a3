//! Git's smart HTTP protocol through our own HTTP client. libgit2's needs OpenSSL, a second crypto
//! library, and has its own ideas of proxies and certificates.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::sync::Once;
use std::time::{Duration, Instant};

use git2::transport::{self, Service, SmartSubtransport, SmartSubtransportStream, Transport};
use reqwest::{RequestBuilder, Response, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use tokio::runtime::Handle;
use url::Url;

use super::ls_refs::{self, Greeting};
use crate::util::http;

const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(1);

/// Where a mirror is fetched from. Neither part is written down.
#[derive(Clone)]
pub struct Origin {
    pub url: Url,
    pub token: Option<SecretString>,
    /// A new token may be refused for a while. Until this time, a refusal is not believed.
    pub token_settles_at: Instant,
}

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("status {0}")]
    Status(StatusCode),
    #[error("{0}")]
    Network(String),
}

thread_local! {
    // libgit2 gives a transport no context and takes only a text back from it. It calls it on
    // the thread that fetches, so these two carry the rest.
    static ORIGIN: RefCell<Option<Origin>> = const { RefCell::new(None) };
    static LAST_ERROR: RefCell<Option<HttpError>> = const { RefCell::new(None) };
}

/// Runs a libgit2 fetch against `origin`, on a blocking thread of the runtime. Beside its result
/// comes the HTTP error, if that is what ended it.
pub fn connect<T>(origin: &Origin, fetch: impl FnOnce() -> T) -> (T, Option<HttpError>) {
    register();
    ORIGIN.set(Some(origin.clone()));
    let result = fetch();
    ORIGIN.take();
    (result, LAST_ERROR.take())
}

#[expect(unsafe_code)]
fn register() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for scheme in ["http", "https"] {
            // SAFETY: libgit2 reads its list of transports only as it connects to a remote, and
            // nothing does that before `ONCE` has completed.
            let registered = unsafe {
                transport::register(scheme, |remote| Transport::smart(remote, true, Http))
            };
            registered.expect("each scheme is registered once");
        }
    });
}

struct Http;

impl SmartSubtransport for Http {
    fn action(
        &self,
        _: &str,
        service: Service,
    ) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let is_fetch = matches!(service, Service::UploadPackLs | Service::UploadPack);
        let origin = ORIGIN.with_borrow(Clone::clone).filter(|_| is_fetch);
        Ok(Box::new(Exchange {
            origin: origin.ok_or_else(|| git2::Error::from_str("bugsleuth only fetches"))?,
            service,
            request: Some(Vec::new()),
            response: None,
            chunk: Cursor::default(),
        }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request and its response. The first read sends all that has been written.
struct Exchange {
    origin: Origin,
    service: Service,
    /// Until it is sent.
    request: Option<Vec<u8>>,
    response: Option<Response>,
    chunk: Cursor<Vec<u8>>,
}

impl Origin {
    /// A POST if there is a body, and else a GET.
    fn request(&self, path: &str, body: Option<Vec<u8>>) -> Result<RequestBuilder, HttpError> {
        let client = http::forge_client().map_err(|error| HttpError::Network(error.to_string()))?;
        let url = format!("{}/{path}", self.url);
        let request = match body {
            Some(body) => client
                .post(url)
                .header(
                    header::CONTENT_TYPE,
                    format!("application/x-{path}-request"),
                )
                .body(body),
            None => client.get(url),
        };
        // Some servers speak the smart protocol only to a client that calls itself git.
        let request = request.header(header::USER_AGENT, "git/2.0 (bugsleuth)");
        // Sent unasked, since anonymous requests share one limit for each address.
        Ok(match &self.token {
            Some(token) => request.basic_auth("x-access-token", Some(token.expose_secret())),
            None => request,
        })
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, HttpError> {
        loop {
            let attempt = request.try_clone().expect("the body is no stream");
            let response = attempt.send().await.map_err(network)?;
            match response.status() {
                StatusCode::OK => return Ok(response),
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND
                    if Instant::now() < self.token_settles_at =>
                {
                    tokio::time::sleep(PAUSE_AFTER_REFUSAL).await
                }
                status => return Err(HttpError::Status(status)),
            }
        }
    }

    pub(super) async fn post(&self, service: &str, body: Vec<u8>) -> Result<String, HttpError> {
        let response = self.send(self.request(service, Some(body))?).await?;
        response.text().await.map_err(network)
    }

    async fn advertisement(&self) -> Result<Vec<u8>, HttpError> {
        let ask = async |path, body| {
            let request = self
                .request(path, body)?
                .header("git-protocol", "version=2");
            self.send(request).await?.bytes().await.map_err(network)
        };
        let first = ask("info/refs?service=git-upload-pack", None).await?;
        let Some(greeting) = Greeting::parse(&first) else {
            return Ok(first.into());
        };
        let listed = ask("git-upload-pack", Some(ls_refs::request())).await?;
        Ok(greeting.to_advertisement(&listed))
    }
}

impl Exchange {
    /// Empty at the end of the response.
    async fn next_chunk(&mut self) -> Result<Vec<u8>, HttpError> {
        if let Some(body) = self.request.take() {
            if self.service == Service::UploadPackLs {
                return self.origin.advertisement().await;
            }
            let request = self.origin.request("git-upload-pack", Some(body))?;
            self.response = Some(self.origin.send(request).await?);
        }
        let chunk = match &mut self.response {
            Some(response) => response.chunk().await.map_err(network)?,
            None => None,
        };
        Ok(chunk.map(Vec::from).unwrap_or_default())
    }
}

fn network(error: reqwest::Error) -> HttpError {
    HttpError::Network(http::cause(error))
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let chunk = Handle::current().block_on(self.next_chunk());
            self.chunk = Cursor::new(chunk.map_err(|error| {
                let text = error.to_string();
                LAST_ERROR.set(Some(error));
                io::Error::other(text)
            })?);
        }
        self.chunk.read(buffer)
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.get_or_insert_default().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
