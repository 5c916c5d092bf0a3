//! A model's test tries each limit of the sandbox, on files and a server that are ours.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::engine::{TENTH_OFF, UNITTEST, with_test};
use crate::proof::{in_bubblewrap, in_podman, proving};
use crate::repository::{DEADLINE, run};
use crate::shop::{Shop, draft, json_of};

type Engine = for<'a> fn(&'a mut Command, &str) -> &'a mut Command;

macro_rules! in_both {
    ($($scenario:ident),*) => {
        mod in_the_sandbox {
            $(#[test] #[ignore = "needs bubblewrap"] fn $scenario() { super::$scenario(super::in_bubblewrap) })*
        }
        mod in_a_container {
            $(#[test] #[ignore = "needs .ci/with-image"] fn $scenario() { super::$scenario(super::in_podman) })*
        }
    };
}

in_both!(
    a_test_sees_nothing_of_ours_and_leaves_nothing,
    a_test_that_takes_too_much_is_stopped_and_the_diagnosis_stays,
    a_kill_leaves_no_process
);

fn proof(command: &mut Command) -> Value {
    json_of(command)["diagnosis"]["proof"].take()
}

fn a_test_sees_nothing_of_ours_and_leaves_nothing(engine: Engine) {
    let shop = Shop::new();
    let token = ["ghp_", &"k3J8".repeat(9)].concat();
    shop.repository.commit(&[
        (".github/bugsleuth.yml", "never_read: [internal/]"),
        (".gitignore", "local.cfg"),
        (".env", "A=1"),
        ("internal/plan.txt", "hidden"),
        ("shop/settings.txt", &token),
    ]);
    let checkout = shop.repository.path();
    std::fs::write(checkout.join("local.cfg"), "ignored").unwrap();
    let outside = shop.write("outside.txt", "ours");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let lines = format!(
        "import glob, socket
for path in ['.git', '.env', 'internal', 'local.cfg', 'left.txt', {outside:?}, {checkout:?} + '/.git']:
    self.assertFalse(os.path.exists(path), path)
for path in glob.glob('/proc/[0-9]*/environ'):
    self.assertFalse(os.access(path, os.R_OK) and b'not-for' + b'-tests' in open(path, 'rb').read(), path)
self.assertNotEqual(socket.socket().connect_ex(('127.0.0.1', {port})), 0)
for path in ['/left.txt', '/usr/left.txt', '/proc/sys/kernel/hostname']:
    self.assertFalse(os.access(os.path.dirname(path) if 'left' in path else path, os.W_OK), path)
open('left.txt', 'w').close()
self.assertEqual(apply_discount(200, 10), 180, open('shop/settings.txt').read())"
    );
    let mut command = proving(&shop, with_test(draft(), &lines));
    command.envs(["BUGSLEUTH_EXPLORER_API_KEY", "ftp_proxy"].map(|name| (name, "not-for-tests")));
    let proof = proof(engine(&mut command, UNITTEST));

    assert_eq!(proof["status"], "fixed", "{proof:#}");
    assert_eq!(
        proof["failure"],
        "AssertionError: 190 != 180 : [secret withheld]"
    );
    assert!(!proof.to_string().contains(&token) && server.accept().is_err());
    let status = run(Command::new("git")
        .current_dir(checkout)
        .args(["status", "--short"]));
    assert_eq!(String::from_utf8_lossy(&status.stdout), "");
}

fn a_test_that_takes_too_much_is_stopped_and_the_diagnosis_stays(engine: Engine) {
    for (lines, time) in [
        ("import time; time.sleep(600)", "3s"),
        ("kept = b'x' * 600_000_000", "10m"),
        (
            "import time\nfor _ in range(8):\n    if not os.fork(): kept = b'x' * 100_000_000; time.sleep(20); os._exit(0)\nif os.wait()[1] == 9: raise MemoryError\nreturn",
            "10m",
        ),
        (
            "for _ in range(1500): os.posix_spawn('/usr/bin/sh', ['sh', '-c', 'exit'], {})\nimport time; time.sleep(20)\nreturn",
            "10m",
        ),
        (
            "with open('/tmp/full', 'wb') as file:\n    for _ in range(600): file.write(b'x' * 1_000_000)",
            "10m",
        ),
        ("for _ in range(20_000): print('x' * 1000)", "10m"),
    ] {
        let shop = Shop::new();
        let mut command = proving(&shop, with_test(draft(), &format!("{lines}\n{TENTH_OFF}")));
        command.args(["--proof-timeout", time, "--proof-memory", "400MB"]);
        let proof = proof(engine(&mut command, UNITTEST));
        assert_eq!(proof["reason"], "limit", "{lines}: {proof:#}");
    }
}

fn a_kill_leaves_no_process(engine: Engine) {
    let shop = Shop::new();
    let mark = format!("mark-{}", fastrand::u64(..));
    let lines = format!(
        "os.fork() or os.setsid()\nos.execv('/usr/bin/python3', ['python3', '-c', 'import time; time.sleep(300)', '{mark}'])"
    );
    let mut command = proving(&shop, with_test(draft(), &lines));
    let mut child = engine(&mut command, UNITTEST)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let wait_for = |count: usize| {
        let start = Instant::now();
        let has_mark = |entry: &std::fs::DirEntry| {
            std::fs::read_to_string(entry.path().join("cmdline"))
                .is_ok_and(|words| words.contains(&mark))
        };
        while std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter(has_mark)
            .count()
            != count
        {
            assert!(start.elapsed() < DEADLINE, "never {count} processes");
            std::thread::sleep(Duration::from_millis(100));
        }
    };
    wait_for(2);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_for(0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_installed_packages_serve_and_an_editable_install_leads_to_the_patched_code() {
    let shop = Shop::new();
    shop.repository.commit(&[
        (".gitignore", ".venv"),
        (".github/bugsleuth.yml", "never_read: [licence.txt]"),
    ]);
    let checkout = shop.repository.path();
    let made = run(Command::new("/usr/bin/python3")
        .current_dir(checkout)
        .args(["-m", "venv", "--without-pip", ".venv"]));
    assert!(made.status.success(), "{made:?}");
    let library = checkout
        .join(".venv/lib")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let packages = library.join("site-packages");
    std::fs::write(
        packages.join("shop.pth"),
        checkout.join("shop").to_str().unwrap(),
    )
    .unwrap();
    std::fs::write(packages.join("tenth.py"), "PERCENT = 10").unwrap();
    std::fs::write(checkout.join(".venv/licence.txt"), "hidden").unwrap();
    let lines = "import discount, tenth
self.assertFalse(os.access('.venv', os.W_OK) or os.path.getsize('.venv/licence.txt'))
self.assertEqual(discount.apply_discount(200, tenth.PERCENT), 180)";
    let mut command = proving(&shop, with_test(draft(), lines));
    let proof = proof(in_bubblewrap(
        &mut command,
        ".venv/bin/python -m unittest {file}",
    ));
    assert_eq!(proof["status"], "fixed", "{proof:#}");
}

#[test]
#[ignore = "needs .ci/with-image"]
fn in_a_container_the_set_up_sees_no_models_text_and_is_kept_until_a_manifest_changes() {
    let shop = Shop::new();
    let lines = format!(
        "self.assertTrue(os.path.exists('deps/a') and not os.path.exists('notes'))\n{TENTH_OFF}"
    );
    let prove = |setup: &str| {
        let mut command = proving(&shop, with_test(draft(), &lines));
        proof(in_podman(&mut command, UNITTEST).args(["--test-setup", setup]))
    };
    let setup = "[ ! -e tests ] && [ ! -e notes ] && mkdir -p deps/a";
    for (path, text, sets_up) in [
        (".github/bugsleuth.yml", "never_read: [notes/]", true),
        ("README.md", "More", false),
        ("requirements.txt", "a", true),
    ] {
        shop.repository.commit(&[(path, text)]);
        let proof = prove(setup);
        assert_eq!(proof["status"], "fixed", "{proof:#}");
        assert_eq!(proof["runs"][0]["step"] == "setup", sets_up, "{path}");
    }
    assert_eq!(
        prove("echo 'error: no such package'; exit 1")["reason"],
        "setup"
    );
}
