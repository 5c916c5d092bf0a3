//! Listing a server's branches and tags alone.
//!
//! libgit2 speaks version 0 of git's protocol, in which a server lists every ref, and a forge keeps
//! one or two for each pull request ever made. Version 2 can ask for a part. So we list in version
//! 2, and hand libgit2 the answer in version 0.

const FLUSH: &str = "0000";
const DELIMITER: &str = "0001";
/// What every server that speaks version 2 also offers in version 0.
const CAPABILITIES: &str = "multi_ack_detailed side-band-64k thin-pack ofs-delta";

/// What a server of version 2 has said about itself.
pub struct Greeting {
    can_cut_history: bool,
}

impl Greeting {
    /// `None` if the server has answered in version 0, with all its refs.
    pub fn parse(response: &[u8]) -> Option<Self> {
        let mut lines = lines(response).skip_while(|line| line.starts_with(b"# service"));
        lines.next().filter(|line| *line == b"version 2")?;
        let fetch = lines.find_map(|line| line.strip_prefix(b"fetch="));
        let mut features = fetch.unwrap_or_default().split(|byte| *byte == b' ');
        Some(Self {
            can_cut_history: features.any(|feature| feature == b"shallow"),
        })
    }

    /// The answer to [`request`], as a server of version 0 would have given it.
    pub fn to_advertisement(&self, listed: &[u8]) -> Vec<u8> {
        let mut refs = Vec::new();
        for line in lines(listed) {
            let mut words = line.split(|byte| *byte == b' ');
            let (Some(id), Some(name)) = (words.next(), words.next()) else {
                continue;
            };
            refs.push([id, b" ", name].concat());
            if let Some(commit) = words.find_map(|word| word.strip_prefix(b"peeled:")) {
                refs.push([commit, b" ", name, b"^{}"].concat());
            }
        }
        if refs.is_empty() {
            refs.push(format!("{:040} capabilities^{{}}", 0).into());
        }
        let shallow = if self.can_cut_history { " shallow" } else { "" };
        refs[0].extend(format!("\0{CAPABILITIES}{shallow}").bytes());
        let mut advertisement = packet(b"# service=git-upload-pack");
        advertisement.extend(FLUSH.bytes());
        advertisement.extend(refs.iter().flat_map(|line| packet(line)));
        advertisement.extend(FLUSH.bytes());
        advertisement
    }
}

pub fn request() -> Vec<u8> {
    let arguments = [
        "peel",
        "ref-prefix HEAD",
        "ref-prefix refs/heads/",
        "ref-prefix refs/tags/",
    ];
    let mut request = packet(b"command=ls-refs");
    request.extend(DELIMITER.bytes());
    request.extend(arguments.iter().flat_map(|line| packet(line.as_bytes())));
    request.extend(FLUSH.bytes());
    request
}

/// A line with its length in front.
fn packet(line: &[u8]) -> Vec<u8> {
    [format!("{:04x}", line.len() + 5).as_bytes(), line, b"\n"].concat()
}

/// The lines of a response's packets, up to the first that is malformed.
fn lines(mut response: &[u8]) -> impl Iterator<Item = &[u8]> {
    let packets = std::iter::from_fn(move || {
        let length = usize::from_str_radix(str::from_utf8(response.get(..4)?).ok()?, 16).ok()?;
        let (packet, rest) = response.split_at_checked(length.max(4))?;
        response = rest;
        Some(packet[4..].trim_ascii_end())
    });
    packets.filter(|line| !line.is_empty())
}
