//! What a person at the terminal sees on stderr while a run is under way.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::util::text;

#[derive(Clone)]
pub struct Progress(Sink);

#[derive(Clone)]
enum Sink {
    Hidden,
    /// One line per event, for a pipe or a log file.
    Lines,
    Live(ProgressBar),
}

impl Progress {
    pub fn hidden() -> Self {
        Self(Sink::Hidden)
    }

    pub fn on_stderr() -> Self {
        if !std::io::stderr().is_terminal() {
            return Self(Sink::Lines);
        }
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(Sink::Live(bar))
    }

    /// Names the work that starts now.
    pub fn step(&self, name: &str) {
        match &self.0 {
            Sink::Hidden => {}
            Sink::Lines => print_line(name),
            Sink::Live(bar) => {
                bar.set_style(style("{spinner:.cyan} {msg} {elapsed:.dim}"));
                bar.unset_length();
                bar.reset();
                bar.set_message(text::one_line(name));
            }
        }
    }

    /// Turns the current step into a bar.
    pub fn count(&self, done: u64, total: u64) {
        if let Sink::Live(bar) = &self.0 {
            if bar.length() != Some(total) {
                bar.set_style(style("{spinner:.cyan} {msg} {bar:30.cyan/dim} {pos}/{len}"));
                bar.set_length(total);
            }
            bar.set_position(done);
        }
    }

    /// Leaves a line that stays on the screen.
    pub fn note(&self, line: &str) {
        match &self.0 {
            Sink::Hidden => {}
            Sink::Lines => print_line(line),
            Sink::Live(bar) => bar.suspend(|| print_line(line)),
        }
    }

    /// Clears the live line, so that the result starts on a clean one.
    pub fn finish(&self) {
        if let Sink::Live(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }
}

fn print_line(line: &str) {
    let dim = anstyle::Style::new().dimmed();
    anstream::eprintln!("{dim}{}{dim:#}", text::one_line(line));
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .expect("the templates are constants")
        .progress_chars("━╸─")
}
