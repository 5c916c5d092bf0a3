//! The server's side of git's smart HTTP protocol, either the least of version 0 that a server may
//! offer, or git's own program.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use git2::{Buf, Oid, Repository};

fn packet(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

/// The answer to `GET info/refs`.
pub fn advertise(repository: &Path) -> Vec<u8> {
    let repository = Repository::open(repository).unwrap();
    let first = match repository.refname_to_id("HEAD") {
        Ok(head) => format!("{head} HEAD\0symref=HEAD:refs/heads/main\n"),
        Err(_) => format!("{:040} capabilities^{{}}\0ofs-delta\n", 0),
    };
    let mut answer = packet("# service=git-upload-pack\n") + "0000" + &packet(&first);
    for reference in repository.references().unwrap().flatten() {
        answer += &packet(&format!(
            "{} {}\n",
            reference.target().unwrap(),
            reference.name().unwrap()
        ));
    }
    (answer + "0000").into_bytes()
}

/// The answer to `POST git-upload-pack`: everything behind the wanted commits.
pub fn upload_pack(repository: &Path, request: &str) -> Vec<u8> {
    let mut answer = packet("NAK\n").into_bytes();
    if request.ends_with("done\n") {
        let repository = Repository::open(repository).unwrap();
        let mut walk = repository.revwalk().unwrap();
        for want in request.split("want ").skip(1) {
            walk.push(want[..40].parse::<Oid>().unwrap()).unwrap();
        }
        let mut builder = repository.packbuilder().unwrap();
        let mut pack = Buf::new();
        builder.insert_walk(&mut walk).unwrap();
        builder.write_buf(&mut pack).unwrap();
        answer.extend_from_slice(&pack);
    }
    answer
}

/// The answer to `POST git-receive-pack`, as git gives it.
pub fn receive_pack(repository: &Path, request: &[u8]) -> Vec<u8> {
    let mut child = Command::new("git")
        .args(["receive-pack", "--stateless-rpc"])
        .arg(repository)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("the tests need git");
    child.stdin.take().unwrap().write_all(request).unwrap();
    child.wait_with_output().unwrap().stdout
}

/// Either answer, as `git upload-pack` gives it.
pub fn run_git(repository: &Path, protocol: Option<&str>, request: Option<&str>) -> Vec<u8> {
    let mut child = Command::new("git")
        .args(["upload-pack", "--stateless-rpc"])
        .args(request.is_none().then_some("--advertise-refs"))
        .arg(repository)
        .env("GIT_PROTOCOL", protocol.unwrap_or_default())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("the tests need git");
    let mut input = child.stdin.take().unwrap();
    input
        .write_all(request.unwrap_or_default().as_bytes())
        .unwrap();
    drop(input);
    let heading = request.map_or(packet("# service=git-upload-pack\n") + "0000", |_| {
        String::new()
    });
    [
        heading.into_bytes(),
        child.wait_with_output().unwrap().stdout,
    ]
    .concat()
}
