//! The stretches of a text that may hold a random value. Every file that is read passes through
//! here, so the loops have no branches and the compiler can give them many bytes at a time.

use std::ops::Range;

pub const SHORTEST: usize = 12;
/// Small enough for the stack and the processor's cache.
const BLOCK: usize = 1024;
const IN_A_RUN: u8 = 1;
const NO_LETTER: u8 = 2;
const NO_DIGIT: u8 = 4;
const ALPHANUMERIC: u8 = 8;
/// Anything but a capital that starts no word, like the first two of `XYZoom`.
const NO_STRAY_CAPITAL: u8 = 16;

/// The signs of Base64, which also join the parts of names and paths.
pub fn is_joint(byte: u8) -> bool {
    (byte == b'+') | (byte == b'/') | (byte == b'-') | (byte == b'_')
}

/// The signs of generated passwords.
pub fn is_symbol(byte: u8) -> bool {
    (byte.wrapping_sub(b'#') < 4)
        | (byte == b'!')
        | (byte == b'@')
        | (byte == b'^')
        | (byte == b'*')
}

fn is_inside(byte: u8) -> bool {
    is_letter(byte) | byte.is_ascii_digit() | is_joint(byte) | is_symbol(byte)
}

fn is_letter(byte: u8) -> bool {
    (byte | 0x20).is_ascii_lowercase()
}

/// Runs of letters, digits, joints and symbols, in order. Somewhere each has [`SHORTEST`] of them
/// that mix letters with digits or hold a stray capital, as few names do. Among signs it takes both.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let is_inside = |byte: &&u8| is_inside(**byte);
    let mut runs = Vec::new();
    let mut done = 0;
    for offset in (0..text.len()).step_by(BLOCK) {
        let marks = marks(&text[offset..]);
        while let Some(rest) = marks.get(done.max(offset) - offset..)
            && let Some(mark) = memchr::memchr(1, rest)
        {
            let at = done.max(offset) + mark;
            let start = at - text[..at].iter().rev().take_while(is_inside).count();
            done = at + SHORTEST + text[at + SHORTEST..].iter().take_while(is_inside).count();
            runs.push(start..done);
        }
    }
    runs
}

/// A 1 for each byte of the first block at which such a stretch starts.
fn marks(text: &[u8]) -> [u8; BLOCK] {
    let mut bytes = [0; BLOCK + SHORTEST + 2];
    let length = text.len().min(bytes.len());
    bytes[..length].copy_from_slice(&text[..length]);
    let mut traits = [0; BLOCK + SHORTEST];
    for at in 0..BLOCK + SHORTEST {
        let byte = bytes[at];
        let starts_word = bytes[at + 1].is_ascii_lowercase() & bytes[at + 2].is_ascii_lowercase();
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        traits[at] = flag(is_inside(byte), IN_A_RUN)
            | flag(!is_letter(byte), NO_LETTER)
            | flag(!byte.is_ascii_digit(), NO_DIGIT)
            | flag(is_letter(byte) | byte.is_ascii_digit(), ALPHANUMERIC)
            | flag(!byte.is_ascii_uppercase() | starts_word, NO_STRAY_CAPITAL);
    }
    let mut marks = [0; BLOCK];
    for (at, mark) in marks.iter_mut().enumerate() {
        let four = |at: usize| traits[at] & traits[at + 1] & traits[at + 2] & traits[at + 3];
        let shared = four(at) & four(at + 4) & four(at + 8);
        let is_mixed = shared & (ALPHANUMERIC | NO_LETTER | NO_DIGIT) == ALPHANUMERIC;
        let is_stray = shared & (ALPHANUMERIC | NO_STRAY_CAPITAL) == ALPHANUMERIC;
        let is_both = shared & (IN_A_RUN | NO_DIGIT | NO_STRAY_CAPITAL) == IN_A_RUN;
        *mark = u8::from(is_mixed | is_stray | is_both);
    }
    marks
}
