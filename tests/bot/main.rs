//! The real binary between a fake GitHub, a git server and a scripted model.

mod action;
mod admin;
#[cfg(target_os = "linux")]
mod agents;
mod backlog;
mod backtest;
#[cfg(unix)]
mod backup;
mod both_forges;
mod caps;
mod changes;
mod checkouts;
mod commands;
mod config;
mod connections;
mod context;
mod decisions;
mod deliveries;
mod diagnosis;
mod doctor;
mod drafts;
mod endings;
mod evidence;
mod fix;
mod formats;
mod gitea;
mod gitea_lists;
mod identity;
mod inbox;
mod issue_url;
mod labels;
mod lag;
mod limits;
mod linked_logs;
mod mentions;
mod mirror;
mod monitoring;
mod notices;
mod one_record;
mod other_code;
mod outcome_labels;
mod past;
mod posting;
mod proof;
mod proxies;
mod publishing;
mod questions;
#[cfg(unix)]
mod queue;
mod rate_limits;
mod recovery;
mod rejections;
mod reopening;
mod safety;
mod scene;
mod score;
mod secret_files;
mod secrets;
mod served;
mod setup;
mod stage;
mod start_up;
#[allow(dead_code, reason = "the trials use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod taking;
mod teaching;
mod triage;
mod upkeep;
mod walk;
mod ways;
