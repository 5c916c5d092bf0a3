//! A test in a container of Docker or podman, on this machine or another.

use std::process::Stdio;

use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use super::limits::{MAX_PROCESSES, ProofLimits};
use super::process::{self, Ended, did_not_start};
use crate::diagnosis::NotRun;
use crate::repo::role;
use crate::repo::snapshot::Snapshot;

pub const WORK: &str = "/work";
/// Where an image keeps what its set-up has added to the project's folder.
const PREPARED: &str = "/bugsleuth-prepared";
/// What the engine's client needs. Podman would hand others on, such as a proxy with its password.
const CLIENT_VARIABLES: [&str; 6] = [
    "PATH",
    "HOME",
    "DOCKER_",
    "CONTAINER",
    "XDG_",
    "SSH_AUTH_SOCK",
];

pub struct Containers {
    /// The client with its own flags, such as `docker --host ssh://runner`.
    pub client: Vec<String>,
    /// Each is a name, or the start of one and then `*`.
    pub images: Vec<String>,
}

/// It lives for as long as its input is open, which ends with us however we end.
struct Container {
    name: String,
    /// It is never killed, since it is what removes the container.
    client: Child,
}

impl Containers {
    pub(super) fn allows(&self, image: &str) -> bool {
        let is_named = |allowed: &String| match allowed.strip_suffix('*') {
            Some(start) => image.starts_with(start),
            None => image == allowed,
        };
        !image.starts_with('-') && self.images.iter().any(is_named)
    }

    fn client(&self) -> Command {
        let mut command = Command::new(&self.client[0]);
        let passed = std::env::vars_os().filter(|(name, _)| {
            (CLIENT_VARIABLES.iter()).any(|start| name.to_string_lossy().starts_with(start))
        });
        command.args(&self.client[1..]).env_clear().envs(passed);
        // Ctrl-C must not reach it, or it would not tidy up.
        #[cfg(unix)]
        command.process_group(0);
        command
    }

    /// What the client prints, or what it complains of.
    pub async fn ask(&self, words: &[&str]) -> Result<String, String> {
        let output = self.client().args(words).kill_on_drop(true).output().await;
        let output = output.map_err(|error| format!("cannot start {}: {error}", self.client[0]))?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).trim().into()),
            false => Err(String::from_utf8_lossy(&output.stderr).trim().into()),
        }
    }

    async fn start(
        &self,
        image: &str,
        limits: ProofLimits,
        flags: &str,
    ) -> Result<Container, NotRun> {
        let name = format!(
            "bugsleuth-{:016x}",
            getrandom::u64().map_err(did_not_start)?
        );
        let memory = limits.memory;
        let all = format!(
            "run --rm --interactive --name {name} --security-opt no-new-privileges --memory {memory} \
            --memory-swap {memory} --pids-limit {MAX_PROCESSES} --ulimit core=0:0 --ulimit nofile=8192:8192 \
            --ulimit nproc=8192:8192 {flags} --entrypoint sh"
        );
        let mut command = self.client();
        command
            .args(all.split(' '))
            .args([image, "-c", "echo; read -r _"]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut client = command.spawn().map_err(did_not_start)?;
        // Pulling an image says much, and would stop at a full pipe.
        let (mut errors, mut said) = (client.stderr.take().expect("piped"), Vec::new());
        let output = client.stdout.as_mut().expect("piped");
        let has_started = tokio::select! {
            first = output.read_u8() => first.is_ok(),
            _ = errors.read_to_end(&mut said) => false,
        };
        if !has_started {
            errors.read_to_end(&mut said).await.ok();
            return Err(did_not_start(String::from_utf8_lossy(&said)));
        }
        client.stderr = Some(errors);
        Ok(Container { name, client })
    }

    async fn execute(
        &self,
        container: &Container,
        first: &str,
        words: &[String],
        archive: &[u8],
    ) -> Result<Ended, NotRun> {
        let mut command = self.client();
        command.args(["exec", "--interactive", &container.name, "sh", "-c"]);
        command.args([&process::script(first), "sh"]).args(words);
        process::run(command, archive, None).await
    }

    pub(super) async fn run(
        &self,
        image: &str,
        limits: ProofLimits,
        words: &[String],
        archive: &[u8],
    ) -> Result<Ended, NotRun> {
        let folder = |path| format!("--tmpfs {path}:rw,exec,mode=1777,size={}", limits.folder());
        let flags = format!(
            "--network none --read-only --cap-drop all {} {}",
            folder(WORK),
            folder("/tmp")
        );
        let container = self.start(image, limits, &flags).await?;
        let first = format!(
            "cd {WORK} && {{ [ ! -d {PREPARED} ] || tar -cf - -C {PREPARED} . | tar -xof -; }}"
        );
        let ended = self.execute(&container, &first, words, archive).await;
        container.end().await;
        ended
    }

    /// The name under which the result of this set-up is kept. `project` tells repositories and their
    /// hidden files apart, since a set-up may copy the code anywhere.
    pub(super) async fn prepared_name(
        &self,
        image: &str,
        setup: &str,
        project: [&str; 2],
        snapshot: &Snapshot,
    ) -> Result<String, NotRun> {
        let inspect = ["image", "inspect", "--format", "{{.Id}}", image];
        let id = match self.ask(&inspect).await {
            Ok(id) => id,
            Err(_) => {
                self.ask(&["pull", "--quiet", image])
                    .await
                    .map_err(did_not_start)?;
                self.ask(&inspect).await.map_err(did_not_start)?
            }
        };
        // A set-up's own script is among them.
        let is_manifest = |path: &str| setup.contains(path) || role::is_manifest(path);
        let manifests: Vec<_> = (snapshot.files().iter())
            .filter(|file| is_manifest(&file.path))
            .collect();
        let hash = |text: &str| hex::encode(&Sha256::digest(text)[..8]);
        Ok(format!(
            "localhost/bugsleuth-setup-{}:{}",
            hash(project[0]),
            hash(&format!("{:?}", (id, setup, project[1], manifests)))
        ))
    }

    pub(super) async fn has(&self, image: &str) -> bool {
        self.ask(&["image", "inspect", image]).await.is_ok()
    }

    /// Runs the set-up with the network, and keeps its result as `name` if it succeeds.
    pub(super) async fn prepare(
        &self,
        image: &str,
        setup: &str,
        name: &str,
        limits: ProofLimits,
        archive: &[u8],
    ) -> Result<Ended, NotRun> {
        // The project's own files go, so that none outlives its removal from the repository.
        let script = format!(
            "find . ! -type d -print0 >{PREPARED}.list && sh -ec \"$0\" && xargs -0 rm -f <{PREPARED}.list \
            && rm {PREPARED}.list && cd / && mv {WORK} {PREPARED} && mkdir {WORK} && chmod -R a+rX {PREPARED}"
        );
        let words = ["sh", "-c", &script, setup].map(String::from);
        let container = self.start(image, limits, "--cap-drop net_raw").await?;
        let first = format!("mkdir -p {WORK} && cd {WORK}");
        let ended = self.execute(&container, &first, &words, archive).await?;
        if ended.code == 0 {
            let (project, _) = name.rsplit_once(':').unwrap_or_default();
            let outdated = self
                .ask(&["images", "--format", "{{.Repository}}:{{.Tag}}", project])
                .await;
            let commit = ["commit", "--pause=false", &container.name, name];
            self.ask(&commit).await.map_err(did_not_start)?;
            for outdated in outdated
                .unwrap_or_default()
                .lines()
                .filter(|&old| old != name)
            {
                self.ask(&["rmi", outdated]).await.ok();
            }
        }
        container.end().await;
        Ok(ended)
    }
}

impl Container {
    async fn end(mut self) {
        // Waiting closes its input.
        self.client.wait().await.ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_allowed_by_its_name_or_its_start() {
        let containers = Containers {
            client: Vec::new(),
            images: vec!["node:22".into(), "python:3.*".into()],
        };
        for (image, is_allowed) in [
            ("node:22", true),
            ("python:3.12-slim", true),
            ("node:22-alpine", false),
            ("example.com/python:3.12", false),
        ] {
            assert_eq!(containers.allows(image), is_allowed, "{image}");
        }
    }
}
