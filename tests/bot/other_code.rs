//! Code in other repositories and submodules, and the owner's defaults.

use serde_json::Value;

use crate::scene::{DISCOUNT, FAULTY_FILE, Scene, assert_fails};
use crate::stage::{Stage, on_both_forges};
use crate::support::github::{OtherRepository, USER_TOKEN};
use crate::support::repository::{TestRepository, run};

on_both_forges!(
    a_public_repository_is_read_instead_and_linked,
    one_beside_is_read_below_its_name_less_what_it_hides,
    a_private_one_is_read_only_once_it_names_ours,
    nothing_private_is_posted_in_a_public_issue,
    the_others_ban_on_models_holds,
    doctor_names_code_that_cannot_be_read,
    doctor_names_a_pattern_that_hides_nothing_in_any_of_the_code,
    submodules_are_read_at_their_pins_and_the_rest_are_named,
    the_owners_defaults_apply_and_cannot_be_loosened,
);

const CONFIG: &str = ".github/bugsleuth.yml";
const COUPON: &str = "def cart_total_with_coupon_discount(cart, percent):\n    return cart.total - percent  # ELSEWHERE\n";

/// Returns its name and its commit too.
fn engine(stage: &impl Stage, is_public: bool, config: &str) -> (TestRepository, String, String) {
    let code = TestRepository::empty();
    let commit = code.commit(&[
        ("coupon.py", COUPON),
        (
            "hidden/coupon_total.py",
            "def coupon_cart_total(): HIDDEN\n",
        ),
        (CONFIG, &format!("never_read: [/hidden]\n{config}")),
    ]);
    stage.add_repository("engine", &code, is_public);
    (code, format!("{}/engine", stage.owner()), commit)
}

fn permalink(stage: &impl Stage, commit: &str) -> String {
    format!(
        "{}/{commit}/coupon.py#L1",
        stage.files_url().replace("/shop/", "/engine/")
    )
}

/// The model reaches no diagnosis, so that the comment has the suspects.
fn run_to(stage: &impl Stage, ending: &str) {
    let inconclusive = serde_json::json!({"affected_files": [], "question": "Which coupon?"});
    stage
        .scene()
        .model
        .queue(crate::scene::whole_answer(inconclusive));
    stage.tell("maintainer", "/diagnose", ending);
}

fn a_public_repository_is_read_instead_and_linked(stage: &impl Stage) {
    let (_code, name, commit) = engine(stage, true, "");
    stage.commit(&[(CONFIG, &format!("code: [{name}]"))]);
    run_to(stage, "done");
    let comment = stage.our_comment();
    assert!(
        comment.contains(&permalink(stage, &commit))
            && comment.contains(&format!("{name}/coupon.py")),
        "{comment}"
    );
    let prompts = stage.scene().prompts();
    assert!(
        prompts.contains(&format!("are those of {name}"))
            && !prompts.contains("apply_discount")
            && !prompts.contains("HIDDEN")
    );
}

fn doctor_names_code_that_cannot_be_read(stage: &impl Stage) {
    let (_code, name, _) = engine(stage, false, "");
    stage.commit(&[(CONFIG, &format!("code: [{name}]"))]);
    assert!(doctor_says(stage, "FAIL  Code").contains(&name));
}

fn doctor_names_a_pattern_that_hides_nothing_in_any_of_the_code(stage: &impl Stage) {
    let (_code, name, _) = engine(stage, true, "");
    let code = format!("code: [{}/shop, {name}]", stage.owner());
    stage.commit(&[(
        CONFIG,
        &format!("{code}\nnever_read: [coupon.py, shop/, secrts/]"),
    )]);
    let line = doctor_says(stage, "warn  Hidden files");
    assert!(
        line.contains("`secrts/`") && line.matches("matches no").count() == 1,
        "{line}"
    );
}

fn doctor_says(stage: &impl Stage, start: &str) -> String {
    let output = run(stage.as_bot("doctor").env_remove("BUGSLEUTH_EXPLORER").env(
        "BUGSLEUTH_WEBHOOK_SECRET",
        crate::support::server::WEBHOOK_SECRET,
    ));
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().find(|line| line.starts_with(start));
    line.unwrap_or_else(|| panic!("{output:?}")).into()
}

#[test]
fn a_repository_for_issues_alone_points_to_code_and_not_to_its_readme() {
    let scene = Scene::without_commits();
    scene.repository.commit(&[(
        "README.md",
        "Report a wrong cart total, coupon or discount here: `cart_total`.",
    )]);
    let server = crate::support::server::Server::start(&mut scene.serve_without_model());
    crate::scene::label(&server);
    server.wait_for("done", 1);
    let comment = scene.snapshot();
    assert!(
        comment.contains("under `code`")
            && !comment.contains("README")
            && !comment.contains("too little"),
        "{comment}"
    );
}

fn one_beside_is_read_below_its_name_less_what_it_hides(stage: &impl Stage) {
    let (_code, name, commit) = engine(stage, true, "");
    let owner = stage.owner();
    stage.commit(&[(
        CONFIG,
        &format!("code: [{name}, {owner}/shop, {owner}/missing]\nnever_read: ['!hidden']"),
    )]);
    run_to(stage, "done");
    let comment = stage.our_comment();
    assert!(
        comment.contains(&permalink(stage, &commit))
            && comment.contains(&format!("Code that was not read: `{owner}/missing`")),
        "{comment}"
    );
    let prompts = stage.scene().prompts();
    assert!(
        prompts.contains(&format!("{name}/coupon.py"))
            && prompts.contains("shop/cart.py")
            && !prompts.contains("coupon_total")
    );
}

fn a_private_one_is_read_only_once_it_names_ours(stage: &impl Stage) {
    let (_code, name, _) = engine(stage, false, "read_by: [someone/else]");
    let owner = stage.owner();
    let refusals = [name, format!("{owner}/missing")].map(|name| {
        stage.commit(&[(CONFIG, &format!("code: [{name}]"))]);
        stage.tell("maintainer", "/diagnose", "failed");
        stage.our_comment().replace(&name, "NAME")
    });
    assert!(
        refusals[0] == refusals[1]
            && refusals[0].contains("read_by")
            && stage.scene().prompts().is_empty(),
        "{refusals:?}"
    );

    let agreed = TestRepository::empty();
    agreed.commit(&[
        ("coupon.py", COUPON),
        (CONFIG, &format!("read_by: [{owner}/shop]")),
    ]);
    stage.add_repository("agreed", &agreed, false);
    stage.commit(&[(CONFIG, &format!("code: [{owner}/agreed]"))]);
    run_to(stage, "done");
    assert!(stage.our_comment().contains("agreed/coupon.py"));
}

fn nothing_private_is_posted_in_a_public_issue(stage: &impl Stage) {
    let (_code, name, _) = engine(stage, false, &format!("read_by: [{}/shop]", stage.owner()));
    stage.make_public();
    stage.commit(&[(CONFIG, &format!("code: [{name}]"))]);
    run_to(stage, "silent");
    assert!(stage.our_comment().contains("private code"));
    stage.tell("maintainer", "/diagnose publish", "done");
    let question = crate::scene::whole_answer(serde_json::json!({"answer": "It is in coupon.py"}));
    stage.scene().model.queue(question);
    stage.tell("maintainer", "/bugsleuth ask where is it?", "silent");
    assert!(
        stage
            .our_comments()
            .iter()
            .all(|(_, text)| !text.contains("coupon")),
        "{:?}",
        stage.our_comments()
    );
    assert!(stage.server().page("/admin/runs/1").contains("coupon.py"));

    stage.commit(&[(CONFIG, "")]);
    stage.scene().model.queue(crate::scene::whole_answer(
        serde_json::json!({"answer": "In the cart."}),
    ));
    stage.tell("maintainer", "/bugsleuth ask and now?", "done");
    let briefing = stage.scene().last_briefing();
    assert!(
        briefing.contains("and now?") && !briefing.contains("coupon.py"),
        "{briefing}"
    );
}

fn the_others_ban_on_models_holds(stage: &impl Stage) {
    let (_code, name, _) = engine(stage, true, "use_model: false");
    stage.commit(&[(CONFIG, &format!("code: [{name}]"))]);
    stage.tell("maintainer", "/diagnose", "done");
    assert!(stage.our_comment().contains("coupon.py") && stage.scene().prompts().is_empty());
}

fn submodules_are_read_at_their_pins_and_the_rest_are_named(stage: &impl Stage) {
    let code = TestRepository::empty();
    let pinned = code.commit(&[("coupon.py", COUPON)]);
    code.commit(&[("coupon.py", "LATER = 'coupon cart total'\n")]);
    stage.add_repository("engine", &code, true);
    stage.add_repository("closed", &code, false);
    let modules = [
        ("engine", "../engine.git"),
        ("closed", "../closed"),
        ("far", "https://127.0.0.1:1/a/b.git"),
        ("unwanted", "../engine.git"),
    ];
    modules
        .iter()
        .for_each(|(path, _)| stage.scene().repository.pin(path, &pinned));
    let listing = modules
        .map(|(path, url)| format!("[submodule \"{path}\"]\n\tpath = {path}\n\turl = {url}\n"))
        .concat();
    stage.commit(&[
        (".gitmodules", &listing),
        (CONFIG, "never_read: [unwanted/]"),
    ]);
    run_to(stage, "done");
    let comment = stage.our_comment();
    assert!(
        comment.contains(&permalink(stage, &pinned))
            && comment.contains("Code that was not read: `closed`, `far`."),
        "{comment}"
    );
    let prompts = stage.scene().prompts();
    assert!(
        prompts.contains("ELSEWHERE")
            && !["LATER", "closed/coupon", "unwanted/coupon"]
                .iter()
                .any(|text| prompts.contains(text))
    );
}

fn the_owners_defaults_apply_and_cannot_be_loosened(stage: &impl Stage) {
    let defaults = TestRepository::empty();
    defaults.commit(&[(
        CONFIG,
        "use_model: false\nnever_read: [cart.py]\ntrigger_labels: [urgent]",
    )]);
    stage.add_repository(".github", &defaults, false);
    stage.commit(&[
        (
            CONFIG,
            "use_model: true\nnever_read: ['!cart.py', other.py]",
        ),
        ("other.py", DISCOUNT),
    ]);
    stage.label("urgent");
    stage.server().wait_for("done", 1);
    let comment = stage.our_comment();
    assert!(
        comment.contains(FAULTY_FILE)
            && !comment.contains("cart.py")
            && !comment.contains("other.py"),
        "{comment}"
    );
    assert!(stage.scene().prompts().is_empty());
}

#[test]
fn a_private_file_of_defaults_is_not_quoted_in_public() {
    let stage = crate::stage::OnGitHub::start();
    let defaults = TestRepository::empty();
    defaults.commit(&[(CONFIG, "secret_plan: true")]);
    stage.add_repository(".github", &defaults, false);
    stage.make_public();
    stage.tell("maintainer", "/diagnose", "failed");
    let comment = stage.our_comment();
    assert!(
        comment.contains("acme/.github/.github/bugsleuth.yml") && !comment.contains("secret_plan"),
        "{comment}"
    );
}

#[test]
fn by_hand_repo_names_repositories_or_a_folder() {
    let (scene, _) = Scene::new();
    let code = TestRepository::empty();
    code.commit(&[("coupon.py", COUPON)]);
    scene.github.world().others.push(OtherRepository {
        name: "acme/engine".into(),
        git_dir: code.path().into(),
        is_public: false,
        is_installed: false,
    });
    let diagnose = |repo: &str| {
        run(scene
            .command("diagnose")
            .env("GITHUB_TOKEN", USER_TOKEN)
            .args([&scene.issue_url(), "--format", "json", "--repo", repo]))
    };
    for (repo, path) in [
        ("acme/engine", "coupon.py"),
        ("acme/shop,acme/engine", "acme/engine/coupon.py"),
        (code.path().to_str().unwrap(), "coupon.py"),
    ] {
        let output = diagnose(repo);
        let result: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        let is_listed = result["suspects"]
            .as_array()
            .unwrap()
            .iter()
            .any(|suspect| suspect["path"] == path);
        assert!(
            is_listed && result["repositories"][0]["folder"] == path.trim_end_matches("coupon.py"),
            "{result:#}"
        );
    }
    assert_fails(
        &diagnose("acme/missing"),
        &["acme/missing", "cannot be read"],
    );
    assert_eq!(diagnose("no-such-folder").status.code(), Some(2));
}

#[test]
fn a_work_tree_has_the_submodules_that_are_checked_out() {
    let (scene, _) = Scene::new();
    let code = TestRepository::empty();
    let pinned = code.commit(&[("coupon.py", COUPON)]);
    git2::Repository::clone(
        code.path().to_str().unwrap(),
        scene.repository.path().join("engine"),
    )
    .unwrap();
    std::fs::create_dir(scene.repository.path().join("absent")).unwrap();
    ["engine", "absent"]
        .iter()
        .for_each(|path| scene.repository.pin(path, &pinned));
    scene.repository.commit(&[]);
    std::fs::write(
        scene.path("report.md"),
        "cart_total_with_coupon_discount is wrong",
    )
    .unwrap();
    let output = run(scene
        .command("diagnose")
        .arg(scene.path("report.md"))
        .args(["--format", "json", "--repo"])
        .arg(scene.repository.path()));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        result["suspects"][0]["path"] == "engine/coupon.py" && result["unread_code"][0] == "absent",
        "{result:#}"
    );
}
