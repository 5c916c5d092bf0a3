//! Retraining from labelled files, and the cross-validated figures for it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::features::{self, Features};
use super::fit::{FitSettings, fit, shuffled};
use super::model::{CLASSES, LinearModel};
use super::predict::{Classification, SURE_BUG, classify_with, cut, kinds};
use crate::triage::item::{Kind, Source};
use crate::util::text;

const FOLDS: usize = 5;
const SEED: usize = 0;

#[derive(Deserialize)]
struct LabelledJson {
    title: Option<String>,
    body: Option<String>,
    kind: Kind,
}

struct TrainingExample {
    title: String,
    text: String,
    class: usize,
    features: Features,
}

/// An example's true class, and how a model that never saw it classified it.
type Prediction = (usize, Classification);

/// Cross-validates on both files and returns the figures. With `weights`, also writes there what
/// was learnt from all of the examples.
pub fn train(issues: &Path, reviews: &Path, weights: Option<&Path>) -> Result<String> {
    let issues = read(Source::Issues, issues)?;
    let reviews = read(Source::Reviews, reviews)?;
    if let Some(path) = weights {
        let mut bytes = Vec::new();
        learn(Source::Issues, issues.iter()).encode(&mut bytes);
        learn(Source::Reviews, reviews.iter()).encode(&mut bytes);
        crate::util::file::replace(path, bytes)?;
    }
    let issues = cross_validate(Source::Issues, &issues);
    let reviews = cross_validate(Source::Reviews, &reviews);
    let (precision, recall) = precision_and_recall(Source::Issues, &issues, 0, SURE_BUG);
    Ok(format!(
        "Issues: macro F1 {:.3} ({} examples, {FOLDS}-fold cross-validation)\n\
         Reviews: macro F1 {:.3} ({} examples, {FOLDS}-fold cross-validation)\n\
         Issues called bugs with confidence {SURE_BUG} or more: \
         precision {precision:.3}, recall {recall:.3}\n",
        macro_f1(Source::Issues, &issues),
        issues.len(),
        macro_f1(Source::Reviews, &reviews),
        reviews.len(),
    ))
}

fn read(source: Source, path: &Path) -> Result<Vec<TrainingExample>> {
    let name = path.display();
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
    let examples = (1_usize..)
        .zip(text::decode(&bytes).lines())
        .filter(|(_, line)| !line.trim().is_empty())
        .map(|(number, line)| parse(source, line).with_context(|| format!("{name}, line {number}")))
        .collect::<Result<Vec<_>>>()?;
    for (class, kind) in kinds(source).into_iter().enumerate() {
        let count = examples.iter().filter(|one| one.class == class).count();
        let kind: &str = kind.into();
        ensure!(
            count >= FOLDS,
            "{name} needs at least {FOLDS} examples of `{kind}`, and has {count}"
        );
    }
    Ok(examples)
}

fn parse(source: Source, line: &str) -> Result<TrainingExample> {
    let LabelledJson { title, body, kind } = serde_json::from_str(line)
        .context("expected a JSON object with `title`, `body` and `kind`")?;
    ensure!(
        title.is_some() || body.is_some(),
        "it has neither a `title` nor a `body`"
    );
    let Some(class) = class_of(source, kind) else {
        bail!("an issue's `kind` must be `bug`, `feature` or `question`");
    };
    let title = title.unwrap_or_default();
    let text = body.unwrap_or_default();
    let features = features::extract(source, cut(&title), cut(&text));
    Ok(TrainingExample {
        title,
        text,
        class,
        features,
    })
}

fn class_of(source: Source, kind: Kind) -> Option<usize> {
    let kind = match (source, kind) {
        (_, Kind::Crash) => Kind::Bug,
        (Source::Reviews, Kind::Question) => Kind::Other,
        _ => kind,
    };
    kinds(source).iter().position(|&known| known == kind)
}

fn learn<'a>(source: Source, examples: impl Iterator<Item = &'a TrainingExample>) -> LinearModel {
    let settings = match source {
        Source::Issues => FitSettings {
            min_examples: 3.0,
            rate: 0.4,
        },
        Source::Reviews => FitSettings {
            min_examples: 2.0,
            rate: 0.16,
        },
    };
    let examples: Vec<_> = examples.map(|one| (&one.features, one.class)).collect();
    LinearModel::new(fit(&examples, &settings).into_iter())
}

fn cross_validate(source: Source, examples: &[TrainingExample]) -> Vec<Prediction> {
    let order = shuffled(examples.len(), SEED);
    let mut ordered: Vec<_> = order.into_iter().map(|at| &examples[at]).collect();
    // The folds take examples in turn, so sorting by class gives each fold its share of each class.
    ordered.sort_by_key(|example| example.class);
    let mut predictions = Vec::new();
    for fold in 0..FOLDS {
        let others = ordered
            .iter()
            .enumerate()
            .filter(|(at, _)| at % FOLDS != fold);
        let model = learn(source, others.map(|(_, &example)| example));
        let held_out = ordered.iter().skip(fold).step_by(FOLDS);
        predictions.extend(held_out.map(|one| {
            (
                one.class,
                classify_with(&model, source, &one.title, &one.text, None),
            )
        }));
    }
    predictions
}

/// Counts a prediction of `class` only if its confidence is at least `floor`.
fn precision_and_recall(
    source: Source,
    predictions: &[Prediction],
    class: usize,
    floor: f32,
) -> (f32, f32) {
    let mut right = 0;
    let mut called = 0;
    let mut actual = 0;
    for (truth, predicted) in predictions {
        let is_called =
            class_of(source, predicted.kind) == Some(class) && predicted.confidence >= floor;
        right += usize::from(is_called && *truth == class);
        called += usize::from(is_called);
        actual += usize::from(*truth == class);
    }
    let share_of = |total: usize| right as f32 / total.max(1) as f32;
    (share_of(called), share_of(actual))
}

fn macro_f1(source: Source, predictions: &[Prediction]) -> f32 {
    let f1 = |class| {
        let (precision, recall) = precision_and_recall(source, predictions, class, 0.0);
        2.0 * precision * recall / (precision + recall).max(f32::EPSILON)
    };
    (0..CLASSES).map(f1).sum::<f32>() / CLASSES as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labelled(last: &str) -> String {
        let pairs = [
            ("it is broken", "bug"),
            ("please add tabs", "feature"),
            ("where are my notes", last),
        ];
        let lines =
            pairs.map(|(body, kind)| format!("{{\"body\":\"{body}\",\"kind\":\"{kind}\"}}\n"));
        lines.concat().repeat(20)
    }

    #[test]
    fn training_learns_and_repeats_itself() {
        let folder = tempfile::tempdir().unwrap();
        let [issues, reviews, weights] = ["i", "r", "w"].map(|name| folder.path().join(name));
        std::fs::write(&issues, labelled("question")).unwrap();
        std::fs::write(&reviews, labelled("other")).unwrap();
        let run = || {
            let figures = train(&issues, &reviews, Some(&weights)).unwrap();
            (figures, std::fs::read(&weights).unwrap())
        };
        let first = run();
        assert_eq!(first.0.matches("macro F1 1.000").count(), 2, "{}", first.0);
        assert_eq!(first, run());
    }

    #[test]
    fn a_bad_line_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, labelled("praise")).unwrap();
        let error = train(file.path(), file.path(), None).unwrap_err();
        assert!(error.to_string().ends_with("line 3"), "{error}");
    }
}
