//! Which modules import which, as far as the picked files show.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::budget::largest_fitting;
use super::folders::Tree;
use super::selection::Pick;
use crate::index::Codebase;
use crate::index::imports::Resolver;
use crate::util::text::one_line;

const TARGETS_PER_MODULE: usize = 5;

pub(super) fn render(
    codebase: &Codebase,
    resolver: &Resolver,
    tree: &Tree,
    picks: &[Pick],
    budget: usize,
) -> String {
    let module_of = |file| {
        tree.module_of(file)
            .unwrap_or_else(|| codebase.snapshot().path(file))
    };
    // In the order of the picks, which puts the modules that matter most first.
    let mut modules: Vec<(&str, BTreeMap<&str, usize>)> = Vec::new();
    for pick in picks {
        let source = module_of(pick.file);
        let targets = resolver.imported_by(pick.file).into_iter().map(module_of);
        for target in targets.filter(|&target| target != source) {
            let known = modules.iter().position(|&(module, _)| module == source);
            let position = known.unwrap_or_else(|| {
                modules.push((source, BTreeMap::new()));
                modules.len() - 1
            });
            *modules[position].1.entry(target).or_default() += 1;
        }
    }
    let lines: Vec<String> = modules
        .into_iter()
        .map(|(source, targets)| line(source, targets))
        .collect();
    largest_fitting(lines.len(), budget, |count| {
        if count == 0 {
            return String::new();
        }
        let mut text = format!(
            "## Imports between modules, from the files below\n{}",
            lines[..count].concat()
        );
        if count < lines.len() {
            text += &format!("+{} more\n", lines.len() - count);
        }
        text
    })
}

fn line(source: &str, targets: BTreeMap<&str, usize>) -> String {
    let mut targets: Vec<_> = targets.into_iter().collect();
    targets.sort_by_key(|&(_, imports)| Reverse(imports));
    let hidden = targets.len().saturating_sub(TARGETS_PER_MODULE);
    let listed: Vec<String> = targets
        .iter()
        .take(TARGETS_PER_MODULE)
        .map(|(target, _)| abbreviate(target))
        .chain((hidden > 0).then(|| format!("+{hidden} more")))
        .collect();
    format!("{} -> {}\n", abbreviate(source), listed.join(", "))
}

/// `app/…/ui/` for `app/src/main/java/org/shop/ui/`.
fn abbreviate(module: &str) -> String {
    let segments: Vec<&str> = module.split_inclusive('/').collect();
    one_line(&match segments[..] {
        [first, _, _, _, .., last] => format!("{first}…/{last}"),
        _ => module.to_owned(),
    })
}
