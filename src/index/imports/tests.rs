use super::*;
use crate::util::testing;

/// Checks what the first file imports. `others` are files that it must not be taken to import.
fn check(files: &[(&str, &str)], expected: &[&str], others: &[&str]) {
    let mut all: Vec<_> = expected
        .iter()
        .chain(others)
        .map(|&path| (path, ""))
        .collect();
    all.extend(files);
    let codebase = testing::codebase(&all);
    let snapshot = codebase.snapshot();
    let found = Resolver::new(&codebase).imported_by(snapshot.find(files[0].0).unwrap());
    let found: Vec<_> = found.into_iter().map(|file| snapshot.path(file)).collect();
    assert_eq!(found, expected);
}

#[test]
fn python_modules_packages_and_their_members() {
    let text = "import json, types\nfrom . import tax\nfrom .. import VERSION\n\
                from shop.db import Row\nfrom shop.items import book\nfrom ......far import x\n";
    check(
        &[("src/shop/cart/total.py", text)],
        &[
            "src/shop/__init__.py",
            "src/shop/cart/tax.py",
            "src/shop/db/__init__.py",
            "src/shop/items/book.py",
        ],
        &[
            "src/shop/json.py",
            "scripts/types.py",
            "src/shop/items/__init__.py",
            "far.py",
        ],
    );
}

#[test]
fn scripts_by_relative_path_and_alias() {
    let text = "import 'react'; import './tax.js'; import '../db'; import './cart.css';\n\
                import '@/ui/Row'; require('./old');\n";
    check(
        &[("web/src/cart/total.ts", text)],
        &[
            "web/src/cart/cart.css",
            "web/src/cart/old.cjs",
            "web/src/cart/tax.ts",
            "web/src/db/index.js",
            "web/src/ui/Row.tsx",
        ],
        &["admin/src/ui/Row.tsx", "web/src/react.js"],
    );
}

#[test]
fn go_packages_by_module_path_or_convention() {
    let text = "package a\nimport (\n\"errors\"\n\"example.com/shop/db\"\n)\n";
    let others = ["db/row_test.go", "errors/errors.go", "old/db/row.go"];
    let expected = ["db/query.go", "db/row.go"];
    check(&[("cart/a.go", text)], &expected, &others);
    let text = format!("{text}import \"example.com/pkg/errors\"\n");
    check(
        &[
            ("cart/a.go", &text),
            ("go.mod", "module example.com/shop\n"),
        ],
        &expected,
        &others,
    );
}

#[test]
fn java_classes_and_their_members() {
    let text = "import java.util.List;\nimport shop.db.Row.Id;\nimport static shop.Tax.levy;\n";
    check(
        &[("app/java/shop/Cart.java", text)],
        &["app/java/shop/Tax.kt", "core/java/shop/db/Row.java"],
        &["app/java/shop/util/List.java", "app/java/workshop/Tax.java"],
    );
}

#[test]
fn kotlin_declarations_in_a_file_of_another_name() {
    let files = [
        ("core/src/Cart.kt", "import org.shop.price.levy\n"),
        ("core/src/price/Taxes.kt", "fun levy() = 1\n"),
        ("core/src/db/Taxes.kt", "fun levy() = 2\n"),
    ];
    check(&files, &["core/src/price/Taxes.kt"], &[]);
}

#[test]
fn rust_modules_within_and_across_crates() {
    let text = "use std::fmt;\nuse crate::{db::Row, Error};\nuse super::tax::levy;\n\
                use shop_core::money::Cents;\nmod round;\n";
    check(
        &[("app/src/cart/total.rs", text)],
        &[
            "app/src/cart/tax.rs",
            "app/src/cart/total/round.rs",
            "app/src/db/mod.rs",
            "app/src/main.rs",
            "shop-core/src/money.rs",
        ],
        &[
            "app/src/fmt.rs",
            "app/src/cart/mod.rs",
            "shop-core/src/lib.rs",
        ],
    );
}

#[test]
fn headers_beside_the_file_or_on_a_search_path() {
    let text = "#include <time.h>\n#include <shop/rate.hpp>\n#include <api.h>\n\
                #include \"cart.h\"\n#include \"../db/row.h\"\n#include \"util.h\"\n";
    check(
        &[("src/cart/cart.c", text)],
        &[
            "include/api.h",
            "include/shop/rate.hpp",
            "src/cart/cart.h",
            "src/common/util.h",
            "src/db/row.h",
        ],
        &[
            "src/time.h",
            "old/cart.h",
            "tools/util.h",
            "src/common/util.c",
        ],
    );
}

#[test]
fn ruby_by_load_path_and_relative_path() {
    let text = "require 'json'\nrequire 'shop'\nrequire 'shop/tax'\nrequire_relative 'db/row'\n";
    check(
        &[("lib/shop/cart.rb", text)],
        &["lib/shop.rb", "lib/shop/db/row.rb", "lib/shop/tax.rb"],
        &["lib/shop/json.rb", "lib/db/row.rb"],
    );
}

#[test]
fn php_by_autoloader_namespace_and_path() {
    let text = "<?php\nuse Shop\\Db\\{Row, Query};\nuse Other\\Command;\nuse Old\\Tax;\n\
                require __DIR__ . '/../boot.php';\n";
    let composer = r#"{"autoload": {"psr-4": {"Shop\\": ["src/", "lib/"]}}}"#;
    check(
        &[("src/Cart.php", text), ("composer.json", composer)],
        &[
            "boot.php",
            "legacy/Old/Tax.php",
            "lib/Db/Query.php",
            "src/Db/Row.php",
        ],
        &["src/Command.php"],
    );
}

#[test]
fn dart_by_package_and_relative_path() {
    let text = "import 'dart:io';\nimport 'package:core/db/row.dart';\n\
                import 'package:http/http.dart';\npart 'tax.dart';\n";
    check(
        &[
            ("app/lib/cart.dart", text),
            ("base/pubspec.yaml", "name: core\n"),
        ],
        &["app/lib/tax.dart", "base/lib/db/row.dart"],
        &["app/lib/http.dart", "app/lib/db/row.dart"],
    );
}

#[test]
fn scala_classes_and_declarations_in_a_file_of_another_name() {
    let text = "import shop.db.{Row => Line, Query}\nimport shop.Tax._\n";
    let files = [
        ("src/main/scala/shop/Cart.scala", text),
        ("src/main/scala/shop/db/model.scala", "case class Query()\n"),
    ];
    let expected = [
        "src/main/scala/shop/Tax.scala",
        "src/main/scala/shop/db/Row.scala",
        files[1].0,
    ];
    check(&files, &expected, &["src/main/scala/old/Row.scala"]);
}

#[test]
fn csharp_types_in_its_own_and_imported_namespaces() {
    let text = "using Shop.Db;\nusing static Shop.Price.Tax;\n// Like Query.\n\
                class Cart : Base { Row row; Button button; }\n";
    check(
        &[("Shop/Carts/Cart.cs", text)],
        &["Shop.Db/Row.cs", "Shop/Base.cs", "Shop/Price/Tax.cs"],
        &["Shop.Db/Query.cs", "Shop/Ui/Button.cs"],
    );
}

#[test]
fn swift_types_in_its_own_and_imported_modules() {
    let text = "import Db\nstruct Cart { let row: Row; let tax: Tax; let button: Button }\n";
    check(
        &[("Sources/Shop/Carts/Cart.swift", text)],
        &["Sources/Db/Row.swift", "Sources/Shop/Price/Tax.swift"],
        &["Sources/Db/Query.swift", "Sources/Ui/Button.swift"],
    );
}
