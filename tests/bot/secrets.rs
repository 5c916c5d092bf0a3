//! Secrets in code, in reports and in attached files.

use std::io::Write;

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

#[test]
fn an_attached_file_of_secrets_is_named_and_not_read() {
    let (scene, _) = Scene::new();
    // Nothing but the name of the file gives this away.
    let settings = b"DOOR=open sesame\n";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(settings).unwrap();
    let random = ["q7ZkX2vW", "j9RpK4xQ"].concat();
    let files = [
        (".env", settings.to_vec()),
        ("env.1.txt", settings.to_vec()),
        ("prod.env.gz", gzip.finish().unwrap()),
        ("credentials.json", settings.to_vec()),
        ("app.log", format!("ERROR in Mailer('{random}')").into()),
    ];
    let mut links = String::new();
    for (name, bytes) in files {
        let path = format!("/user-attachments/files/1/{name}");
        links += &format!("[{name}]({}{path})\n", scene.github.url);
        scene.github.world().files.insert(path, bytes);
    }
    scene.write_issue("It crashes", Some(&links));
    drop(scene.diagnosed("A cause."));

    let prompts = scene.prompts();
    assert!(
        prompts.contains("ERROR in Mailer('[secret withheld]')"),
        "{prompts}"
    );
    assert!(!prompts.contains("sesame"), "{prompts}");
    let unread = ["credentials.json", "prod.env.gz", "env.1.txt", ".env"]
        .map(|name| format!("`{name}` (a file of secrets)"));
    let comment = scene.our_comment().body;
    assert!(
        comment.contains(&format!("Not read: {}.", unread.join(", "))),
        "{comment}"
    );
}
