//! Rows of any format as items: which column means what, and what is wrong with a cell.

use std::fmt::Display;
use std::sync::LazyLock;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use serde_json::Value;

use super::date::{self, ParsedDate};
use super::pattern::pattern;
use super::value::scalar;
use crate::triage::item::{Crash, Item, Source};
use crate::util::text::{clip, one_line};

pub(super) const TEXT_HINT: &str =
    "name one `text`, `body`, `review`, `content`, `comment` or `description`";

const MIN_ROWS_OF_ONE_TITLE: usize = 3;

#[derive(Debug, Default)]
pub struct Batch {
    pub items: Vec<Item>,
    /// Each reads like `FILE, row 12: cause`.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum ItemField {
    Id,
    Link,
    Title,
    Text,
    Rating,
    Version,
    Date,
    Language,
    App,
    Trace,
}

/// The column names of each field, in the order of `ItemField`.
/// Where a file has several names of one field, the earliest wins.
const NAMES: [&str; 10] = [
    "id reviewid issueid ticketid feedbackid issuekey number key",
    "reviewlink",
    "title reviewtitle issuetitle subject summary headline",
    "body text reviewtext reviewbody issuebody review reviewcontent content description comment \
     commenttext feedback feedbacktext message details comments",
    "rating starrating stars star reviewrating score",
    "appversionname appversion versionname version reviewcreatedversion release appversioncode",
    "reviewlastupdatedateandtime reviewsubmitdateandtime reviewlastupdatemillissinceepoch \
     reviewsubmitmillissinceepoch date reviewdate createdat createddate created submittedat \
     submitted timestamp datetime at time updatedat updated lastmodified",
    "language reviewerlanguage lang languagecode locale",
    "packagename bundleid appid app appname",
    "stacktrace traceback backtrace stack trace exception",
];

/// Where each field is in a row.
#[derive(Default)]
pub(super) struct Columns {
    /// For each field, the rank of its column's name in `NAMES`, and the column's position.
    found: [Option<(usize, usize)>; NAMES.len()],
    has_review: bool,
}

impl Columns {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        static KNOWN: LazyLock<HashMap<&str, (usize, usize)>> = LazyLock::new(|| {
            let ranked = |(field, names): (usize, &'static str)| {
                names
                    .split(' ')
                    .enumerate()
                    .map(move |(rank, name)| (name, (field, rank)))
            };
            NAMES.into_iter().enumerate().flat_map(ranked).collect()
        });
        let mut columns = Self::default();
        for (position, name) in names.enumerate() {
            let mut name = name.to_ascii_lowercase();
            name.retain(char::is_alphanumeric);
            columns.has_review |= ["review", "reviewtext", "reviewbody"].contains(&&*name);
            if let Some(&(field, rank)) = KNOWN.get(name.as_str())
                && columns.found[field].is_none_or(|(best, _)| rank < best)
            {
                columns.found[field] = Some((rank, position));
            }
        }
        columns
    }

    pub fn position(&self, field: ItemField) -> Option<usize> {
        Some(self.found[field as usize]?.1)
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.found.iter().flatten().map(|&(_, position)| position)
    }

    pub fn has(&self, field: ItemField) -> bool {
        self.position(field).is_some()
    }

    pub fn has_text(&self) -> bool {
        self.has(ItemField::Text) || self.has(ItemField::Title)
    }
}

/// A date such as `01/02/2024`. The column's other dates may show whether the day comes first.
struct AmbiguousDate {
    item: usize,
    day_first: Timestamp,
    month_first: Timestamp,
}

#[derive(Default)]
pub(super) struct Rows<'a> {
    name: &'a str,
    batch: Batch,
    /// Numbers the items that have no id. Bad rows count and empty ones do not, so that mending a
    /// row or adding an empty one changes no other item's id.
    count: usize,
    /// The items whose format does not say what they are.
    unsourced: Vec<usize>,
    has_rating: bool,
    has_title: bool,
    /// Whether the text's column is named as a review's.
    has_review: bool,
    ambiguous_dates: Vec<AmbiguousDate>,
    first_ambiguous: Option<(usize, String)>,
    has_day_first: bool,
    has_month_first: bool,
}

impl<'a> Rows<'a> {
    pub fn new(name: &'a str) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    pub fn warn(&mut self, row: usize, cause: impl Display) {
        self.batch
            .problems
            .push(format!("{}, row {row}: {cause}", self.name));
    }

    pub fn warn_of_file(&mut self, cause: impl Display) {
        self.batch.problems.push(format!("{}: {cause}", self.name));
    }

    pub fn reject(&mut self, row: usize, cause: impl Display) {
        self.count += 1;
        self.warn(row, cause);
    }

    pub fn push_crash(&mut self, row: usize, item: Result<Item>) {
        match item {
            Ok(item) => self.add(item),
            Err(cause) => self.reject(row, cause),
        }
    }

    /// A row of a table or an object of JSON, whose `cell`s are asked for by position.
    pub fn push_record(
        &mut self,
        row: usize,
        columns: &Columns,
        crash: Option<Crash>,
        cell: impl Fn(usize) -> Value,
    ) {
        self.has_review |= columns.has_review;
        self.has_rating |= columns.has(ItemField::Rating);
        self.has_title |= columns.has(ItemField::Title);
        let is_from_play = columns.has(ItemField::Link) && columns.has(ItemField::Rating);
        if !is_from_play {
            self.unsourced.push(self.batch.items.len());
        }
        self.push_review(row, |field| {
            columns.position(field).map_or(Value::Null, &cell)
        });
        if let Some(item) = self.batch.items.last_mut() {
            item.crash = crash;
        }
    }

    pub fn push_review(&mut self, row: usize, cell: impl Fn(ItemField) -> Value) {
        let text = |field| scalar(&cell(field));
        let mut prose = |field| {
            let cell = cell(field);
            if cell.is_object() || cell.is_array() {
                self.warn(
                    row,
                    "the title or text is a list or an object, and is left out",
                );
            }
            scalar(&cell).unwrap_or_default().replace("\r\n", "\n")
        };
        let item = Item {
            title: prose(ItemField::Title),
            text: prose(ItemField::Text),
            id: Some(cell(ItemField::Id))
                .filter(|id| !id.is_null() && id != "")
                .or_else(|| id_in_link(&text(ItemField::Link)?))
                .unwrap_or_default(),
            rating: text(ItemField::Rating).and_then(|rating| self.rating(row, &rating)),
            date: text(ItemField::Date).and_then(|date| self.date(row, &date)),
            version: text(ItemField::Version),
            language: text(ItemField::Language),
            app: text(ItemField::App),
            ..Item::default()
        };
        self.add(item);
    }

    fn add(&mut self, mut item: Item) {
        self.count += 1;
        item.has_own_id = !item.id.is_null();
        if !item.has_own_id {
            item.id = format!("{}:{}", self.name, self.count).into();
        }
        self.batch.items.push(item);
    }

    fn rating(&mut self, row: usize, text: &str) -> Option<u8> {
        let number = text.strip_suffix("/5").unwrap_or(text).split(' ').next()?;
        match number.replace(',', ".").parse::<f32>() {
            Ok(stars) if (1.0..=5.0).contains(&stars) => Some(stars.round() as u8),
            _ => {
                let text = quoted(text);
                self.warn(
                    row,
                    format!("{text} is no rating from 1 to 5; kept without one"),
                );
                None
            }
        }
    }

    fn date(&mut self, row: usize, text: &str) -> Option<Timestamp> {
        match date::read(text) {
            Some(ParsedDate::Certain(date)) => return Some(date),
            Some(ParsedDate::Ambiguous {
                day_first: Some(day_first),
                month_first: Some(month_first),
            }) => {
                let item = self.batch.items.len();
                self.ambiguous_dates.push(AmbiguousDate {
                    item,
                    day_first,
                    month_first,
                });
                self.first_ambiguous
                    .get_or_insert_with(|| (row, quoted(text)));
            }
            Some(ParsedDate::Ambiguous {
                day_first,
                month_first,
            }) => {
                self.has_day_first |= day_first.is_some();
                self.has_month_first |= month_first.is_some();
                return day_first.or(month_first);
            }
            None => {
                let text = quoted(text);
                self.warn(
                    row,
                    format!("{text} is no date like 2024-03-31; kept without one"),
                );
            }
        }
        None
    }

    pub fn finish(mut self, source: Option<Source>) -> Batch {
        // A title that all share is the product's name.
        let items = &mut self.batch.items;
        let has_one_title = items.len() >= MIN_ROWS_OF_ONE_TITLE
            && items
                .iter()
                .all(|item| item.title == items[0].title && !item.text.is_empty())
            && items.iter().any(|item| item.text != items[0].text);
        if has_one_title {
            items.iter_mut().for_each(|item| item.title.clear());
        }
        let are_issues = self.has_title && !has_one_title && !self.has_rating && !self.has_review;
        let guess = if are_issues {
            Source::Issues
        } else {
            Source::Reviews
        };
        for &item in &self.unsourced {
            self.batch.items[item].source = source.unwrap_or(guess);
        }
        if self.has_day_first != self.has_month_first {
            for ambiguous in &self.ambiguous_dates {
                let date = if self.has_day_first {
                    ambiguous.day_first
                } else {
                    ambiguous.month_first
                };
                self.batch.items[ambiguous.item].date = Some(date);
            }
        } else if let Some((row, text)) = self.first_ambiguous.take() {
            let cause = format!(
                "{text} may have the day or the month first, so such dates are left out; \
                 write them like 2024-03-31"
            );
            self.warn(row, cause);
        }
        self.batch
    }
}

fn id_in_link(link: &str) -> Option<Value> {
    let id = pattern!(r"(?:reviewId|reviewid|ReviewPlace:id)=([^&#\s]+)").captures(link)?;
    // The API gives the same id with a plain colon.
    Some(id[1].replace("%3A", ":").into())
}

pub(super) fn quoted(cell: &str) -> String {
    format!("`{}`", clip(&one_line(cell), 40))
}
