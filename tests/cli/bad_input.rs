//! Reports as people save them, and arguments that are wrong.

use crate::shop::{REPORT, Shop, assert_fails, json_of, stdout_of};

#[test]
fn a_report_gives_the_same_result_however_it_was_saved() {
    let shop = Shop::new();
    let report = format!("{REPORT}Сумма неверна. 合計が違います。\n");
    shop.write("clean.md", &report);
    let clean = json_of(&mut shop.command("locate --format json clean.md"));
    let windows = format!("\u{feff}\r\n{}", report.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        windows.into_bytes(),
        utf16,
        format!("# {report}<!-- mail -->").into_bytes(),
    ] {
        let file = std::fs::File::open(shop.write("saved.md", saved)).unwrap();
        assert_eq!(
            json_of(shop.command("locate --format json -").stdin(file)),
            clean
        );
    }
}

#[test]
fn a_title_alone_is_a_report() {
    let shop = Shop::new();
    shop.write("title.md", "apply_discount subtracts the percent");
    let suspects = json_of(&mut shop.command("locate --format json title.md"));
    assert_eq!(suspects["symbols"][0]["name"], "apply_discount");
}

#[test]
fn a_vague_report_gets_a_question_and_json_still_lists_files() {
    let shop = Shop::new();
    shop.write("vague.md", "It does not work, please help");
    for command in ["locate vague.md", "diagnose vague.md"] {
        let text = stdout_of(&mut shop.command(command));
        assert!(
            text.contains("says too little") && !text.contains("shop/"),
            "{text}"
        );
    }
    let suspects = json_of(&mut shop.command("locate --format json vague.md"));
    assert_eq!(
        (
            &suspects["vague"],
            suspects["files"].as_array().unwrap().len()
        ),
        (&true.into(), 3)
    );
}

#[test]
fn each_mistake_gets_one_message_with_its_remedy() {
    let shop = Shop::new();
    shop.write("empty.md", " \r\n");
    shop.write("image.png", b"\x89PNG\0\0");
    for (arguments, code, words) in [
        ("diagnose empty.md", 1, ["empty.md", "write a title"]),
        ("diagnose image.png", 1, ["binary", "UTF-8"]),
        ("locate missing.md", 1, ["missing.md", "give a text file"]),
        (
            "locate --repo nowhere report.md",
            1,
            ["nowhere", "give --repo"],
        ),
        (
            "locate --repo report.md report.md",
            1,
            ["is a file", "give --repo"],
        ),
        ("map --rev v9", 1, ["no commit `v9`", "give --rev"]),
        (
            "diagnose --explorer gpt report.md",
            2,
            ["BUGSLEUTH_EXPLORER", "chat:"],
        ),
        (
            "diagnose --explorer chat:a --explorer-url 127.0.0.1 report.md",
            2,
            ["BUGSLEUTH_EXPLORER_URL", "http://"],
        ),
        ("locate --format xml report.md", 2, ["xml", "json"]),
    ] {
        assert_fails(&mut shop.command(arguments), code, &words);
    }
}
