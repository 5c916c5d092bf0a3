//! Files that hold nothing but credentials.

use std::sync::LazyLock;

use regex::Regex;

/// [`is_secret_file`] for a file that has been passed around. People add `.txt` to get it past a
/// forge, browsers drop a leading dot and number their copies, and GitHub puts `default` before the dot.
pub fn is_secret_attachment(path: &str) -> bool {
    static ADDED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?:[ ._-]*\(\d+\)|[ ._-]+(?:\d+|copy)|\.(?:txt|text|gz|bak|old|orig)|~)+(\.|$)",
        )
        .expect("tested")
    });
    static DOTLESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:default\.|_)(.*)|^([\w-]+|env\.(?:local|dev|prod|stag|test).*)$")
            .expect("tested")
    });
    let name = crate::util::text::file_name(path).to_lowercase();
    let name = ADDED.replace_all(&name, "$1");
    // `prod.env.log` has been renamed, but `secrets.log` is a log.
    let name = name
        .strip_suffix(".log")
        .filter(|rest| rest.contains('.'))
        .unwrap_or(&name);
    is_secret_file(name) || is_secret_file(&DOTLESS.replace(name, ".$1$2"))
}

/// By its name alone. Templates such as `.env.example` are no secret.
pub fn is_secret_file(path: &str) -> bool {
    let name = crate::util::text::file_name(path);
    let is = |text: &str, names: &[&str]| names.iter().any(|name| text.eq_ignore_ascii_case(name));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_template = || {
        is(
            extension,
            &[
                "example", "sample", "template", "dist", "defaults", "js", "ts",
            ],
        )
    };
    (name.starts_with(".env.") && !is_template())
        || is(
            extension,
            &[
                "env", "pem", "key", "p8", "p12", "pfx", "jks", "keystore", "ppk", "kdbx",
                "tfstate", "tfvars",
            ],
        )
        || (stem.is_empty()
            && is(
                extension,
                &[
                    "envrc",
                    "netrc",
                    "npmrc",
                    "pypirc",
                    "pgpass",
                    "htpasswd",
                    "git-credentials",
                    "dockercfg",
                ],
            ))
        || is(
            name,
            &[
                "id_rsa",
                "id_dsa",
                "id_ecdsa",
                "id_ed25519",
                "keystore.properties",
                "kubeconfig",
            ],
        )
        || (is(
            stem,
            &[
                "credentials",
                "secrets",
                "service-account",
                "service_account",
            ],
        ) && is(extension, &["", "json", "yml", "yaml", "toml"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_file_is_known_after_it_was_renamed() {
        for name in [
            ".env",
            ".env.txt",
            ".env.gz",
            "env",
            "env (1)",
            "env(2).txt",
            "env.1.txt",
            "_env",
            "env.production",
            "default.env.local.txt",
            "prod.env.log",
            "Prod - Copy.ENV.txt",
            "credentials (1).json",
            "credentials.json.txt.gz",
            "npmrc.txt",
            "id_rsa.txt",
            "id_ed25519 copy 2",
            "server.p12",
            "logs.zip/app/secrets.yml.bak",
        ] {
            assert!(is_secret_attachment(name), "{name}");
        }
        for name in [
            ".env.example.txt",
            "env.py",
            "env.yml",
            "environment.txt",
            "secrets.log",
            "app.log.1",
            "crash (1).txt",
            "default.log",
            "id_rsa.pub.txt",
            ".env.zip/app.log",
            "",
        ] {
            assert!(!is_secret_attachment(name), "{name}");
        }
    }

    #[test]
    fn secret_files_are_known_by_name() {
        for path in [
            ".env",
            "a/.env.production",
            "prod.env",
            "tls/Server.KEY",
            ".aws/credentials",
            ".npmrc",
            "id_rsa",
        ] {
            assert!(is_secret_file(path), "{path}");
        }
        for path in [
            ".env.example",
            "env.py",
            "id_rsa.pub",
            "src/credentials.rs",
            "keys.json",
            "key",
        ] {
            assert!(!is_secret_file(path), "{path}");
        }
    }
}
