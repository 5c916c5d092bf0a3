//! Files that hold nothing but credentials.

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
