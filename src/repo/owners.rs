//! CODEOWNERS.

use ignore::gitignore::GitignoreBuilder;

use super::snapshot::Snapshot;

/// GitHub uses the first that exists.
const PLACES: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

/// Users and teams. E-mail addresses are left out.
pub fn for_path(snapshot: &Snapshot, path: &str) -> Vec<String> {
    let file = PLACES.iter().find_map(|place| snapshot.find(place));
    by_rules(
        &file
            .and_then(|file| snapshot.read(file).ok())
            .unwrap_or_default(),
        path,
    )
}

/// The last rule that matches wins, even one with no owner.
fn by_rules(rules: &str, path: &str) -> Vec<String> {
    let owners = rules.lines().rev().find_map(|line| {
        let line = line.replace("\\ ", "\0");
        let mut words = line
            .split_whitespace()
            .take_while(|word| !word.starts_with('#'));
        let pattern = words
            .next()
            .filter(|pattern| !pattern.starts_with('!'))?
            .replace('\0', " ");
        let matcher = GitignoreBuilder::new("")
            .add_line(None, &pattern)
            .ok()?
            .build()
            .ok()?;
        // Unlike in `.gitignore`, `docs/*` does not reach into deeper folders.
        let found = if pattern.ends_with("/*") {
            matcher.matched(path, false)
        } else {
            matcher.matched_path_or_any_parents(path, false)
        };
        found.is_ignore().then(|| {
            words
                .filter(|word| word.starts_with('@'))
                .map(Into::into)
                .collect()
        })
    });
    owners.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str = "* @all\r\n# shop\n/shop/ @acme/shop a@example.com # ours\ndocs/* @docs\n/shop/free\nmy\\ app/ @app\n";

    #[test]
    fn the_last_matching_rule_decides() {
        let paths = [
            "a.py",
            "shop/a/b.py",
            "docs/a.md",
            "docs/deep/a.md",
            "shop/free/a.py",
            "my app/a.py",
        ];
        let owners = paths.map(|path| by_rules(RULES, path).join(" "));
        assert_eq!(owners, ["@all", "@acme/shop", "@docs", "@all", "", "@app"]);
    }

    #[test]
    fn mangled_rules_name_only_handles() {
        crate::util::testing::for_mangled(200, RULES, |rules| {
            assert!(
                by_rules(rules, "shop/a.py")
                    .iter()
                    .all(|owner| owner.starts_with('@'))
            );
        });
    }
}
