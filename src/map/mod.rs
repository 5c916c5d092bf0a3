//! The repository map: what a newcomer, person or model, should see first, within a token budget.
//!
//! `selection` picks the few dozen files that are parsed. The three sections each shrink to the
//! tokens that they are given, and say what they left out.

mod budget;
mod dependencies;
mod files;
mod folders;
mod selection;
#[cfg(test)]
mod tests;

use crate::index::Codebase;
use crate::index::imports::Resolver;
use crate::locate::Suspects;
use crate::repo::snapshot::FileId;
use crate::util::tokens;
use budget::largest_fitting;
use folders::Tree;

/// Shares of the budget, in percent. The files get the rest.
struct Shares {
    folders: usize,
    dependencies: usize,
}

const OVERVIEW: Shares = Shares {
    folders: 22,
    dependencies: 14,
};
const AROUND_SUSPECTS: Shares = Shares {
    folders: 14,
    dependencies: 8,
};

pub struct Map {
    pub text: String,
    files: Vec<FileId>,
}

impl Map {
    /// The lines of code that stand whole in the map, as signatures.
    pub fn quoted_lines(&self, codebase: &Codebase) -> Vec<(FileId, u32)> {
        let quoted = |&file: &FileId| {
            let lines = files::quoted_lines(codebase, file, &self.text);
            lines.into_iter().map(move |line| (file, line))
        };
        self.files.iter().flat_map(quoted).collect()
    }
}

/// Never longer than `token_budget`, as `tokens::estimate` counts.
pub fn render(codebase: &Codebase, suspects: Option<&Suspects>, token_budget: usize) -> Map {
    let suspects = suspects.filter(|suspects| !suspects.files.is_empty());
    let shares = suspects.map_or(OVERVIEW, |_| AROUND_SUSPECTS);
    let share = |percent: usize| token_budget.saturating_mul(percent) / 100;

    let resolver = Resolver::new(codebase);
    let weights = selection::source_lengths(codebase);
    let tree = Tree::new(codebase.snapshot(), &weights);
    let picks = selection::pick(codebase, &resolver, &weights, suspects, token_budget);
    let focus: Vec<_> = picks
        .iter()
        .filter(|pick| pick.is_suspect())
        .map(|pick| codebase.snapshot().path(pick.file))
        .collect();

    let dependencies = dependencies::render(
        codebase,
        &resolver,
        &tree,
        &picks,
        share(shares.dependencies),
    );
    let left = token_budget.saturating_sub(tokens::estimate(&dependencies));
    // What either of these two does not need goes to the other.
    let folders = tree.render(&focus, share(shares.folders));
    let for_files = left.saturating_sub(tokens::estimate(&folders));
    let files = files::render(codebase, &picks, suspects, &weights, for_files);
    let for_folders = left.saturating_sub(tokens::estimate(&files));

    // Rounding can make the whole cost more than its sections.
    let text = largest_fitting(for_folders, token_budget, |for_folders| {
        let folders = tree.render(&focus, for_folders);
        let sections = [folders.as_str(), &dependencies, &files];
        let sections: Vec<_> = sections
            .into_iter()
            .filter(|text| !text.is_empty())
            .collect();
        sections.join("\n")
    });
    let files = picks.iter().map(|pick| pick.file).collect();
    Map { text, files }
}
