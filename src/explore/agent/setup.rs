//! Turns the operator's settings into an agent that can start, so that errors show before any run.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use secrecy::SecretString;

use super::Agent;
use super::preset::{BUILT_IN, Preset};
use crate::explore::AgentSettings;
use crate::util::environment::{secret, secret_files, variable};
use crate::util::sandbox::{Sandbox, installation};

/// What any program needs to find its interpreter and to reach its model.
const ALWAYS_PASSED: &str = "PATH LANG LC_ALL TZ SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";

/// Agents refuse to start with no key, even for a server that wants none.
const NO_KEY: &str = "no-key-was-set";

impl Agent {
    pub fn new(settings: AgentSettings) -> anyhow::Result<Self> {
        let (name, preset, folder) = load(&settings.preset)?;
        let program = find_program(&preset.command, &folder).with_context(|| {
            let remedy = preset.install.as_ref().map_or("install it".into(), |hint| {
                format!("install it with `{hint}`")
            });
            format!(
                "agent:{name} needs the program `{}`, which was not found; {remedy}",
                preset.command
            )
        })?;
        // A setting that is silently dropped would send the code to another model than was meant.
        ensure!(
            settings.url.is_none() || preset.uses("url") || preset.uses("url_without_version"),
            "BUGSLEUTH_EXPLORER_URL is set, but the preset {name} has no {{{{url}}}}"
        );
        ensure!(
            settings.model.is_none() || preset.uses("model"),
            "BUGSLEUTH_AGENT_MODEL is set, but the preset {name} has no {{{{model}}}}"
        );
        let key = match (settings.key, &preset.key_variable) {
            (None, Some(_)) if settings.url.is_some() => Some(NO_KEY.into()),
            (None, Some(usual)) => {
                Some(secret(usual)?.map(SecretString::from).with_context(|| {
                    format!(
                        "agent:{name} starts with an empty home and so with no login; \
                     set BUGSLEUTH_EXPLORER_API_KEY or {usual}"
                    )
                })?)
            }
            (key, _) => key,
        };
        let passed = ALWAYS_PASSED
            .split(' ')
            .chain(preset.pass_environment.iter().map(String::as_str))
            .filter_map(|name| Some((name.to_owned(), variable(name)?)))
            .collect();
        Ok(Self {
            name: match &settings.model {
                Some(model) => format!("{name} ({model})"),
                None => name,
            },
            bugsleuth: std::env::current_exe()?.canonicalize()?,
            model: settings.model,
            url: settings.url,
            sandbox: None,
            preset,
            program,
            key,
            passed,
        })
    }

    /// From now on the agent runs in a sandbox. The operator's home and the files of secret settings
    /// are hidden without being named.
    pub fn confine(&mut self, readable: &[PathBuf], hidden: &[&Path]) -> anyhow::Result<()> {
        let bubblewrap = find_program("bwrap", Path::new(".")).context(
            "the agent's sandbox needs Linux and bubblewrap; install it (apt-get install bubblewrap), \
             or set BUGSLEUTH_AGENT_SANDBOX=off to let the agent read all that this account can",
        )?;
        let mut paths = vec![installation(&self.program).into(), self.bugsleuth.clone()];
        for path in readable {
            ensure!(
                path.is_absolute() && path.exists(),
                "BUGSLEUTH_AGENT_READABLE names {}, which is not an absolute path that exists",
                path.display()
            );
            paths.push(path.clone());
        }
        let is_handed_on = |name: &str| self.passed.iter().any(|(passed, _)| passed == name);
        let secrets = secret_files().filter(|(name, _)| !is_handed_on(name));
        self.sandbox = Some(Sandbox {
            bubblewrap,
            readable: paths,
            hidden: hidden
                .iter()
                .map(PathBuf::from)
                .chain(dirs::home_dir())
                .chain(secrets.map(|(_, file)| file))
                .collect(),
        });
        Ok(())
    }
}

/// The preset's name, the preset, and the folder that a relative command starts from.
fn load(setting: &str) -> anyhow::Result<(String, Preset, PathBuf)> {
    if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| *name == setting) {
        return Ok((name.to_string(), Preset::parse(text)?, ".".into()));
    }
    let path = Path::new(setting);
    ensure!(
        path.extension().is_some_and(|ending| ending == "toml"),
        "BUGSLEUTH_EXPLORER is `agent:{setting}`; name one of {}, or a preset file that ends in .toml",
        BUILT_IN.map(|(name, _)| name).join(", ")
    );
    let text = std::fs::read_to_string(path)
        .map_err(|error| anyhow!("cannot read the preset {setting}: {error}"))?;
    let preset = Preset::parse(&text).with_context(|| format!("the preset {setting}"))?;
    // The name is posted in comments, so it leaves out the operator's folders.
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok((name.into(), preset, path.with_file_name("")))
}

/// Relative entries of `PATH` are passed over: they may lead into the repository.
fn find_program(command: &str, base: &Path) -> Option<PathBuf> {
    let folders = if command.contains('/') {
        vec![base.to_owned()]
    } else {
        let path = std::env::var_os("PATH")?;
        std::env::split_paths(&path)
            .filter(|folder| folder.is_absolute())
            .collect()
    };
    let is_program = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    folders
        .iter()
        .flat_map(|folder| folder.join(command).canonicalize())
        .find(is_program)
}
