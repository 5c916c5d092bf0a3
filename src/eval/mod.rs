//! Scores the locator and whole diagnoses against fixed bugs, and trains the rankers on them.

pub mod backtest;
mod baseline;
pub mod case;
pub mod clones;
mod example;
mod fit;
pub mod page;
pub mod run;
pub mod score;
pub mod summary;
pub mod table;
pub mod train;
pub mod verdict;
