//! Who pays for a run. Its maximum is booked before it may pay and corrected after, so a crash
//! can only make the books too high.

use async_trait::async_trait;

use super::error::RunError;
use crate::diagnosis::CapScope;

#[derive(Clone, Copy)]
pub enum Payer<'a> {
    /// Only the free steps run.
    Nobody,
    /// Someone who has started this one run by hand, so that only the caps on a run apply.
    User,
    /// The operator of unattended work, within the daily caps.
    Operator(&'a dyn Ledger),
}

#[async_trait]
pub trait Ledger: Sync {
    /// Books `runs` and as much of `max_usd` as one run may have today, or names the cap that has
    /// no room for them.
    async fn book(&self, runs: u64, max_usd: f64) -> Result<Result<Booking, CapScope>, RunError>;

    async fn settle(&self, booking: Booking, runs: u64, cost: Cost) -> Result<(), RunError>;
}

/// A line in the ledger.
pub struct Booking {
    pub id: i64,
    /// The most that the run may cost.
    pub usd: f64,
}

/// In US dollars.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cost {
    Known(f64),
    /// A model has no price. The amount is that of those that have one.
    Unknown(f64),
    /// An upper bound: the run is under way, was cut short, or has a request with no answer.
    Booked(f64),
}

impl Cost {
    /// What counts against the caps.
    pub fn usd(self) -> f64 {
        let (Self::Known(usd) | Self::Unknown(usd) | Self::Booked(usd)) = self;
        usd
    }

    pub fn to_text(self, decimals: usize) -> String {
        match self {
            Self::Known(usd) => format!("${usd:.decimals$}"),
            Self::Unknown(_) => "unknown".into(),
            Self::Booked(usd) => format!("${usd:.decimals$} booked"),
        }
    }
}
