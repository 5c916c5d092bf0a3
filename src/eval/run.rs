//! Runs cases through the investigation, and scores each.

use tokio::runtime::Runtime;

use super::case::Case;
use super::clones::Clones;
use super::score::{CaseScore, Ranking};
use super::summary::Summary;
use crate::diagnosis::Record;
use crate::investigate::{Investigator, NoHooks, Request};
use crate::util::progress::Progress;
use crate::util::text::counted;

/// Scores the whole ranking of each case, as `bugsleuth eval` does.
pub fn evaluate(
    cases: &[Case],
    clones: &Clones,
    investigator: &Investigator,
    progress: &Progress,
) -> anyhow::Result<Summary> {
    let runtime = Runtime::new()?;
    progress.step(&format!("Scoring {}", counted(cases.len(), "case")));
    let scores = clones.each(cases, progress, |case| {
        let scored = runtime.block_on(async {
            let (code, policy) = clones.code(case)?;
            let request = Request::new(case.report()?, &code, policy);
            run_case(case, investigator, request, Ranking::whole).await
        });
        scored.map_or_else(
            |error| CaseScore::from_failure(case, &error),
            |(score, _)| score,
        )
    });
    Ok(Summary::new(scores, investigator.models.is_some()))
}

/// `ranking` says which of the record's places count.
pub(super) async fn run_case(
    case: &Case,
    investigator: &Investigator,
    request: Request<'_>,
    ranking: fn(&Record) -> Ranking,
) -> anyhow::Result<(CaseScore, Record)> {
    let code = request.code;
    let record = investigator.investigate(request).await?;
    let checkout = code
        .open(&record.policy, None, &NoHooks, &Progress::hidden())
        .await?;
    let score = CaseScore::from_record(
        case,
        &checkout.codebase,
        &record,
        ranking(&record),
        &investigator.limits,
    );
    Ok((score, record))
}
