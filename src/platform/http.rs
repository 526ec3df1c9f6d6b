//! HTTP endpoints, and reading their responses.

use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, Url};

pub struct Endpoint {
    base: String,
    key: Option<HeaderValue>,
    client: Client,
}

impl Endpoint {
    /// `named_by` is where the user set the address.
    pub fn new(base: &str, named_by: &str, key: Option<&str>) -> Result<Self, String> {
        let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| format!("{named_by} must be an http:// or https:// address"))?;
        let key =
            key.map(|key| HeaderValue::from_str(&format!("Bearer {key}")).ok().filter(|_| key.is_ascii()));
        let mut key = key
            .map(|key| key.ok_or("its API key has characters that no key has; copy it again"))
            .transpose()?;
        key.iter_mut().for_each(|key| key.set_sensitive(true));
        // A redirect would send the prompt to a server that the user never named.
        let mut client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .user_agent(concat!("jev-planner/", env!("CARGO_PKG_VERSION")));
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        Ok(Self { base: base.trim_end_matches('/').into(), key, client: client.build().map_err(cause)? })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.base));
        self.key.iter().fold(request, |request, key| request.header("Authorization", key))
    }
}

/// What went wrong, without the address, which may hold a password.
pub fn cause(error: reqwest::Error) -> String {
    let host =
        error.url().and_then(|url| Some(format!(" ({}:{})", url.host_str()?, url.port_or_known_default()?)));
    let error = error.without_url();
    let deepest =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    format!("{}{}", deepest.map(ToString::to_string).unwrap_or_default(), host.unwrap_or_default())
}

pub enum BodyError {
    Broken(reqwest::Error),
    LargerThan(usize),
}

pub async fn body(mut response: Response, limit: usize) -> Result<String, BodyError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(BodyError::Broken)? {
        bytes.extend(chunk);
        if bytes.len() > limit {
            return Err(BodyError::LargerThan(limit));
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..=599)
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds =
        |text: &str, scale: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok();
    header("retry-after-ms").and_then(|ms| seconds(ms, 0.001)).or_else(|| {
        let after = header("retry-after")?;
        seconds(after, 1.0).or_else(|| {
            Some(httpdate::parse_http_date(after).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
        })
    })
}
