use proptest::prelude::*;

use super::*;
use crate::repo::snapshot::Snapshot;
use crate::util::testing;

const RANDOM: &str = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";

#[test]
fn credentials_go_and_their_surroundings_stay() {
    for (before, after) in [
        ("token ghp_", " leaked"),
        ("ghs_42_eyJhbGc.", ".sig"),
        ("key: sk-ant-api03-", ""),
        ("postgres://shop:", "@db/shop"),
        ("redis://:", "@cache"),
        ("Server=db;Password=", ";Encrypt=true"),
        ("DB_PASSWORD=", "\nPORT=1"),
        ("SECRET_KEY = '", "'"),
        ("{\"apiKey\": \"", "\"}"),
        ("curl -H 'Authorization: Bearer ", "'"),
        ("https://a.example/?access_token=", "&page=2"),
    ] {
        let safe = withhold(format!("one {before}{RANDOM}{after} two"));
        let is_framed = safe.starts_with("one ") && safe.ends_with(" two");
        assert!(is_framed && !safe.contains(&RANDOM[4..]), "{safe}");
    }
}

/// Each has `§` in place of the value.
const SPELLINGS: &[&str] = &[
    "API_TOKEN: str = \"§\"",
    "const API_KEY: &'static str = \"§\";",
    "secret_key_base: §",
    "config['SECRET_KEY'] = '§'",
    "config[\"token\"]=\"§\"",
    "<password>§</password>",
    "<password><![CDATA[§]]></password>",
    "<add key=\"ApiKey\" value=\"§\" />",
    "<add value=\"§\" name=\"db.password\" />",
    "<key>ClientSecret</key>\n  <string>§</string>",
    r#"{\"client_secret\":\"§\",\"page\":1}"#,
    "{&quot;password&quot;: &quot;§&quot;}",
    "- name: DB_PASSWORD\n  value: §\n- name: PORT",
    "{\"name\": \"AUTH_TOKEN\", \"value\": \"§\"}",
    "password: >-\n  §\nport: 1",
    "spring.datasource.password=§",
    "export STRIPE_KEY='§'",
    "DB_PASS=§ ./run",
    "ENV API_TOKEN §",
    "mysql --password § shop",
    "client.setPassword(\"§\");",
    "define('AUTH_KEY', '§');",
    "os.getenv(\"SECRET_KEY\", \"§\")",
    "login(user, token=b'§')",
    "credentials = Basic(\"shop\", \"§\")",
    "String apiKey =\r\n    \"§\";",
    "#define ACCESS_TOKEN \"§\"",
    "headers['Authorization'] = `Bearer §`",
    "if (\"§\".equals(password))",
    "API_KEYS = ['§', '§']",
    "My token is §.",
];

#[track_caller]
fn check(spelling: &str, value: &str) {
    let safe = spelling.replace('§', WITHHELD);
    assert_eq!(withhold(spelling.replace('§', value)), safe, "{value}");
    assert_eq!(withhold(safe.clone()), safe);
}

#[test]
fn a_random_value_goes_whatever_the_syntax() {
    let values = [
        ["9f2c4e7a1b8d", "3f605c9e2a7b4d1f"].concat(),
        ["kQzRwXp+LmVt", "Yb/NcHgJdFs=="].concat(),
        ["7d1e5b0a-3c9f-4e", "2b-8a6d-0f4c1b7e9d35"].concat(),
    ];
    for spelling in SPELLINGS {
        for value in &values {
            check(spelling, value);
        }
    }
    check("token: §\n", &RANDOM.repeat(20));
    check("token: '§'", &RANDOM.repeat(20));
}

#[test]
fn a_password_may_hold_punctuation_or_be_chosen_by_a_person() {
    for value in [
        ["x7$(&q", "Lm2!v)9#Rt"].concat(),
        [
            "django-insecure-",
            "k#3v$(&w9z@q^t1m*8h=r+x5b!n0c_j%y2f)d-p",
        ]
        .concat(),
        ["Summer", "2024!"].concat(),
    ] {
        for spelling in [
            "SECRET_KEY = '§'",
            "password: §",
            "DB_PASSWORD=§\n",
            "<password>§</password>",
            r#"\"password\": \"§\""#,
        ] {
            check(spelling, &value);
        }
    }
}

/// Nothing here says that the value is a secret.
const UNNAMED: &[&str] = &[
    "client = Mailer(\"§\")",
    "val maps = Maps.start(context, '§')",
    "./deploy --region eu §",
    "staging,§,admin",
    "<entry name=\"licence\">§</entry>",
    "git clone https://§@git.example/shop.git",
    "POST https://chat.example/hooks/123456/§/message.json",
    "GET /forecast?city=Oslo&appid=§&units=metric",
    "Set-Session: JSESSIONID=§; Path=/",
    "пароль: §",
];

#[test]
fn a_random_value_needs_no_name() {
    for spelling in UNNAMED {
        for value in [
            ["q7ZkX2", "vWj9Rp"],
            ["kQzRwXp+LmVt", "Yb/NcHgJdF7s"],
            ["x9k2qz7w", "j4vb8hq3"],
        ] {
            check(spelling, &value.concat());
        }
    }
    check("open(\"§\")", &["x7$qL#m2", "!vZ9^Rt"].concat());
    check("https://a.example/?appid=§", &"9f2c4e7a1b8d3f60".repeat(2));
}

#[test]
fn a_hexadecimal_value_goes_where_it_stands_like_a_key() {
    let [short, long] = [2, 4].map(|count| "9f2c4e7a1b8d3f60".repeat(count));
    for spelling in [
        "client = Client(account_sid, \"§\")",
        "request.setValue('§', forHTTPHeaderField: name)",
        "const HMAC_KEY: &[u8] = b\"§\";",
        "api = Github(registry, consumer, '§')",
        "mvn verify -Dsonar.login=§",
    ] {
        for value in [&short, &long[..40], &long] {
            check(spelling, value);
        }
    }
    check("new Wallet('§', provider)", &format!("0x{long}"));
    check("GET /data/2.5/weather?q=Oslo&appid=§ HTTP/1.1", &short);
    check("https://rpc.example/v3/§", &short);
}

#[test]
fn a_chosen_word_goes_from_a_line_about_signing_in() {
    for spelling in [
        "echo '§' | docker login -u ci --password-stdin",
        "echo 'root:§' | chpasswd",
        "echo '§' | sudo -S reboot",
        "get(url, auth=('app', '§'))",
        "ConvertTo-SecureString \"§\" -AsPlainText",
        "Test account: qa@example.com / §\nnext",
    ] {
        for value in ["marmalade77", "PlumJam2031!", "plum-jam-73"] {
            check(spelling, value);
        }
    }
}

#[test]
fn a_long_text_loses_its_secrets_and_nothing_else() {
    let filler = "let total = größe + 1;\n\n".repeat(1_000);
    check(
        &format!("{filler}f('§'){filler}{filler}token: §\n{filler}"),
        RANDOM,
    );
}

/// The figures in `docs/operations.md`.
#[test]
fn few_random_values_pass_by_chance() {
    let mut lot = fastrand::Rng::with_seed(1);
    for (length, most) in [(12, 100), (16, 25), (24, 5), (32, 2), (40, 2)] {
        let passed = (0..2_000)
            .map(|_| (0..length).map(|_| lot.alphanumeric()).collect::<String>())
            .filter(|value| withhold(format!("f('{value}')")).contains(value))
            .count();
        assert!(passed <= most, "{passed} of length {length}");
    }
}

#[test]
fn the_place_of_a_password_needs_no_random_look() {
    let sure = [
        "  MARIADB_PASSWORD: §\n",
        "ldap.pw=§\n",
        "{\"user\": \"app\", \"pass\": \"§\"}",
        "Kennwort = '§'",
        "amqp://guest:§@queue:5672/",
        "app:§@tcp(db:3306)/shop",
        "jdbc:oracle:thin:app/§@db:1521:shop",
        "mysqldump -h db \\\n  -p§ shop",
        "docker login -u ci -p '§' registry.example",
        "curl -su ci:§ https://ci.example",
        "options.username(name).password(\"§\")",
        "<server><password>§</password></server>",
        "openssl pkcs12 -in a.p12 -passin pass:§",
        "port 6379\nrequirepass §\n",
        "net use Z: \\\\files\\a /user:app §",
        "ALTER USER app IDENTIFIED BY \"§\";",
    ];
    for spelling in sure {
        check(spelling, "marmalade");
        check(spelling, "monkeypassion");
    }
    let likely = [
        "ftp.login('shop', '§')",
        "psql --password § shop",
        "password: §",
    ];
    for spelling in sure.iter().chain(&likely) {
        check(spelling, "Marmalade7");
    }
    for value in ["a@b$c#1", "Süßholz"] {
        check("redis://app:§@cache/0", value);
        check("password = '§'", value);
    }
    check("passphrase = \"§\"", "plums in the icebox");
}

#[test]
fn what_is_plainly_something_else_stays() {
    for text in [
        "Broken since 3f605c9e2a7b4d1f9f2c4e7a1b8d3f605c9e2a7b, or v1.2-14-g3f605c9e2a7b.",
        "https://github.com/xkcdq/zstd/blob/3f605c9e2a7b4d1f9f2c4e7a1b8d3f605c9e2a7b/a.c#L1",
        "https://github.com/user-attachments/assets/7d1e5b0a-3c9f-4e2b-8a6d-0f4c1b7e9d35",
        "https://github.com/user-attachments/files/1234567/q7ZkX2vWj9Rp.log",
        "![a](/attachments/7d1e5b0a-3c9f-4e2b-8a6d-0f4c1b7e9d35)",
        "X-Request-Id: q7ZkX2vWj9RpK4xQ, req_011q7ZkX2vWj9RpK4xQ, 01HZX7K2Q9VWJ4RPB8M3T6YC5D",
        "\"integrity\": \"sha512-kQzRwXp+LmVtYb/NcHgJdF7s==\"",
        "a.example/b v1.0.0 h1:kQzRwXp+LmVtYb/NcHgJdF7s=",
        "at t (chunk-q7ZkX2vWj9Rp.min.js:1:2345)",
        "at shop.-$$Lambda$Cart$q7ZkX2vWj9RpK4xQ.run(Unknown Source)",
        "_ZNSt3__16vectorIiNS_9allocatorIiEEE9push_backB7v160006EOi",
        "/var/folders/x9/x9k2qz7wj4vb8hq30000gn/T/out",
        "src=\"data:image/png;base64,kQzRwXp+LmVtYb/NcHgJdF7s\"",
        "decode('VGhlIGNhcnQgaXMgZW1wdHku')",
        "d=\"M3,3v8h8V3H3zM9,9H5V5h4V9z\" 0xC2B2AE3D27D4EB4FULL",
        "XMLHttpRequest2, getUTF8ByteLength, PBKDF2WithHmacSHA256, 'yyyyMMddHHmmss'",
        "'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789'",
        "mkdir -p build2 && mysql -u root -p shop && curl -u \"$USER:$TOKEN\" a.example",
        "FORMAT_R16G16B16A16_UINT, Format.B8G8R8A8UNorm, HUFv06_DEltX2",
        "\"node_id\": Label(\"x9k2qz7wj4vb8hq3\")",
        "repo.checkout('3f605c9e2a7b4d1f9f2c4e7a1b8d3f605c9e2a7b')",
        "https://gist.github.com/a/9f2c4e7a1b8d3f609f2c4e7a1b8d3f60",
        "Login fails on Windows11 and Android14, where the account's type is 'float64'.",
        "<label for=password>Choose</label>",
        "password = 'your-api-key', secret = 'myKeyHere', pwd: 'db_pass'",
        "plaintext: dehex(\"9f2c4e7a1b8d3f609f2c4e7a1b8d3f60\")",
        "A user is identified by name.",
        "\"password\": \"Choose one that is long\"",
        &format!("{0}{0}\n{0}{0}\n{0}=\n", RANDOM),
    ] {
        assert_eq!(withhold(text.into()), text);
    }
}

/// The figure in `docs/operations.md`. `CLONES` is a folder with git repositories up to two levels
/// below it. Every changed line is printed, so that the mistakes can be told from the secrets.
#[test]
#[ignore = "needs clones of the training repositories"]
fn little_of_real_code_is_withheld() {
    let clones = std::env::var("CLONES").expect("CLONES names a folder");
    let (mut lines, mut changed) = (0, 0);
    let folders = walkdir::WalkDir::new(clones)
        .max_depth(2)
        .sort_by_file_name();
    for folder in folders.into_iter().flatten() {
        let is_repository = git2::Repository::open(folder.path()).is_ok();
        if !is_repository || folder.file_name() == ".git" {
            continue;
        }
        let snapshot = Snapshot::from_commit(folder.path(), "HEAD").unwrap();
        for file in 0..snapshot.files().len() {
            let text = snapshot.read_with_secrets(file).unwrap_or_default();
            for (line, safe) in text.lines().zip(withhold(text.clone()).lines()) {
                lines += 1;
                if line != safe {
                    changed += 1;
                    println!("{}: {:.200}", snapshot.path(file), line.trim());
                }
            }
        }
    }
    println!("{changed} of {lines} lines changed");
    assert!(lines > 0 && changed * 10_000 < lines);
}

#[test]
fn a_private_key_goes_however_it_is_written() {
    let begin = ["-----BEGIN RSA PRIVATE", "KEY-----"].join(" ");
    for separator in ["\n", "\r\n    ", "\\n", "\\n\" +\n    \""] {
        for end in ["", "tAiL==\n-----END RSA"] {
            let text = [&begin, RANDOM, RANDOM, end].join(separator) + "\nnext()";
            let safe = withhold(text.clone());
            assert!(
                !safe.contains(&RANDOM[..8]) && !safe.contains("tAiL"),
                "{safe}"
            );
            assert_eq!(
                safe.lines().position(|line| line == "next()"),
                Some(text.lines().count() - 1)
            );
        }
    }
}

#[test]
fn code_about_credentials_stays() {
    for code in [
        "token = settings.oauth2_access_token",
        "password = read_password(sha256, utf8)",
        "if line == '-----BEGIN PRIVATE KEY-----':\n    parse(line)",
        "postgres://user:${PASSWORD}@db",
        "task-0123456789abcdef0123456789abcdef",
        "next_token: Optional[str] = None",
        "password = form.cleaned_data['new_password2']",
        "password: ${DB_PASSWORD_2024}",
        "token_type = 'OAuth2BearerTokenV2'",
        "PASSWORD_HASHER = 'pbkdf2_sha256'",
        "encode(user, password, \"ISO-8859-1\")",
        "password = CharField(max_length=10, widget=PasswordInput)",
        "mask = token[:CSRF_SECRET_LENGTH]",
        "token_expiry: 2024-01-31T10:00:00Z",
        "shop::token::parse::h9f2c4e7a1b8d3f60",
        "auth.(*Token).Get(0xc0001a2b3c4d5e6f, 0x1f)",
        "at getToken (main.9f2c4e7a1b8d3f60.js:1:2345)",
        "The token broke in https://a.example/commit/9f2c4e7a1b8d3f605c9e2a7b",
    ] {
        assert_eq!(withhold(code.into()), code);
    }
}

proptest! {
    #![proptest_config(testing::seeded(500))]

    #[test]
    fn lines_keep_their_numbers_and_a_second_pass_changes_nothing(
        text in "(-----BEGIN PRIVATE KEY-----|-----END|token=|password|key|'|\\\\|://a:|@|ghp_|a1b2c3d4e5f6g7h8i9|q7ZkX2vWj9Rp|Plum7|mysql -p|curl -u a:|login\\(|Plum77|,|=|/|id |Proc-Type:|é|語|\n|\"| ){0,20}",
    ) {
        let safe = withhold(text.clone());
        prop_assert_eq!(safe.matches('\n').count(), text.matches('\n').count());
        prop_assert_eq!(withhold(safe.clone()), safe);
    }
}
