//! The state machine that narrows an investigation: all tools, then `read_file`, then none.

use serde::{Deserialize, Serialize};

use super::Limits;
use super::tools::READ_FILE;
use crate::util::text::counted;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Explore,
    DeepDive,
    Report,
}

pub struct Funnel {
    /// The calls left to any tool, and those to `read_file` alone.
    open_calls: usize,
    reads: usize,
    announced: Phase,
}

impl Funnel {
    pub fn new(limits: &Limits) -> Self {
        Self {
            open_calls: limits.explore_calls,
            reads: limits.deep_dive_calls,
            announced: Phase::Explore,
        }
    }

    pub fn phase(&self) -> Phase {
        match (self.open_calls, self.reads) {
            (1.., _) => Phase::Explore,
            (0, 1..) => Phase::DeepDive,
            (0, 0) => Phase::Report,
        }
    }

    /// Spends a call, or returns the refusal of a tool that is locked. That costs a call too, unless
    /// the explorer could not yet know of the lock. Reads use their own allowance first, so that a
    /// search is still open when there is a fix to check.
    pub fn spend(&mut self, tool: &str) -> Result<(), &'static str> {
        match (self.phase(), tool == READ_FILE && self.reads > 0) {
            (Phase::Report, _) => return Err("Refused: no calls are left. Write your report."),
            (_, true) => self.reads -= 1,
            (Phase::Explore, false) => self.open_calls -= 1,
            (Phase::DeepDive, false) if self.announced != Phase::DeepDive => {
                return Err("Refused, at no cost: only read_file runs in the deep dive.");
            }
            (Phase::DeepDive, false) => {
                self.reads -= 1;
                return Err("Refused: only read_file runs in the deep dive.");
            }
        }
        Ok(())
    }

    /// What closes a result where the phase has not changed.
    pub fn calls_left(&self) -> Option<String> {
        let left = counted(self.open_calls + self.reads, "call");
        match self.phase() {
            Phase::Explore => Some(format!("[{left} left, {} with any tool.]", self.open_calls)),
            Phase::DeepDive => Some(format!("[{left} left.]")),
            Phase::Report => None,
        }
    }

    /// What to tell the explorer if the phase has changed since it was last told.
    pub fn announcement(&mut self) -> Option<String> {
        let phase = self.phase();
        if std::mem::replace(&mut self.announced, phase) == phase {
            return None;
        }
        Some(if phase == Phase::DeepDive {
            let left = counted(self.reads, "call");
            format!("[Deep dive phase: {left} left, to read_file only. Report as soon as you can.]")
        } else {
            "[Report phase: the tools are closed. Write your report now, from what you have seen.]"
                .into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_foreseeable_refusal_spends_a_call_and_each_change_is_announced_once() {
        let mut funnel = Funnel {
            open_calls: 1,
            reads: 2,
            announced: Phase::Explore,
        };
        assert_eq!(funnel.announcement(), None);
        assert_eq!(
            funnel.calls_left().unwrap(),
            "[3 calls left, 1 with any tool.]"
        );
        assert!(funnel.spend("grep").is_ok());
        assert!(funnel.spend("grep").is_err());
        assert!(funnel.announcement().unwrap().contains("2 calls left"));
        assert!(funnel.spend("grep").is_err());
        assert_eq!(funnel.announcement(), None);
        assert!(funnel.spend("read_file").is_ok());
        assert!(funnel.announcement().unwrap().contains("Report phase"));
        assert!(funnel.spend("read_file").is_err());
    }

    #[test]
    fn reads_leave_the_searches_for_last() {
        let mut funnel = Funnel::new(&Limits::DEFAULT);
        assert!((0..11).all(|_| funnel.spend("read_file").is_ok()));
        assert!(funnel.spend("grep").is_ok() && funnel.phase() == Phase::Report);
    }
}
