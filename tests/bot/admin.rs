//! The operator's pages.

use serde_json::json;

use crate::scene::{Scene, label, whole_run};
use crate::support::model::Reply;
use crate::support::server::Server;

const HOSTILE: &str = "</pre><script>alert(1)</script><img src=x>";

#[test]
fn they_are_off_without_a_token_and_keep_foreign_text_as_text() {
    let (scene, _) = Scene::new();
    assert_eq!(
        Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", ""))
            .get("/admin")
            .0,
        404
    );
    scene.write_issue(HOSTILE, Some("The coupon is wrong"));
    scene.model.queue(
        [Reply::calls(&[("grep", json!({"pattern": HOSTILE}))])]
            .into_iter()
            .chain(whole_run(HOSTILE, 3)),
    );
    let server = Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", "token"));
    label(&server);
    server.wait_for("done", 1);

    let get = |path, token| server.exchange("GET", path, &[("authorization", token)], "");
    for path in ["/admin", "/admin/runs/1"] {
        assert_eq!(
            [
                server.get(path).0,
                get(path, "Bearer toke").0,
                get(path, "Basic YTp0b2tlbg==").0
            ],
            [401, 401, 200]
        );
    }
    assert_eq!(get("/admin/runs/2", "Bearer token").0, 404);
    let (_, page) = get("/admin/runs/1", "Bearer token");
    assert!(
        page.matches("&lt;script&gt;").count() >= 3
            && !page.contains("<script")
            && !page.contains("<img")
    );
    for part in [
        "# Repository map",
        "<h3>Explore</h3>",
        "read_file shop/discount.py",
        "subtracts the percentage itself",
        "match the code",
    ] {
        assert!(page.contains(part), "{part}");
    }
}
