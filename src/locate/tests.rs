
use super::*;
use crate::testing;

#[test]
fn source_outranks_the_test_that_shares_its_words() {
    let codebase = testing::codebase(&[
        (
            "cart.py",
            "def add(item):\n    pass\n\ndef lineTotal(item):\n    return item.discount\n",
        ),
        ("mail.py", "def send(to):\n    pass\n"),
        (
            "tests/test_cart.py",
            "def test_line_total():\n    assert discount\n",
        ),
    ]);
    let suspects = locate(
        &codebase,
        &Report::parse("Line total ignores discounts").unwrap(),
    );
    assert_eq!(suspects.files[0].path, "cart.py");
    assert_eq!(
        (&*suspects.symbols[0].name, suspects.symbols[0].start_line),
        ("lineTotal", 4)
    );
    assert!(!suspects.vague);
    assert!(locate(&codebase, &Report::parse("It is broken").unwrap()).vague);
}
