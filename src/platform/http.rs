//! HTTP endpoints, and reading their responses.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, Url};

pub struct Endpoint {
    base: Url,
    pub headers: HeaderMap,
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
        if let Some(key) = &mut key {
            key.set_sensitive(true);
        }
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
        let headers = key.map(|key| (AUTHORIZATION, key)).into_iter().collect();
        Ok(Self { base: url, headers, client: client.build().map_err(cause)? })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        // A base may have a query, as Azure's has.
        let mut url = self.base.clone();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let queries = self.base.query().into_iter().chain([query]).filter(|query| !query.is_empty());
        url.set_query(
            queries.map(str::to_owned).reduce(|first, second| format!("{first}&{second}")).as_deref(),
        );
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        self.client.request(method, url).headers(self.headers.clone())
    }
}

/// What went wrong, without the address, which may hold a password.
pub fn cause(error: reqwest::Error) -> String {
    let host =
        error.url().and_then(|url| Some(format!(" ({}:{})", url.host_str()?, url.port_or_known_default()?)));
    let error = error.without_url();
    let deepest = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    format!("{}{}", deepest.map(ToString::to_string).unwrap_or_default(), host.unwrap_or_default())
}

pub fn is_bad_certificate(error: &reqwest::Error) -> bool {
    // An I/O error does not give what it wraps as its source.
    fn inner<'e>(&error: &&'e (dyn Error + 'static)) -> Option<&'e (dyn Error + 'static)> {
        match error.downcast_ref::<std::io::Error>() {
            Some(io) => io.get_ref().map(|wrapped| wrapped as _),
            None => error.source(),
        }
    }
    let mut causes = std::iter::successors(Some(error as &dyn Error), inner);
    causes.any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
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
