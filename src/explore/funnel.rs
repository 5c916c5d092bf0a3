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
    explore_calls: usize,
    total_calls: usize,
    spent: usize,
    announced: Phase,
}

impl Funnel {
    pub fn new(limits: &Limits) -> Self {
        Self {
            explore_calls: limits.explore_calls,
            total_calls: limits.explore_calls + limits.deep_dive_calls,
            spent: 0,
            announced: Phase::Explore,
        }
    }

    pub fn phase(&self) -> Phase {
        match self.spent {
            spent if spent < self.explore_calls => Phase::Explore,
            spent if spent < self.total_calls => Phase::DeepDive,
            _ => Phase::Report,
        }
    }

    /// Spends a call, or returns the refusal of a tool that is locked. That costs a call too, unless
    /// the explorer could not yet know of the lock.
    pub fn spend(&mut self, tool: &str) -> Result<(), &'static str> {
        let phase = self.phase();
        let is_locked = phase == Phase::DeepDive && tool != READ_FILE;
        if is_locked && self.announced != phase {
            return Err("Refused, at no cost: only read_file runs in the deep dive.");
        }
        self.spent += 1;
        match phase {
            _ if is_locked => Err("Refused: only read_file runs in the deep dive."),
            Phase::Report => Err("Refused: no calls are left. Write your report."),
            Phase::Explore | Phase::DeepDive => Ok(()),
        }
    }

    /// What closes a result where the phase has not changed.
    pub fn calls_left(&self) -> Option<String> {
        let left = counted(
            self.total_calls
                .checked_sub(self.spent)
                .filter(|&left| left > 0)?,
            "call",
        );
        Some(match self.phase() {
            Phase::Explore => format!(
                "[{left} left, {} with any tool.]",
                self.explore_calls - self.spent
            ),
            _ => format!("[{left} left.]"),
        })
    }

    /// What to tell the explorer if the phase has changed since it was last told.
    pub fn announcement(&mut self) -> Option<String> {
        let phase = self.phase();
        if std::mem::replace(&mut self.announced, phase) == phase {
            return None;
        }
        Some(if phase == Phase::DeepDive {
            let left = counted(self.total_calls - self.spent, "call");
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
            explore_calls: 1,
            total_calls: 3,
            spent: 0,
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
}
