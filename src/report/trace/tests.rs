use proptest::prelude::*;

use super::*;
use crate::util::testing;

/// Each trace as its errors, then its frames as `function|path|line`, then why some are missing.
#[track_caller]
fn check(text: &str, expected: &[&[&str]]) {
    let describe = |trace: Trace| {
        let errors = trace
            .errors
            .into_iter()
            .map(|error| format!("{}! {}", error.kind, error.message));
        let frames = trace.frames.into_iter().map(|frame| {
            let line = frame.line.map(|line| line.to_string());
            [frame.function, frame.path, line]
                .map(Option::unwrap_or_default)
                .join("|")
        });
        let obscured = trace.obscured.map(|obscured| format!("{obscured:?}"));
        errors.chain(frames).chain(obscured).collect::<Vec<_>>()
    };
    let quoted: String = text.lines().map(|line| format!(">   {line}\n")).collect();
    for pasted in [text, &quoted] {
        let found: Vec<_> = find(pasted).into_iter().map(describe).collect();
        assert_eq!(found, expected);
    }
}

#[test]
fn python() {
    let text = r#"Traceback (most recent call last):
  File "C:\shop\cart.py", line 9, in total
    return price(item)
           ^^^^^^^^^^^
  File "C:\shop\tax.py", line 3, in price
    return rates[item]
KeyError: 'tea'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
File "run.py", line 1, in <module>
main()
shop.NotStocked: no tea

Traceback (most recent call last):
  File "other.py", line 2, in other
StopIteration"#;
    check(
        text,
        &[
            &[
                "KeyError! 'tea'",
                "shop.NotStocked! no tea",
                r"price|C:\shop\tax.py|3",
                r"total|C:\shop\cart.py|9",
                "<module>|run.py|1",
            ],
            &["StopIteration! ", "other|other.py|2"],
        ],
    );
    assert_eq!(find(text)[0].frame_lines, [1, 2, 3, 4, 5, 11, 12]);
}

#[test]
fn ipython() {
    check(
        "KeyError      Traceback (most recent call last)
Cell In[3], line 1
----> 1 cart.total()

File ~/shop/cart.py:9, in Cart.total(self)
      8 def total(self):
   (...)
----> 9     return price(self)

~/shop/tax.py in price(item)
     2
--> 3     return rates[item]

KeyError: 'tea'",
        &[&[
            "KeyError! 'tea'",
            "price|~/shop/tax.py|3",
            "Cart.total|~/shop/cart.py|9",
        ]],
    );
}

#[test]
fn pytest() {
    check(
        "______ test_total ______
    def test_total():
>       total()

tests/test_cart.py:4:
_ _ _ _ _ _
shop/cart.py:9: in total
    return price(item)
_ _ _ _ _ _
    def price(item):
>       return rates[item]
E       KeyError: 'tea'

shop/tax.py:3: KeyError",
        &[&[
            "KeyError! 'tea'",
            "price|shop/tax.py|3",
            "total|shop/cart.py|9",
            "test_total|tests/test_cart.py|4",
        ]],
    );
}

#[test]
fn jvm() {
    check(
        "Exception in thread \"main\" java.lang.IllegalStateException: no total
\tat app//shop.Cart.total(Cart.java:9) ~[shop.jar:1.0]
\t... 3 more
Caused by: java.lang.NullPointerException
\tat java.base/java.util.Objects.hash(Native Method)
[ERROR]    at shop.Tax.<init> (Tax.kt:3)",
        &[&[
            "java.lang.NullPointerException! ",
            "java.lang.IllegalStateException! no total",
            "java.util.Objects.hash||",
            "shop.Tax.<init>|Tax.kt|3",
            "shop.Cart.total|Cart.java|9",
        ]],
    );
}

#[test]
fn logcat() {
    for prefix in [
        "E/AndroidRuntime( 812): ",
        "05-01 10:00:00.123  812  812 E AndroidRuntime: ",
        "2024-05-01 10:00:00.123 812-812/shop E/AndroidRuntime: ",
        "2024-05-01 10:00:00.123 812-812 AndroidRuntime  shop  E  ",
    ] {
        let lines = [
            "shop.CartException: outer",
            " at shop.Cart.total(Cart.kt:9)",
            "Caused by: shop.TaxError: inner",
            " at shop.Tax.rate(SourceFile:3)",
        ];
        check(
            &lines.map(|line| format!("{prefix}{line}\n")).concat(),
            &[&[
                "shop.TaxError! inner",
                "shop.CartException! outer",
                "shop.Tax.rate||3",
                "shop.Cart.total|Cart.kt|9",
            ]],
        );
    }
}

#[test]
fn javascript() {
    check(
        "Uncaught TypeError [ERR_RATE]: no rate
    at Cart.total [as sum] (/srv/shop (old)/cart.js:9:3)
    at Array.map (<anonymous>)
    at async file:///srv/run.mjs:1:1 {",
        &[&[
            "TypeError! no rate",
            "Cart.total|/srv/shop (old)/cart.js|9",
            "|file:///srv/run.mjs|1",
        ]],
    );
    check(
        "total/<@http://localhost:80/@fs/cart.js?v=2:9:3\n@http://localhost/run.js:1:1",
        &[&[
            "total/<|http://localhost:80/@fs/cart.js?v=2|9",
            "|http://localhost/run.js|1",
        ]],
    );
}

#[test]
fn go() {
    check(
        "panic: no rate [recovered]

goroutine 1 [running]:
example.com/shop.(*Cart).Total(0xc0, {0x1, 0x2})
\t/src/shop/cart.go:9 +0x1d
created by main.serve in goroutine 1
\t/src/shop/main.go:3 +0x2",
        &[&[
            "panic! no rate",
            "example.com/shop.(*Cart).Total|/src/shop/cart.go|9",
            "main.serve|/src/shop/main.go|3",
        ]],
    );
}

#[test]
fn rust() {
    check(
        "thread 'main' panicked at src/cart.rs:9:5:
no rate
stack backtrace:
   0: rust_begin_unwind
   1:     0x55d0 - shop::cart::Cart::total
             at ./src/cart.rs:9:5
   2: <shop::Till as core::ops::Drop>::drop",
        &[&[
            "panic! no rate",
            "rust_begin_unwind||",
            "shop::cart::Cart::total|./src/cart.rs|9",
            "<shop::Till as core::ops::Drop>::drop||",
        ]],
    );
    let old = "thread 'main' panicked at 'no rate', src/cart.rs:9:5";
    check(old, &[&["panic! no rate", "|src/cart.rs|9"]]);
    assert!(find(old)[0].frame_lines.is_empty());
}

#[test]
fn dotnet() {
    check(
        r"Unhandled exception. Shop.CartException: outer
 ---> System.IO.IOException (0x80): inner
   at Shop.Tax.Rate[T](List`1 items) in C:\my shop\Tax.cs:line 3
   --- End of inner exception stack trace ---
   at Shop.Cart.<Total>d__2.MoveNext()
  at Shop.Till.Open () [0x0001] in <a1b2>:0",
        &[&[
            "System.IO.IOException! inner",
            "Shop.CartException! outer",
            r"Shop.Tax.Rate[T]|C:\my shop\Tax.cs|3",
            "Shop.Cart.<Total>d__2.MoveNext||",
            "Shop.Till.Open||",
        ]],
    );
}

#[test]
fn ruby() {
    let expected = [
        "KeyError! no rate",
        "Tax#rate|lib/tax.rb|3",
        "block in total|lib/cart.rb|9",
    ];
    check(
        "lib/tax.rb:3:in 'Tax#rate': no rate (KeyError)\n\tfrom lib/cart.rb:9:in `block in total'",
        &[&expected],
    );
    check(
        "\t1: from lib/cart.rb:9:in `block in total'\nlib/tax.rb:3:in `Tax#rate': no rate (KeyError)",
        &[&expected],
    );
}

#[test]
fn php() {
    check(
        r"PHP Fatal error:  Uncaught TypeError: no rate in /srv/Tax.php:3
Stack trace:
#0 /srv/Cart.php(9): Shop\Tax::rate('tea')
#1 /srv/run.php(1): Shop\Cart->total()
#2 {main}",
        &[&[
            "TypeError! no rate",
            r"Shop\Tax::rate|/srv/Tax.php|3",
            r"Shop\Cart->total|/srv/Cart.php|9",
            "|/srv/run.php|1",
        ]],
    );
}

#[test]
fn dart() {
    check(
        "E/flutter ( 81): Unhandled Exception: RangeError (index): no rate
E/flutter ( 81): #0      Cart.total.<anonymous closure> (package:shop/cart.dart:9:3)
E/flutter ( 81): <asynchronous suspension>
package:shop/till.dart 3:1  Till.open",
        &[&[
            "RangeError! no rate",
            "Cart.total.<anonymous closure>|package:shop/cart.dart|9",
            "Till.open|package:shop/till.dart|3",
        ]],
    );
}

#[test]
fn apple() {
    check(
        "Thread 0:
0   Shop  \t0x0000000100a1 -[Till open:] + 8

Thread 1 Crashed:
0   libsystem_kernel.dylib  0x00000001a0b1 __pthread_kill + 8
1   My Shop  0x0000000100b2 closure #1 in Cart.total(of:) + 24 (Cart.swift:9)",
        &[&["closure #1 in Cart.total|Cart.swift|9", "-[Till open:]||"]],
    );
}

#[test]
fn tombstone() {
    check(
        "#00 pc 0004a1b0  /apex/com.android.runtime/lib64/bionic/libc.so (strlen+16)
#01 pc 0001a2b4  /data/app/base.apk!libshop.so (offset 0x10) (Cart::total(int)+36) (BuildId: 0b)",
        &[&["Cart::total(int)||"]],
    );
}

#[test]
fn debuggers_and_sanitizers() {
    check(
        "Program received signal SIGSEGV, Segmentation fault.
#0  rate (item=0x0) at tax.c:3
#1  0x00005555 in shop::Cart<int (*)()>::total (this=0x1)
    at src/cart.cc:9",
        &[&[
            "SIGSEGV! Segmentation fault.",
            "rate|tax.c|3",
            "shop::Cart<int (*)()>::total|src/cart.cc|9",
        ]],
    );
    check(
        "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60
    #0 0x4f in total(int) /src/cart.cc:9:3
    #1 0x7f  (/lib/libc.so.6+0x23)

freed by thread T0 here:
    #0 0x5a in clear /src/till.c:3",
        &[&[
            "AddressSanitizer! heap-use-after-free",
            "total|/src/cart.cc|9",
            "clear|/src/till.c|3",
        ]],
    );
    check(
        "  * frame #0: 0x01 shop`total(n=1) at cart.c:9:3",
        &[&["total|cart.c|9"]],
    );
    check(
        "==7==    at 0x4005: total (cart.c:9)",
        &[&["total|cart.c|9"]],
    );
}

#[test]
fn meaningless_frames_are_marked_and_left_out() {
    check("e.total @ cart.js:1", &[&["Obfuscated"]]);
    check(
        "\tat a.b.c(Unknown Source:4)\n\tat shop.Cart.a(SourceFile:2)\n\tat android.os.Looper.loop(Looper.java:1)",
        &[&["android.os.Looper.loop|Looper.java|1", "Obfuscated"]],
    );
    check(
        "    at t.n (https://example.com/main.3f2a.js:2:48113)",
        &[&["Obfuscated"]],
    );
    check(
        "0   Shop  0x0000000100a1 0x100000000 + 161\n1   Shop  0x0000000100a2 Shop + 162",
        &[&["Unsymbolicated"]],
    );
    check(
        "#0  0x00005555 in ?? ()\n#1 0x4f  (/opt/shop+0x4f)",
        &[&["Unsymbolicated"]],
    );
}

#[test]
fn prose_and_code_are_no_trace() {
    check(
        "#12 fixed this (see above)
at 10:30:15 it failed
at least Cart.total() works
1: open the cart
git@example.com:22
cart.py:3: UserWarning: no rate
for item in cart.items()
2 items cost 0x10",
        &[],
    );
}

proptest! {
    #![proptest_config(testing::seeded(2_000))]

    #[test]
    fn frame_lines_lie_within_any_text(
        text in r#"(at |#0 |1|é| |\t|\n|\n|0x1f|\(|\)|:3|:|a\.py|a\.go|a\.js|File "|", line 2| in |E/|@|'|panicked at |Error|<|>){0,30}"#
    ) {
        for trace in find(&text) {
            prop_assert!(trace.frame_lines.iter().all(|&line| line < text.lines().count()));
        }
    }
}
