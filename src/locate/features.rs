//! What the rankers know about a file and about a function. Each is a number that grows with the
//! evidence, and none depends on what the repository is called.

use std::ops::{Index, IndexMut};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FeatureGroup {
    Lexical,
    Symbol,
    Path,
    Trace,
    Message,
    Graph,
    History,
}

impl FeatureGroup {
    pub const ALL: [Self; 7] = [
        Self::Lexical,
        Self::Symbol,
        Self::Path,
        Self::Trace,
        Self::Message,
        Self::Graph,
        Self::History,
    ];
}

/// How a raw value becomes comparable between reports and between repositories.
#[derive(Clone, Copy)]
pub enum Scale {
    /// It is already between 0 and 1.
    Unit,
    /// As a share of the best value among the rows that are ranked together.
    Relative,
    /// For a section, as a share of the best value in any file. `Relative` is then within its own.
    Overall,
    /// By its logarithm, as a share of the best.
    LogRelative,
    /// It rises from 0 towards 1, and is one half at this value.
    HalfAt(f32),
}

#[derive(Clone, Copy)]
pub struct Feature {
    pub name: &'static str,
    pub group: FeatureGroup,
    scale: Scale,
}

/// Declares an enum of features, a row of values indexed by it, and the table that describes them.
macro_rules! features {
    ($kind:ident, $row:ident, $table:ident: $($name:ident = $group:ident, $scale:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $kind { $($name),* }

        pub const $table: &[Feature] = {
            use Scale::*;
            &[$(Feature { name: stringify!($name), group: FeatureGroup::$group, scale: $scale }),*]
        };

        #[derive(Clone, Copy)]
        pub struct $row(pub [f32; $table.len()]);

        impl $row {
            pub const EMPTY: Self = Self([0.0; $table.len()]);
        }

        impl Index<$kind> for $row {
            type Output = f32;

            fn index(&self, feature: $kind) -> &f32 {
                &self.0[feature as usize]
            }
        }

        impl IndexMut<$kind> for $row {
            fn index_mut(&mut self, feature: $kind) -> &mut f32 {
                &mut self.0[feature as usize]
            }
        }
    };
}

features! { OfFile, FileRow, FILE_FEATURES:
    // BM25 for each view of the query, and then with counts that never saturate.
    Words = Lexical, Relative;
    TitleWords = Lexical, Relative;
    ProseWords = Lexical, Relative;
    CodeWords = Lexical, Relative;
    ExactWords = Lexical, Relative;
    RareWords = Lexical, Relative;
    TopicalWords = Lexical, Relative;
    Coverage = Lexical, Relative;
    // The best stretch of lines, and words that are neighbours in the report too.
    Window = Lexical, Relative;
    Pairs = Lexical, Relative;
    TitlePairs = Lexical, Relative;
    // Outside comments, and on the lines that decide something.
    LiveWords = Lexical, Relative;
    LiveWindow = Lexical, Relative;
    BranchWords = Lexical, Relative;
    BranchDensity = Lexical, HalfAt(0.05);
    Length = Lexical, LogRelative;
    // The report's words in the names that it defines, and those very names.
    DefinedWords = Symbol, Relative;
    DefinesName = Symbol, Relative;
    DefinesRarestName = Symbol, Relative;
    DefinesProseName = Symbol, HalfAt(1.0);
    DefinesCodeName = Symbol, HalfAt(1.0);
    // It defines both parts of `Cart.total`; it holds a name that few files do.
    DefinesMember = Symbol, HalfAt(0.5);
    UsesRareName = Symbol, HalfAt(0.5);
    // The report gives its path.
    Named = Path, HalfAt(0.3);
    PathWords = Path, Relative;
    PathTitleWords = Path, Relative;
    FolderWords = Path, Relative;
    StemWords = Path, Relative;
    StemInTitle = Path, Unit;
    // The first words of its name in a row, however they are spaced.
    StemSpelled = Path, HalfAt(1.5);
    StemSpelledInTitle = Path, HalfAt(1.5);
    IsHeader = Path, Unit;
    // How much of the repository is in its language.
    LanguageShare = Path, Unit;
    Frame = Trace, Unit;
    FirstFrame = Trace, Unit;
    InTrace = Trace, Unit;
    // The report shows a literal of its own, a resource's text that it uses, or a piece of its code.
    Emits = Message, HalfAt(6.0);
    Shows = Message, HalfAt(2.0);
    Echoed = Message, HalfAt(8.0);
    QuotedWords = Message, Relative;
    Importers = Graph, LogRelative;
    ImportedByBest = Graph, Relative;
    // Its name occurs in a file that defines what the report names.
    UsedByNamed = Graph, Relative;
    // A test that matches the report is named after it.
    TestedBy = Graph, Unit;
    FolderMates = Graph, Relative;
    IsTouched = History, Unit;
    Churn = History, LogRelative;
    Recency = History, Unit;
    // The report's words in all its commits' messages, in the most similar, and in the latest.
    CommitWords = History, Relative;
    SimilarChanges = History, Relative;
    SimilarTitles = History, Relative;
    RecentSimilar = History, Relative;
    RecentTitles = History, Relative;
    // It changes together with the tests and manual pages that match the report.
    ChangedWithGuides = History, Relative;
}

features! { OfSection, SectionRow, SECTION_FEATURES:
    // Against the other sections of its file.
    Words = Lexical, Relative;
    TitleWords = Lexical, Relative;
    ProseWords = Lexical, Relative;
    CodeWords = Lexical, Relative;
    Coverage = Lexical, Relative;
    Pairs = Lexical, Relative;
    Length = Lexical, LogRelative;
    Branches = Lexical, LogRelative;
    NameWords = Symbol, Relative;
    NameCovered = Symbol, Unit;
    Named = Symbol, Unit;
    NamedWithOwner = Symbol, Unit;
    OwnerNamed = Symbol, Unit;
    IsConstructor = Symbol, Unit;
    IsNested = Symbol, Unit;
    // The report links to one of its lines.
    Linked = Path, Unit;
    Frame = Trace, Unit;
    Emits = Message, HalfAt(6.0);
    Echoed = Message, HalfAt(8.0);
    CalledByNamed = Graph, Unit;
    // The words in the functions before and after it.
    NeighbourWords = Graph, Relative;
    // Against the sections of all the shortlisted files.
    AllWords = Lexical, Overall;
    AllTitleWords = Lexical, Overall;
    AllProseWords = Lexical, Overall;
    AllCodeWords = Lexical, Overall;
    AllExactWords = Lexical, Overall;
    AllRareWords = Lexical, Overall;
    AllCoverage = Lexical, Overall;
    AllPairs = Lexical, Overall;
    AllTitlePairs = Lexical, Overall;
    // Outside comments, in its best few lines, and on the lines that decide something.
    LiveWords = Lexical, Overall;
    LiveTitleWords = Lexical, Overall;
    Window = Lexical, Overall;
    BranchWords = Lexical, Overall;
    LiveLines = Lexical, HalfAt(20.0);
    BranchCount = Lexical, HalfAt(3.0);
    CommentLines = Lexical, HalfAt(10.0);
    AllNameWords = Symbol, Overall;
    NameTitleWords = Symbol, Overall;
    NameInTitle = Symbol, Unit;
    OwnerWords = Symbol, Overall;
    RareName = Symbol, Overall;
    IsPrivate = Symbol, Unit;
    // Lines outside any function.
    IsStretch = Symbol, Unit;
    // The logarithm of how many sections its file has.
    Siblings = Lexical, Unit;
    FirstFrame = Trace, Unit;
    CalledAtFrame = Trace, Unit;
    CalledFromAfar = Graph, Unit;
    TwoCallsBehind = Graph, Unit;
    CalledByBest = Graph, Unit;
    CallsNamed = Graph, Unit;
    Callers = Graph, HalfAt(2.0);
}

/// Scales `rows` in place. The best value is taken only from rows for which `is_reference` holds,
/// so that a changelog's many words do not flatten the differences between source files. Other rows
/// may therefore exceed 1.
pub fn scale(features: &[Feature], rows: &mut [Vec<f32>], is_reference: impl Fn(usize) -> bool) {
    for (column, feature) in features.iter().enumerate() {
        let references = (0..rows.len()).filter(|&row| is_reference(row));
        let best = references.map(|row| rows[row][column]).fold(1e-6, f32::max);
        for row in rows.iter_mut() {
            let value = row[column];
            let scaled = match feature.scale {
                Scale::Unit | Scale::Overall => value,
                Scale::Relative => value / best,
                Scale::LogRelative => value.ln_1p() / best.ln_1p(),
                Scale::HalfAt(half) => value / (value + half),
            };
            row[column] = scaled;
        }
    }
}

/// Completes [`scale`] for the sections of several files.
pub fn scale_overall(
    features: &[Feature],
    rows: &mut [Vec<f32>],
    is_reference: impl Fn(usize) -> bool,
) {
    for (column, _) in features
        .iter()
        .enumerate()
        .filter(|(_, feature)| matches!(feature.scale, Scale::Overall))
    {
        let references = (0..rows.len()).filter(|&row| is_reference(row));
        let best = references.map(|row| rows[row][column]).fold(1e-6, f32::max);
        rows.iter_mut()
            .for_each(|row| row[column] = (row[column] / best).min(1.0));
    }
}
