use super::*;
use crate::report::trace;
use crate::util::testing;

/// Each case is a frame as printed, with the file that it lies in, or `""` for none.
#[track_caller]
fn check(files: &[(&str, &str)], cases: &[(&str, &str)]) {
    let codebase = testing::codebase(files);
    let paths = Paths::new(codebase.snapshot());
    for (text, expected) in cases {
        let traces = trace::find(text);
        assert_eq!(traces.len(), 1, "{text}");
        let located = locate(&codebase, &paths, &traces);
        let found: Vec<_> = located
            .iter()
            .map(|frame| codebase.snapshot().path(frame.file))
            .collect();
        assert_eq!(found.join(" "), *expected, "{text}");
    }
}

#[test]
fn installed_python_matches_only_the_repositorys_own_package() {
    check(
        &[
            ("src/shop/__init__.py", ""),
            ("src/shop/json/decoder.py", "def decode(): pass"),
        ],
        &[
            (
                r#"File "C:\env\Lib\site-packages\shop\json\decoder.py", line 1, in decode"#,
                "src/shop/json/decoder.py",
            ),
            (
                r#"File "/home/ann/fork/json/decoder.py", line 1, in gone"#,
                "src/shop/json/decoder.py",
            ),
            (
                r#"File "/usr/lib/python3.12/json/decoder.py", line 1, in decode"#,
                "",
            ),
            (
                r#"File "/env/site-packages/json/decoder.py", line 1, in decode"#,
                "",
            ),
            (r#"File "/home/ann/decoder.py", line 1, in mine"#, ""),
        ],
    );
}

#[test]
fn a_manifest_says_which_installed_package_is_ours() {
    check(
        &[
            ("package.json", r#"{"name": "@shop/cart"}"#),
            ("src/index.ts", ""),
            ("Cargo.toml", "[package]\nname = \"shop-core\""),
            ("src/cart.rs", "impl Cart {\n    fn total() {}\n}"),
            ("go.mod", "module example.com/shop"),
            ("server.go", ""),
            ("shop.gemspec", ""),
            ("lib/cart.rb", ""),
            ("pubspec.yaml", "name: shop"),
            ("lib/cart.dart", ""),
        ],
        &[
            (
                "at f (/a/node_modules/@shop/cart/dist/index.js:1:1)",
                "src/index.ts",
            ),
            ("at f (/a/node_modules/other/src/index.js:1:1)", ""),
            (
                "panicked at /c/registry/src/x/shop-core-1.0.0/src/cart.rs:1:1:",
                "src/cart.rs",
            ),
            (
                "panicked at /c/registry/src/x/shop-1.0.0/src/cart.rs:1:1:",
                "",
            ),
            (
                "1: shop_core::cart::Cart::total::h0123456789abcdef",
                "src/cart.rs",
            ),
            ("1: other::cart::Cart::total", ""),
            (
                "a.F()\n\t/go/pkg/mod/example.com/shop@v1.0.0/server.go:1",
                "server.go",
            ),
            (
                "a.F()\n\t/go/pkg/mod/example.com/shopping@v1.0.0/server.go:1",
                "",
            ),
            ("a.F()\n\t/usr/local/go/src/net/http/server.go:1", ""),
            (
                "/ruby/gems/3.3.0/gems/shop-1.0/lib/cart.rb:1:in 'f'",
                "lib/cart.rb",
            ),
            ("/ruby/gems/3.3.0/gems/other-1.0/lib/cart.rb:1:in 'f'", ""),
            ("#0 f (package:shop/cart.dart:1:1)", "lib/cart.dart"),
            ("#0 f (package:other/cart.dart:1:1)", ""),
        ],
    );
}

#[test]
fn qualified_names_must_agree_with_the_declared_package() {
    check(
        &[
            (
                "core/List.kt",
                "package shop.util\nclass List {\n    fun add() {}\n}",
            ),
            (
                "Cart.cs",
                "namespace Shop;\nclass Cart {\n    async Task Load() {}\n    void ISum.Add() {}\n}",
            ),
            ("Till.kt", "package com.example.shop.pay\nfun open() {}"),
            ("tax.c", "int tax_rate(void) {\n}"),
        ],
        &[
            ("at shop.util.List.add(List.kt:3)", "core/List.kt"),
            ("at shaded.shop.util.List.add(List.kt:3)", "core/List.kt"),
            ("at shop.util.List.add(SourceFile:3)", "core/List.kt"),
            ("at java.util.List.add(List.kt:3)", ""),
            ("at Shop.Cart.<Load>d__3.MoveNext()", "Cart.cs"),
            ("at Shop.Cart.Maths.ISum<Int32>.Add()", "Cart.cs"),
            ("at com.example.shop.TillKt.open(Till.kt:2)", "Till.kt"),
            ("at com.example.bank.TillKt.open(Till.kt:2)", ""),
            ("at Other.Cart.Load()", ""),
            ("#0 0x1f in tax_rate ()", "tax.c"),
        ],
    );
}

#[test]
fn ranks_count_only_frames_in_the_repository() {
    let codebase = testing::codebase(&[("shop/A.java", "class A {}")]);
    let traces = trace::find(
        "at x.B.f(B.java:1)\nat shop.A.f(A.java:1)\nat x.B.g(B.java:1)\nat shop.A.g(A.java:1)",
    );
    let located = locate(&codebase, &Paths::new(codebase.snapshot()), &traces);
    assert_eq!(
        Vec::from_iter(located.iter().map(|frame| frame.rank)),
        [0, 1]
    );
}

#[test]
fn the_name_outweighs_the_line() {
    let symbols = [
        ("Cart", 1, 50),
        ("Cart.Cart", 2, 9),
        ("Cart.total", 10, 19),
        ("Cart.total", 20, 29),
        ("Cart.Line.run", 30, 39),
        ("Cart.run", 40, 49),
    ];
    let symbols = symbols.map(|(name, start_line, end_line)| Symbol {
        name: name.into(),
        kind: if name == "Cart" {
            SymbolKind::Type
        } else {
            SymbolKind::Function
        },
        start_line,
        end_line,
        signature: String::new(),
    });
    let outline = Outline {
        symbols: symbols.into(),
        ..Outline::default()
    };
    let cases = [
        ("total", 3, Some(2)),
        ("shop.Cart.total", 45, Some(3)),
        ("shop.Cart.lambda$total$0", 3, Some(2)),
        ("shop.Cart$total$1.invokeSuspend", 3, Some(2)),
        ("shop.Cart$Line.run", 45, Some(4)),
        ("shop.Cart.run", 45, Some(5)),
        ("shop.Cart.<init>", 45, Some(1)),
        ("Shop.Cart..ctor", 45, Some(1)),
        ("Shop.Cart.<>c.<total>b__0", 3, Some(2)),
        ("example.com/shop.(*Cart).total.func1", 3, Some(2)),
        (
            "<shop::Cart<T> as shop::Sum>::total::{{closure}}",
            3,
            Some(2),
        ),
        ("int shop::Cart<std::pair<int, int> >::total", 3, Some(2)),
        ("block (2 levels) in Cart#total", 3, Some(2)),
        ("-[Cart total:with:]", 3, Some(2)),
        ("<lambda>", 45, Some(5)),
        ("<module>", 45, None),
        ("shop.Cart.renamed", 99, Some(0)),
    ];
    for (function, line, expected) in cases {
        let located = Located {
            quote: None,
            file: 0,
            rank: 0,
            function: Some(function.into()),
            line: Some(line),
        };
        assert_eq!(located.symbol(&outline), expected, "{function}");
    }
}
