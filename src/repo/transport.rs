//! Git's smart HTTP protocol through our own HTTP client. libgit2's needs OpenSSL, a second crypto
//! library, and has its own ideas of proxies and certificates.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::sync::Once;

use git2::transport::{self, Service, SmartSubtransport, SmartSubtransportStream, Transport};
use reqwest::{Response, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use tokio::runtime::Handle;
use url::Url;

use crate::util::http;

/// Where a mirror is fetched from. Neither part is written down.
#[derive(Clone)]
pub struct Origin {
    pub url: Url,
    pub token: Option<SecretString>,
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
            request: Vec::new(),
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
    request: Vec<u8>,
    response: Option<Response>,
    chunk: Cursor<Vec<u8>>,
}

impl Exchange {
    async fn send(&mut self) -> Result<Response, HttpError> {
        let client = http::forge_client().map_err(|error| HttpError::Network(error.to_string()))?;
        let url = &self.origin.url;
        let mut request = match self.service {
            Service::UploadPackLs => client.get(format!("{url}/info/refs?service=git-upload-pack")),
            _ => client
                .post(format!("{url}/git-upload-pack"))
                .header(
                    header::CONTENT_TYPE,
                    "application/x-git-upload-pack-request",
                )
                .body(std::mem::take(&mut self.request)),
        };
        // Some servers speak the smart protocol only to a client that calls itself git.
        request = request.header(header::USER_AGENT, "git/2.0 (bugsleuth)");
        if let Some(token) = &self.origin.token {
            request = request.basic_auth("x-access-token", Some(token.expose_secret()));
        }
        let response = request.send().await.map_err(network)?;
        match response.status() {
            StatusCode::OK => Ok(response),
            status => Err(HttpError::Status(status)),
        }
    }

    /// Empty at the end of the response.
    async fn next_chunk(&mut self) -> Result<Vec<u8>, HttpError> {
        let response = match self.response.take() {
            Some(response) => response,
            None => self.send().await?,
        };
        let chunk = self
            .response
            .insert(response)
            .chunk()
            .await
            .map_err(network)?;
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
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
