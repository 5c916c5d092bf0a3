//! The form that changes groups. It leads back to its page, which says what it did.

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use strum::{EnumString, IntoStaticStr};

use crate::bot::jobs::group::find;
use crate::server::admin::frame::{Admin, Form, Page, PageError, Params, State, framed};
use crate::store::Store;
use crate::store::inbox::{GroupId, Selection, StoredDecision};
use crate::triage::group::Group;
use crate::triage::inbox::{self, Choice, Refusal};
use crate::triage::item::Kind;
use crate::triage::pages::KINDS;
use crate::triage::standing::{Link, Tie, Verdict};
use crate::triage::versions::Known;

/// The parameters that say which page of the list the form is on.
const PLACE: [&str; 6] = ["app", "kind", "version", "days", "status", "skip"];

/// The values of the buttons that are named `do`.
#[derive(Clone, Copy, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Button {
    File,
    Link,
    Unlink,
    Diagnose,
    Ignore,
    Resolve,
    Reopen,
    Merge,
    ChangeKind,
    Split,
}

/// What the user has typed cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadField(String);

/// `group` is that of the page, if it is one group's.
pub fn form(admin: &Admin, params: &Params, group: Option<GroupId>, fields: Markup) -> Markup {
    html! {
        form #decide method="post" action="/admin/inbox" {
            (Form::start(admin))
            @if let Some(id) = group { input type="hidden" name="group" value=(id); }
            @for name in PLACE { @if let Some(value) = params.text(name).filter(|_| group.is_none()) { input type="hidden" name=(name) value=(value); } }
            (fields)
        }
    }
}

fn button(button: Button, text: &str) -> Markup {
    html! { button.small name="do" value=(<&str>::from(button)) { (text) } }
}

/// For one group, or else for those that are ticked.
pub fn buttons(group: Option<&Group>, repository: Option<&str>) -> Markup {
    let offered = |fits: fn(&Group) -> bool| group.is_none_or(fits);
    html! {
        .controls {
            @if group.is_none() { span.faint { "With the ticked:" } }
            @if offered(|group| group.standing.verdict != Some(Verdict::Ignored)) { (button(Button::Ignore, "Ignore")) }
            @if offered(|group| !group.status().is_set_aside()) { (button(Button::Resolve, "Resolve")) }
            @if offered(|group| group.standing.verdict.is_some()) { (button(Button::Reopen, "Reopen")) }
            span.pair {
                @if group.is_some() { input name="id" size="9" placeholder="Other group" aria-label="The other group's number"; }
                (button(Button::Merge, "Merge"))
            }
            span.pair {
                select name="to_kind" aria-label="Kind" {
                    @for (kind, _) in KINDS { option selected[group.is_some_and(|group| <&str>::from(group.kind()) == kind)] { (kind) } }
                }
                (button(Button::ChangeKind, "Change kind"))
            }
        }
        .controls {
            input name="repository" value=[repository] placeholder="OWNER/REPO" aria-label="Repository";
            (button(Button::Diagnose, "Diagnose"))
            @if offered(|group| group.issue().is_none()) {
                span.pair { (button(Button::File, "File")) label.tick { input type="checkbox" name="public"; "also in public" } }
            }
            span.pair { input name="issue" size="9" placeholder="Issue" aria-label="The issue's number or address"; (button(Button::Link, "Link")) }
            @if offered(|group| matches!(group.standing.tie, Tie::Issue(_) | Tie::Asked { .. })) { (button(Button::Unlink, "Unlink")) }
        }
    }
}

pub fn split_button() -> Markup {
    button(Button::Split, "Split off the ticked")
}

pub fn undo_button(decision: &StoredDecision) -> Markup {
    html! { @if decision.undoing.is_some() { button.small name="undo" value=(decision.id) { "Undo" } } }
}

/// Each group that it names is a link.
pub fn told(decision: &StoredDecision) -> Markup {
    let mut parts = decision.words.split("group ");
    html! {
        @if decision.is_undone != 0 { "Undone: " }
        (parts.next().unwrap_or_default())
        @for part in parts {
            @let (number, rest) = part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len()));
            @if number.is_empty() { "group " } @else { a href={ "/admin/inbox/" (number) } { "group " (number) } }
            (rest)
        }
        "."
    }
}

/// What the last form did, for within [`form`].
pub async fn outcome(store: &Store, params: &Params) -> Result<Markup, PageError> {
    let decision = match params.parsed("did")? {
        Some(id) => store.decision(id).await?,
        None => None,
    };
    Ok(
        html! { @if let Some(decision) = decision { .outcome role="status" { (told(&decision)) " " (undo_button(&decision)) } } },
    )
}

pub async fn decide(admin: State, headers: HeaderMap, body: Bytes) -> Page {
    let form = Form::ours(&admin, &headers, &body)?;
    let group = numbers(&form, "group")
        .ok()
        .and_then(|ids| ids.first().copied());
    let decided = carry_out(&admin, &form).await;
    // The group may have gone into another.
    let stored = admin.store.groups(Selection::Ids(group.as_slice())).await?;
    let path = stored.first().map_or("/admin/inbox".into(), |group| {
        format!("/admin/inbox/{}", group.head)
    });
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(
        PLACE
            .iter()
            .filter_map(|name| Some((name, form.text(name)?))),
    );
    match decided {
        Ok(decision) => Ok(Redirect::to(&format!(
            "{path}?{}",
            query.append_pair("did", &decision.to_string()).finish()
        ))
        .into_response()),
        Err(error) if error.is::<Refusal>() || error.is::<BadField>() => {
            let body = html! { p.bad role="alert" { (error) } p { a href={ (path) "?" (query.finish()) } { "Back" } } };
            Ok((
                StatusCode::BAD_REQUEST,
                framed("Inbox", "Nothing was changed", body)?,
            )
                .into_response())
        }
        Err(error) => Err(error.into()),
    }
}

fn numbers(form: &Form, name: &str) -> Result<Vec<i64>, BadField> {
    let all = form
        .values(name)
        .flat_map(|list| list.split([',', ' ']))
        .filter(|number| !number.is_empty());
    all.map(|number| {
        number
            .trim_start_matches('#')
            .parse()
            .map_err(|_| BadField(format!("“{number}” is no number.")))
    })
    .collect()
}

/// Returns the decision.
async fn carry_out(admin: &Admin, form: &Form) -> anyhow::Result<i64> {
    if let Some(&decision) = numbers(form, "undo")?.first() {
        return inbox::undo(&admin.store, decision).await.map(|()| decision);
    }
    let button = form.text("do").and_then(|name| name.parse().ok());
    let button = button.ok_or(BadField("Press one of the buttons.".into()))?;
    let mut ids = numbers(form, "group")?;
    if ids.is_empty() || button == Button::Merge {
        ids.extend(numbers(form, "id")?);
    }
    anyhow::ensure!(!ids.is_empty(), Refusal::NoGroup);
    let repository = async || {
        let name = form
            .text("repository")
            .ok_or(BadField("Give the repository, as OWNER/REPO.".into()))?;
        find(&admin.context, name)
            .await
            .map_err(|error| BadField(format!("Cannot open {name}: {error:#}")))
    };
    let choice = match button {
        Button::File if admin.context.settings.is_shadow => anyhow::bail!(BadField(
            "In shadow mode nothing is written to the forge.".into()
        )),
        Button::File => Choice::File {
            repository: repository().await?.info().reference.name.clone(),
            allows_public: form.text("public").is_some(),
        },
        Button::Diagnose => Choice::Diagnose {
            repository: repository().await?.info().reference.name.clone(),
        },
        Button::Link => Choice::Link(
            link(admin, form)
                .await
                .map_err(|error| BadField(format!("Cannot link the issue: {error:#}")))?,
        ),
        Button::ChangeKind => {
            let kind = form
                .text("to_kind")
                .and_then(|kind| kind.parse().ok())
                .filter(|&kind: &Kind| kind < Kind::Other);
            Choice::Kind(kind.ok_or(BadField("That is no kind of group.".into()))?)
        }
        Button::Split => Choice::Split(numbers(form, "item")?),
        Button::Unlink => Choice::Unlink,
        Button::Ignore => Choice::Ignore,
        Button::Resolve => Choice::Resolve,
        Button::Reopen => Choice::Reopen,
        Button::Merge => Choice::Merge,
    };
    inbox::decide(&admin.store, &ids, choice).await
}

async fn link(admin: &Admin, form: &Form) -> anyhow::Result<Link> {
    use anyhow::Context;
    let typed = form
        .text("issue")
        .context("give its number or its address")?;
    let (name, number) = typed.rsplit_once('#').unwrap_or(("", typed));
    let (name, number) = match number.parse() {
        Ok(number) if !typed.contains("://") => {
            let name = Some(name)
                .filter(|name| !name.is_empty())
                .or(form.text("repository"));
            (
                name.context("give the repository, as OWNER/REPO")?
                    .to_owned(),
                number,
            )
        }
        _ => admin
            .site
            .parse_issue_url(typed)
            .map(|(name, number)| (name.to_string(), number))?,
    };
    let repository = find(&admin.context, &name).await?;
    let issue = repository.issue(number).await?;
    anyhow::ensure!(!issue.is_pull_request, "{number} is a pull request");
    Ok(Link {
        is_by_hand: true,
        state: issue.state.into(),
        known: Known {
            closed_at: issue.closed_at.map(|time| time.as_millisecond()),
            ..Known::default()
        },
        ..Link::new(repository.info(), number)
    })
}
