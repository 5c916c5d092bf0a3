//! Files that people have attached to an issue. Each forge says which addresses are its own.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use reqwest::{Response, StatusCode, header, redirect};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::report::Sieve;
use crate::util::text::{self, WordList};
use crate::util::{blocking, http};

/// Past this, a text is sifted as it arrives.
const MAX_WHOLE_BYTES: usize = 8 << 20;
/// An archive must be held whole.
const MAX_BINARY_BYTES: usize = 32 << 20;
/// The most that Gitea takes by default. GitHub takes far less.
const MAX_BYTES: u64 = 2 << 30;
const MAX_REDIRECTS: usize = 3;
const SILENCE: Duration = Duration::from_secs(20);
const TIMEOUT: Duration = Duration::from_mins(5);

static IMAGES: WordList = WordList::new("png jpg jpeg gif webp");
static OTHER_MEDIA: WordList = WordList::new("svg bmp heic mp4 mov webm mkv avi mp3 wav");
static BINARY: WordList = WordList::new("xz bz2 zst 7z rar pdf docx xlsx pptx apk jar dmp db");

#[derive(Clone, Debug, PartialEq)]
pub enum Attachment {
    File {
        name: String,
        url: Url,
    },
    /// Its address may not tell, so it may turn out to be a video.
    Image(Url),
    /// A video, or an image that is not the forge's own or in no common format.
    Media,
}

impl Attachment {
    pub(super) fn named(name: &str, url: Url) -> Self {
        if IMAGES.contains(&extension(name)) {
            return Self::Image(url);
        }
        if is_media(name) {
            return Self::Media;
        }
        let name = text::clip(&text::one_line(name), 80).into();
        Self::File { name, url }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unread {
    #[error("not text")]
    NotText,
    #[error("too large")]
    TooLarge,
    #[error("private or deleted")]
    Private,
    #[error("stored on another host")]
    Elsewhere,
    #[error("the download failed")]
    Failed,
    #[error("one attachment too many")]
    TooMany,
    #[error("part of the archive")]
    PartOfArchive,
    #[error("a file of secrets")]
    Secret,
    #[error("of another repository")]
    OtherRepository,
    #[error("no job of it has failed")]
    NoFailure,
}

pub(super) fn addresses_in(markdown: &str) -> impl Iterator<Item = Url> {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"https?://[^\s<>"'`)\]]+"#).expect("tested"));
    ADDRESS
        .find_iter(markdown)
        .filter_map(|found| found.as_str().trim_end_matches(['.', ',']).parse().ok())
}

pub(super) fn is_media(name: &str) -> bool {
    IMAGES.contains(&extension(name)) || OTHER_MEDIA.contains(&extension(name))
}

fn extension(name: &str) -> String {
    name.rsplit_once('.')
        .map_or("", |(_, end)| end)
        .to_lowercase()
}

/// Follows only the redirects that `is_storage` allows.
pub(super) async fn download(
    url: &Url,
    token: Option<&SecretString>,
    is_storage: impl Fn(&Url) -> bool + Send + Sync + 'static,
) -> Result<Vec<u8>, Unread> {
    if BINARY.contains(&extension(url.path())) {
        return Err(Unread::NotText);
    }

    let policy = redirect::Policy::custom(move |hop| {
        if hop.previous().len() <= MAX_REDIRECTS && is_storage(hop.url()) {
            hop.follow()
        } else {
            hop.stop()
        }
    });
    let client = http::builder()
        .redirect(policy)
        .read_timeout(SILENCE)
        .connect_timeout(SILENCE)
        .timeout(TIMEOUT)
        .build()
        .map_err(|_| Unread::Failed)?;
    let mut request = client.get(url.clone());
    if let Some(token) = token {
        request = request.bearer_auth(token.expose_secret());
    }
    let mut response = request.send().await.map_err(|_| Unread::Failed)?;
    let kind = response
        .headers()
        .get(header::CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .unwrap_or_default();
    match response.status() {
        status if status.is_redirection() => return Err(Unread::Elsewhere),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
            return Err(Unread::Private);
        }
        status if !status.is_success() => return Err(Unread::Failed),
        // The sign-in page.
        _ if kind.starts_with("text/html") => return Err(Unread::Private),
        _ if ["video/", "audio/"]
            .iter()
            .any(|media| kind.starts_with(media)) =>
        {
            return Err(Unread::NotText);
        }
        _ => {}
    }
    if response.content_length() > Some(MAX_BYTES) {
        return Err(Unread::TooLarge);
    }
    let bytes = read_past(&mut response, Vec::new(), MAX_WHOLE_BYTES).await?;
    if bytes.len() <= MAX_WHOLE_BYTES {
        return Ok(bytes);
    }
    if text::decode(&bytes[..4096]).contains('\0') {
        let bytes = read_past(&mut response, bytes, MAX_BINARY_BYTES).await?;
        return (bytes.len() <= MAX_BINARY_BYTES)
            .then_some(bytes)
            .ok_or(Unread::TooLarge);
    }
    let (mut sieve, mut block, mut total) = (Sieve::default(), bytes, 0);
    while !block.is_empty() {
        total += block.len() as u64;
        if total > MAX_BYTES {
            return Err(Unread::TooLarge);
        }
        sieve = blocking::run(move || sieve.take(&block)).await;
        block = read_past(&mut response, Vec::new(), MAX_WHOLE_BYTES).await?;
    }
    Ok(sieve.finish().into_bytes())
}

/// Until the response ends, or there is more than `limit`.
async fn read_past(
    response: &mut Response,
    mut bytes: Vec<u8>,
    limit: usize,
) -> Result<Vec<u8>, Unread> {
    while bytes.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(|_| Unread::Failed)?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
