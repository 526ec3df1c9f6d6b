//! The images and PDFs of a task's context, as an API takes them.

use std::path::Path;

use base64::Engine;

use crate::repository::View;
use crate::text::LARGEST_TEXT;

pub struct Picture {
    /// As the task names it.
    pub path: String,
    pub media_type: String,
    pub base64: String,
}

impl Picture {
    pub fn read(path: &Path, view: &View) -> Result<Self, String> {
        let unreadable = || format!("cannot read the context {}", path.display());
        let bytes =
            view.resolve(path).and_then(|file| file.start(LARGEST_TEXT).ok()).ok_or_else(unreadable)?;
        let media_type = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str()
        {
            "pdf" => "application/pdf".into(),
            "jpg" => "image/jpeg".into(),
            kind => format!("image/{kind}"),
        };
        Ok(Self {
            path: path.to_string_lossy().into(),
            media_type,
            base64: base64::prelude::BASE64_STANDARD.encode(bytes),
        })
    }

    pub fn is_a_document(&self) -> bool {
        self.media_type == "application/pdf"
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}
