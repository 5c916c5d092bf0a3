//! Secrets that only their name gives away.

use crate::scene::{self, DISCOUNT, FAULTY_FILE, Scene, label};
use crate::support::model::Reply;
use crate::support::server::{ADMIN_TOKEN, Server};

#[test]
fn a_named_secret_reaches_no_model_no_diff_and_no_page() {
    let (scene, _) = Scene::new();
    let tail = "7qLm2v9Rt4Xz";
    let [typed, punctuated, reported, written] =
        ["k3J8", "x$(&", "p5W1", "z0B6"].map(|head| [head, tail].concat());
    let code =
        format!("{DISCOUNT}API_TOKEN: str = \"{typed}\"\nconfig['SECRET_KEY'] = '{punctuated}'\n");
    scene.repository.commit(&[(FAULTY_FILE, &code)]);
    let report = format!(r#"`cart_total` is wrong with {{\"client_secret\":\"{reported}\"}}"#);
    scene.write_issue("Wrong discount with a coupon", Some(&report));
    let [read, _] = scene::exploration();
    scene.model.queue([
        read,
        Reply::text(format!(
            "It sub\u{200b}tr\u{202e}acts\u{e0041}. <password>{written}</password>"
        )),
        Reply::text(scene::draft("It subtracts the percentage.", 3)),
    ]);
    let server = Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN));
    label(&server);
    server.wait_for("done", 1);

    // The write-up is the model's own, so the structurer may read it back.
    let prompts = scene.prompts().replace(&written, "");
    assert!(prompts.contains("config['SECRET_KEY'] = '[secret withheld]'"));
    let comment = scene.our_comment().body;
    assert!(
        comment.contains("Proposed change") && !comment.contains("```diff"),
        "{comment}"
    );
    let (_, page) = server.exchange(
        "GET",
        "/admin/runs/1",
        &[("authorization", &format!("Bearer {ADMIN_TOKEN}"))],
        "",
    );
    assert!(
        page.contains("It subtracts. &lt;password&gt;[secret withheld]&lt;/password&gt;"),
        "{page}"
    );
    for shown in [prompts, comment, page] {
        assert!(!shown.contains(tail), "{shown}");
    }
}
