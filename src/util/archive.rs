//! The text files inside a zip, gzip or tar file. Nothing is written to disk, and whatever an
//! archive claims about its sizes, only a bounded number of bytes is unpacked.

use std::io::{self, Cursor, Read};

use super::text;

const MAX_UNPACKED_BYTES: u64 = 32 << 20;
const MAX_ENTRIES: usize = 200;
/// A zip of gzipped logs is two deep, and so is a `.tar.gz`.
const MAX_DEPTH: usize = 3;

#[derive(Debug, Default, PartialEq)]
pub struct Unpacked {
    /// Each with its path in the archive.
    pub texts: Vec<(String, String)>,
    /// Whether a limit, a password or damage has kept something out.
    pub is_partial: bool,
}

#[derive(Clone, Copy)]
enum Packing {
    Zip,
    Gzip,
    Tar,
}

impl Packing {
    fn from_content(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            _ => (bytes.get(257..262)? == b"ustar").then_some(Self::Tar),
        }
    }
}

/// A file that is no archive is its own only entry.
pub fn texts(name: &str, bytes: &[u8]) -> Unpacked {
    let mut walk = Walk {
        found: Unpacked::default(),
        bytes_left: MAX_UNPACKED_BYTES,
        entries_left: MAX_ENTRIES,
    };
    walk.visit(name, bytes, 0);
    walk.found
}

struct Walk {
    found: Unpacked,
    bytes_left: u64,
    entries_left: usize,
}

impl Walk {
    fn visit(&mut self, name: &str, bytes: &[u8], depth: usize) {
        if let Some(packing) = Packing::from_content(bytes) {
            let is_whole =
                depth < MAX_DEPTH && self.unpack(packing, name, bytes, depth + 1).is_ok();
            self.found.is_partial |= !is_whole;
            return;
        }
        let text = text::decode(bytes);
        if !text.contains('\0') {
            self.found.texts.push((name.into(), text.into_owned()));
        }
    }

    fn unpack(
        &mut self,
        packing: Packing,
        name: &str,
        bytes: &[u8],
        depth: usize,
    ) -> io::Result<()> {
        match packing {
            Packing::Gzip => {
                self.read_entry(name, flate2::read::MultiGzDecoder::new(bytes), depth)?
            }
            Packing::Zip => {
                let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
                for index in 0..archive.len() {
                    let entry = archive.by_index(index)?;
                    if entry.is_file() {
                        self.read_entry(&format!("{name}/{}", entry.name()), entry, depth)?;
                    }
                }
            }
            Packing::Tar => {
                for entry in tar::Archive::new(bytes).entries()? {
                    let entry = entry?;
                    if entry.header().entry_type().is_file() {
                        self.read_entry(
                            &format!("{name}/{}", entry.path()?.display()),
                            entry,
                            depth,
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    fn read_entry(&mut self, name: &str, entry: impl Read, depth: usize) -> io::Result<()> {
        let past_a_limit = || io::Error::from(io::ErrorKind::FileTooLarge);
        self.entries_left = self.entries_left.checked_sub(1).ok_or_else(past_a_limit)?;
        let mut bytes = Vec::new();
        let read = entry.take(self.bytes_left).read_to_end(&mut bytes);
        self.bytes_left -= bytes.len() as u64;
        read?;
        self.visit(name, &bytes, depth);
        if self.bytes_left == 0 {
            Err(past_a_limit())
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn zip<'a>(files: impl IntoIterator<Item = (String, &'a [u8])>) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in files {
            writer
                .start_file(name, zip::write::SimpleFileOptions::default())
                .unwrap();
            writer.write_all(bytes).unwrap();
        }
        writer.finish().unwrap().into_inner()
    }

    #[test]
    fn logs_are_found_in_nested_archives_and_binaries_are_not() {
        let mut tar = tar::Builder::new(Vec::new());
        let mut header = tar::Header::new_gnu();
        header.set_size(3);
        tar.append_data(&mut header, "old.log", &b"old"[..])
            .unwrap();
        let older = gzip(&tar.into_inner().unwrap());
        let files = [
            ("new.log", &b"new"[..]),
            ("core", b"\0\0"),
            ("older.tgz", &older),
        ];
        let found = texts(
            "a.zip",
            &zip(files.map(|(name, bytes)| (name.into(), bytes))),
        );
        let expected = [("a.zip/new.log", "new"), ("a.zip/older.tgz/old.log", "old")];
        assert_eq!(
            found.texts,
            expected.map(|(name, text)| (name.to_owned(), text.to_owned()))
        );
        assert!(!found.is_partial);
    }

    #[test]
    fn depth_count_and_size_are_bounded() {
        let deep = texts(
            "a",
            &(0..=MAX_DEPTH).fold(b"log".to_vec(), |bytes, _| gzip(&bytes)),
        );
        assert!(deep.is_partial && deep.texts.is_empty());

        let many = texts(
            "a",
            &zip((0..=MAX_ENTRIES).map(|number| (number.to_string(), &b"log"[..]))),
        );
        assert!(many.is_partial && many.texts.len() == MAX_ENTRIES);

        let large = texts("a", &gzip(&vec![b'a'; 1 << 20]).repeat(100));
        assert!(large.is_partial && large.texts[0].1.len() as u64 == MAX_UNPACKED_BYTES);

        assert!(texts("a", &gzip(b"a log that is cut short")[..20]).is_partial);
    }
}
