//! Changed files as a patch for `git apply`.

use std::fmt::Write;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use crate::repo::parts::Part;
use crate::repo::snapshot::Snapshot;
use crate::util::{secrets, text};

/// The second is for a change whose neighbourhood cannot be shown as it is. Git needs one line.
const CONTEXT_LINES: [usize; 2] = [2, 1];
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// It holds no withheld line, and no unseen character but a file's own line ends and byte-order mark.
    pub text: String,
    /// Set only in stored records, whose patch had lines that were withheld, so that it will not apply.
    pub is_altered: bool,
}

pub struct EditedFile {
    pub path: String,
    /// `None` for a new file.
    pub old: Option<String>,
    pub new: String,
}

impl Patch {
    /// `None` where nothing changes, or where no diff that applies can be shown.
    pub fn new(files: &[EditedFile], snapshot: &Snapshot) -> Option<Self> {
        let mut text = String::new();
        for file in files
            .iter()
            .filter(|file| file.old.as_deref().unwrap_or_default() != file.new)
        {
            let stored = Stored::read(&file.path, snapshot);
            text += &header(
                &format!("{}{}", snapshot.prefix(), file.path),
                file.old.is_none(),
            );
            text += &(CONTEXT_LINES.iter()).find_map(|&context| diff(file, &stored, context))?;
        }
        (!text.is_empty()).then_some(Self {
            text,
            is_altered: false,
        })
    }

    /// A patch for each repository, with the paths that the files have there. The repository has
    /// no name where it is the one at the top.
    pub fn by_repository<'a>(&self, parts: &'a [Part]) -> IndexMap<Option<&'a str>, Self> {
        let mut patches = IndexMap::<_, Self>::new();
        let mut holder = None;
        let mut is_header = false;
        for line in self.text.split_inclusive('\n') {
            if let Some(names) = line.strip_prefix("diff --git ") {
                let path = names.trim_start_matches('"').strip_prefix("a/");
                holder = (path.and_then(|path| Part::holding(parts, path)))
                    .map(|(part, _)| part)
                    .filter(|part| !part.folder.is_empty());
                is_header = true;
            }
            is_header &= !line.starts_with("@@");
            let patch = patches.entry(holder.map(|part| &*part.name)).or_default();
            patch.is_altered = self.is_altered;
            patch.text += &match holder.filter(|_| is_header) {
                Some(part) => [" a/", " b/", " \"a/", " \"b/"]
                    .iter()
                    .fold(line.to_owned(), |line, side| {
                        line.replacen(&format!("{side}{}", part.folder), side, 1)
                    }),
                None => line.to_owned(),
            };
        }
        patches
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

    /// Whether a line of a hunk can be printed just as it is, or will be, in the file.
    fn can_show(&self, (sign, line): (char, &str)) -> bool {
        let is_real = match sign {
            '+' => !line.contains(secrets::WITHHELD),
            _ => !self.misread.iter().any(|misread| misread == line),
        };
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let line = line.strip_suffix("\r\n").unwrap_or(line);
        is_real && text::printable(line) == line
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
fn diff(file: &EditedFile, stored: &Stored, context: usize) -> Option<String> {
    let old = format!("{}{}", stored.mark, file.old.as_deref().unwrap_or_default());
    let new = format!("{}{}", stored.mark, file.new);
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let mut hunks = String::new();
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
        // Git needs no context before a change, but takes one with none after it for the file's end.
        let before = lines.iter().take_while(|(sign, _)| *sign == ' ').count();
        let skipped = (lines[..before].iter())
            .rposition(|&line| !stored.can_show(line))
            .map_or(0, |last| last + 1);
        let lines = &lines[skipped..];
        if !lines.iter().all(|&line| stored.can_show(line)) {
            return None;
        }
        let range = |start: usize, other_side: char| {
            let count = lines.iter().filter(|(sign, _)| *sign != other_side).count();
            format!("{},{count}", start + skipped + usize::from(count > 0))
        };
        let _ = writeln!(
            hunks,
            "@@ -{} +{} @@",
            range(hunk[0].old_range().start, '+'),
            range(hunk[0].new_range().start, '-')
        );
        for (sign, line) in lines {
            let _ = write!(hunks, "{sign}{line}");
            if !line.ends_with('\n') {
                hunks += "\n\\ No newline at end of file\n";
            }
        }
    }
    Some(hunks)
}
