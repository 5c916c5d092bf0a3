//! An immutable inverted index over some file contents, read a bucket at a time.
//!
//! ```text
//! buckets    per term: its low 32 bits, the byte length of its postings, the postings
//! directory  per bucket: start, end, checksum
//! documents  per document: content id, length in words
//! footer     bucket bits, document count, checksum of the documents and these two
//! ```
//!
//! Fixed numbers are little-endian `u32`; lengths and postings are LEB128. A posting is the gap to
//! the previous document, doubled, plus one if a count other than 1 follows.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Mutex;

use git2::Oid;

use super::scan::TermCounts;
use super::terms::Term;

const ID_BYTES: usize = 20;
const DOCUMENT_BYTES: usize = ID_BYTES + 4;
const DIRECTORY_ENTRY_BYTES: u64 = 12;
const FOOTER_BYTES: u64 = 12;
const POSTINGS_PER_BUCKET: usize = 512;

#[derive(Clone, Copy)]
pub struct Document {
    pub id: Oid,
    pub length: u32,
}

#[derive(Default)]
pub struct Builder {
    documents: Vec<Document>,
    /// Term, document and count.
    postings: Vec<(Term, u32, u32)>,
}

impl Builder {
    pub fn add(&mut self, id: Oid, counts: &TermCounts) {
        let document = self.documents.len() as u32;
        self.documents.push(Document {
            id,
            length: counts.length,
        });
        self.postings.extend(
            counts
                .terms
                .iter()
                .map(|(&term, &count)| (term, document, count)),
        );
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// Bounds a builder's memory at about 128 MB, however large the repository.
    pub fn is_full(&self) -> bool {
        self.postings.len() > 7_000_000
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.postings
            .sort_unstable_by_key(|&(term, document, _)| (term, document));
        let bits = (self.postings.len() / POSTINGS_PER_BUCKET).max(2).ilog2();
        let mut bytes = Vec::<u8>::new();
        let mut directory = Vec::<u8>::new();
        let mut list = Vec::new();
        let mut by_term = self.postings.chunk_by(|a, b| a.0 == b.0).peekable();
        for bucket in 0..1 << bits {
            let start = bytes.len();
            while let Some(postings) = by_term.next_if(|next| bucket_of(next[0].0, bits) == bucket)
            {
                list.clear();
                let mut previous = 0;
                for &(_, document, count) in postings {
                    write_varint(
                        &mut list,
                        ((document - previous) << 1) | u32::from(count != 1),
                    );
                    if count != 1 {
                        write_varint(&mut list, count);
                    }
                    previous = document;
                }
                bytes.extend((postings[0].0.0 as u32).to_le_bytes());
                write_varint(&mut bytes, list.len() as u32);
                bytes.extend(&list);
            }
            let entry = [
                start as u32,
                bytes.len() as u32,
                checksum(bucket, &bytes[start..]),
            ];
            directory.extend(entry.map(u32::to_le_bytes).as_flattened());
        }
        bytes.extend(directory);
        let tail = bytes.len();
        for document in &self.documents {
            bytes.extend(document.id.as_bytes());
            bytes.extend(document.length.to_le_bytes());
        }
        bytes.extend(
            [bits, self.documents.len() as u32]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        bytes.extend(checksum(0, &bytes[tail..]).to_le_bytes());
        bytes
    }
}

/// A file, or memory where the cache cannot be written.
pub trait Storage: Read + Seek + Send {}
impl<T: Read + Seek + Send> Storage for T {}

pub struct Segment {
    storage: Mutex<Box<dyn Storage>>,
    pub documents: Vec<Document>,
    pub size: u64,
    bits: u32,
    directory_start: u64,
}

impl Segment {
    /// Any error means that the segment is damaged or cut short.
    pub fn open(mut storage: Box<dyn Storage>) -> io::Result<Self> {
        let size = storage.seek(SeekFrom::End(0))?;
        let footer_start = size.checked_sub(FOOTER_BYTES).ok_or_else(damaged)?;
        let [bits, count, expected] = numbers(&read(&mut *storage, footer_start, size)?);
        let documents_start = footer_start
            .checked_sub(u64::from(count) * DOCUMENT_BYTES as u64)
            .ok_or_else(damaged)?;
        let tail = read(&mut *storage, documents_start, size - 4)?;
        if checksum(0, &tail) != expected || !(1..32).contains(&bits) {
            return Err(damaged());
        }
        let documents = tail.chunks_exact(DOCUMENT_BYTES).map(|bytes| {
            let [length] = numbers(&bytes[ID_BYTES..]);
            Ok(Document {
                id: Oid::from_bytes(&bytes[..ID_BYTES]).map_err(|_| damaged())?,
                length,
            })
        });
        Ok(Self {
            storage: Mutex::new(storage),
            documents: documents.collect::<io::Result<_>>()?,
            size,
            bits,
            directory_start: documents_start
                .checked_sub(DIRECTORY_ENTRY_BYTES << bits)
                .ok_or_else(damaged)?,
        })
    }

    /// The documents that hold `term`, each with its count.
    pub fn postings(&self, term: Term) -> io::Result<Vec<(u32, u32)>> {
        let bucket = self.read_bucket(bucket_of(term, self.bits))?;
        find_postings(&bucket, term).ok_or_else(damaged)
    }

    fn read_bucket(&self, bucket: u32) -> io::Result<Vec<u8>> {
        let mut storage = self.storage.lock().expect("no panic under this lock");
        let entry = self.directory_start + u64::from(bucket) * DIRECTORY_ENTRY_BYTES;
        let [start, end, expected] =
            numbers(&read(&mut **storage, entry, entry + DIRECTORY_ENTRY_BYTES)?);
        if start > end || u64::from(end) > self.directory_start {
            return Err(damaged());
        }
        let bytes = read(&mut **storage, start.into(), end.into())?;
        if checksum(bucket, &bytes) != expected {
            return Err(damaged());
        }
        Ok(bytes)
    }
}

fn find_postings(mut bucket: &[u8], term: Term) -> Option<Vec<(u32, u32)>> {
    let mut postings = Vec::new();
    while !bucket.is_empty() {
        let [low_bits] = numbers(bucket.split_off(..4)?);
        let length = read_varint(&mut bucket)?;
        let mut list = bucket.split_off(..length as usize)?;
        let mut document = 0;
        while low_bits == term.0 as u32 && !list.is_empty() {
            let head = read_varint(&mut list)?;
            document += head >> 1;
            postings.push((
                document,
                if head & 1 == 1 {
                    read_varint(&mut list)?
                } else {
                    1
                },
            ));
        }
    }
    Some(postings)
}

fn bucket_of(term: Term, bits: u32) -> u32 {
    (term.0 >> (64 - bits)) as u32
}

/// The checksum starts from the bucket's number, so that neither a zeroed entry nor another
/// bucket's bytes pass it.
fn checksum(bucket: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(bucket + 1);
    hasher.update(bytes);
    hasher.finalize()
}

fn damaged() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

fn read(storage: &mut dyn Storage, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (end - start) as usize];
    storage.seek(SeekFrom::Start(start))?;
    storage.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn numbers<const N: usize>(bytes: &[u8]) -> [u32; N] {
    std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]))
}

fn write_varint(bytes: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

fn read_varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
