//! Changed files as a patch for `git apply`.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use crate::repo::snapshot::Snapshot;
use crate::util::{secrets, text};

/// The second is for a change whose neighbourhood cannot be shown as it is. Git needs one line.
const CONTEXT_LINES: [usize; 2] = [2, 1];
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// It holds no secret, and no unseen character but a file's own line ends and byte-order mark.
    pub text: String,
    /// Whether some of its lines had to be altered for that, so that it will not apply.
    pub is_altered: bool,
}

pub struct EditedFile {
    pub path: String,
    /// `None` for a new file.
    pub old: Option<String>,
    pub new: String,
}

impl Patch {
    /// `None` where nothing changes.
    pub fn new(files: &[EditedFile], snapshot: &Snapshot) -> Option<Self> {
        let mut whole = Self::default();
        for file in files
            .iter()
            .filter(|file| file.old.as_deref().unwrap_or_default() != file.new)
        {
            let stored = Stored::read(&file.path, snapshot);
            let [wide, narrow] = CONTEXT_LINES.map(|context| diff(file, &stored, context));
            let chosen = if wide.is_altered && !narrow.is_altered {
                narrow
            } else {
                wide
            };
            whole.text += &header(
                &format!("{}{}", snapshot.prefix(), file.path),
                file.old.is_none(),
            );
            whole.text += &chosen.text;
            whole.is_altered |= chosen.is_altered;
        }
        (!whole.text.is_empty()).then_some(whole)
    }
}

/// How a file's bytes differ from the text that we read of it.
#[derive(Default)]
struct Stored {
    mark: &'static str,
    /// The lines that hold a secret or are in another encoding, as we read them.
    misread: Vec<String>,
}

impl Stored {
    fn read(path: &str, snapshot: &Snapshot) -> Self {
        let Some(file) = snapshot.find(path) else {
            return Self::default();
        };
        let bytes = snapshot.read_bytes(file).unwrap_or_default();
        let mark = if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            BYTE_ORDER_MARK
        } else {
            ""
        };
        let text = format!("{mark}{}", snapshot.read(file).unwrap_or_default());
        let pairs = text
            .split_inclusive('\n')
            .zip(bytes.split_inclusive(|&byte| byte == b'\n'));
        let misread = pairs
            .filter(|(line, stored)| line.as_bytes() != *stored)
            .map(|(line, _)| line.to_owned());
        Self {
            mark,
            misread: misread.collect(),
        }
    }
}

fn header(path: &str, is_new: bool) -> String {
    let name = |side: &str| {
        let plain = format!("{side}/{path}");
        if !path.contains(['"', '\\']) && text::one_line(path) == path {
            return plain;
        }
        let escaped = plain.bytes().map(|byte| match byte {
            b'"' | b'\\' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
            _ => char::from(byte).into(),
        });
        format!("\"{}\"", escaped.collect::<String>())
    };
    let (old, new) = (name("a"), name("b"));
    match is_new {
        true => format!("diff --git {old} {new}\nnew file mode 100644\n--- /dev/null\n+++ {new}\n"),
        false => format!("diff --git {old} {new}\n--- {old}\n+++ {new}\n"),
    }
}

/// The hunks alone. `similar` would write them too, but it ends a line at a lone carriage return,
/// and git does not.
fn diff(file: &EditedFile, stored: &Stored, context: usize) -> Patch {
    let old = format!("{}{}", stored.mark, file.old.as_deref().unwrap_or_default());
    let new = format!("{}{}", stored.mark, file.new);
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let mut hunks = String::new();
    let mut is_misread = false;
    for hunk in similar::group_diff_ops(
        similar::capture_diff_slices(Algorithm::Myers, &old, &new),
        context,
    ) {
        let mut lines = Vec::new();
        for operation in &hunk {
            let (tag, removed, added) = operation.as_tag_tuple();
            if tag == DiffTag::Equal {
                lines.extend(old[removed].iter().map(|line| (' ', *line)));
            } else {
                lines.extend(old[removed].iter().map(|line| ('-', *line)));
                lines.extend(new[added].iter().map(|line| ('+', *line)));
            }
        }
        let range = |start: usize, other_side: char| {
            let count = lines.iter().filter(|(sign, _)| *sign != other_side).count();
            format!("{},{count}", start + usize::from(count > 0))
        };
        let _ = writeln!(
            hunks,
            "@@ -{} +{} @@",
            range(hunk[0].old_range().start, '+'),
            range(hunk[0].new_range().start, '-')
        );
        for (sign, line) in lines {
            is_misread |= line.contains(secrets::WITHHELD)
                || (sign != '+' && stored.misread.iter().any(|misread| misread == line));
            let _ = write!(hunks, "{sign}{line}");
            if !line.ends_with('\n') {
                hunks += "\n\\ No newline at end of file\n";
            }
        }
    }
    let text = secrets::withhold(hunks.split_terminator('\n').map(printable_line).collect());
    Patch {
        is_altered: is_misread || text != hunks,
        text,
    }
}

fn printable_line(line: &str) -> String {
    let (line, end) = line
        .strip_suffix('\r')
        .map_or((line, ""), |line| (line, "\r"));
    let start = if line[1..].starts_with(BYTE_ORDER_MARK) {
        1 + BYTE_ORDER_MARK.len()
    } else {
        1
    };
    format!(
        "{}{}{end}\n",
        &line[..start],
        text::printable(&line[start..])
    )
}
