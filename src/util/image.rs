//! An image in a format and size that the providers of models take.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;

/// Anthropic takes 5 MB of Base64, which is the least of all.
const MAX_BYTES: usize = 3_700_000;
const MAX_SIDE: usize = 8_000;
/// A 5K screen has a little under this.
const MAX_PIXELS: usize = 16_000_000;
const PIXELS_PER_TOKEN: usize = 750;
/// Providers scale a large image down, and so its tokens do not go on growing.
const TOKENS: (usize, usize) = (300, 5_000);

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub media_type: &'static str,
    pub base64: Arc<str>,
    pixels: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum ImageError {
    #[error("no PNG, JPEG, GIF or WebP")]
    Format,
    #[error("too large an image")]
    TooLarge,
}

impl Image {
    /// Only the header is read, so a small file that unpacks to a huge image costs nothing.
    pub fn new(bytes: &[u8]) -> Result<Self, ImageError> {
        let media_type = match imagesize::image_type(bytes) {
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Gif) => "image/gif",
            Ok(ImageType::Webp) => "image/webp",
            _ => return Err(ImageError::Format),
        };
        let size = imagesize::blob_size(bytes).map_err(|_| ImageError::Format)?;
        let pixels = size.width.saturating_mul(size.height);
        if bytes.len() > MAX_BYTES || size.width.max(size.height) > MAX_SIDE || pixels > MAX_PIXELS
        {
            return Err(ImageError::TooLarge);
        }
        Ok(Self {
            media_type,
            base64: BASE64_STANDARD.encode(bytes).into(),
            pixels,
        })
    }

    /// Ollama refuses a GIF, and llama.cpp a WebP. Any server that takes images takes the rest.
    pub fn rarity(&self) -> u8 {
        match self.media_type {
            "image/gif" => 2,
            "image/webp" => 1,
            _ => 0,
        }
    }

    /// A cautious guess, for the caps. The bill follows the provider's own count.
    pub fn tokens(&self) -> u64 {
        (self.pixels / PIXELS_PER_TOKEN).clamp(TOKENS.0, TOKENS.1) as u64
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn png(width: u32, height: u32) -> Vec<u8> {
        [
            &b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..],
            &width.to_be_bytes(),
            &height.to_be_bytes(),
        ]
        .concat()
    }

    #[test]
    fn an_image_is_known_by_its_content_and_bounded_by_its_pixels() {
        let image = Image::new(&png(1500, 1000)).unwrap();
        assert_eq!((image.media_type, image.tokens()), ("image/png", 2000));
        assert_eq!(Image::new(&png(5000, 5000)), Err(ImageError::TooLarge));
        assert_eq!(Image::new(&png(10, 9000)), Err(ImageError::TooLarge));
        assert_eq!(
            Image::new(b"<svg xmlns='a'></svg>"),
            Err(ImageError::Format)
        );
    }
}
