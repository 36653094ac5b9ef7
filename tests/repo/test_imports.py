import pytest

from skimfold.core.text import Text
from skimfold.readers.dispatch import read_outline
from skimfold.repo.imports import Paths, Resolver, imported_by
from skimfold.repo.ranker import page_rank

MANIFESTS = {
    "go.mod": "module example.com/shop\n",
    "crates/money/Cargo.toml": '[package]\nname = "shop-money"\n',
    "web/tsconfig.json": '{"compilerOptions": {"paths": {"#lib/*": ["./lib/*"],}}} // aliases',
    "packages/ui/package.json": '{"name": "@shop/ui"}',
}
# The importing file, its source, the files that it means, and namesakes that it does not.
CASES = {
    "python absolute": (
        "tests/test_a.py",
        "import json, shop.cart as c\nfrom shop import (tax,  # rates\n  VERSION)\n",
        "src/shop/cart.py src/shop/tax.py src/shop/__init__.py",
        "src/shop/json.py tests/data/json.py src/shop/rates.py",
    ),
    "python relative": (
        "shop/web/views.py",
        "from . import forms\nfrom ..cart import total\n",
        "shop/web/forms.py shop/cart.py",
        "forms.py shop/web/cart.py",
    ),
    "python inside its package": (
        "cart.py",
        "from work.tax import rate\nimport json\n",
        "tax.py",
        "__init__.py json.py",
    ),
    "javascript": (
        "src/a.js",
        "import b from './b'\nconst c = require('../c')\nexport * from './d.js'\nimport 'react'\n",
        "src/b.jsx c/index.js src/d.js",
        "b.js src/react.js",
    ),
    "typescript": (
        "web/app/a.ts",
        "import {b} from './b.js'\nimport {c} from '#lib/c'\nimport {d} from '@shop/ui'\nimport e from '@/parts/e'\n",
        "web/app/b.ts web/lib/c.ts packages/ui/src/index.ts web/src/parts/e.tsx",
        "lib/c.ts",
    ),
    "go": (
        "cmd/main.go",
        'package main\nimport (\n"fmt"\nc "example.com/shop/cart"\n)\n',
        "cart/cart.go cart/tax.go",
        "cart/cart_test.go fmt/fmt.go",
    ),
    "rust": (
        "app/src/web/views.rs",
        "mod parts;\nuse crate::{cart::Cart, tax::{self, Rate}};\nuse super::forms::*;\n"
        "use shop_money::Euro;\nuse std::fmt;\n",
        "app/src/web/views/parts.rs app/src/cart.rs app/src/tax/mod.rs app/src/web/forms.rs crates/money/src/lib.rs",
        "app/src/main.rs app/src/fmt.rs",
    ),
    "java": (
        "src/main/java/shop/App.java",
        "import shop.cart.Cart;\nimport static shop.Tax.rate;\nimport shop.web.*;\n"
        "import java.util.List;\nclass App {}\n",
        "src/main/java/shop/cart/Cart.java src/main/java/shop/Tax.java src/main/java/shop/web/View.java",
        "src/main/java/shop/util/List.java",
    ),
    "c and c++": (
        "src/a.cpp",
        '#include "a.h"\n#include <shop/cart.h>\n#include <string.h>\n#include "../tax.h"\n',
        "src/a.h include/shop/cart.h tax.h",
        "other/a.h compat/string.h",
    ),
    "php": (
        "src/A.php",
        "<?php\nuse App\\Cart\\Total;\nrequire 'b.php';\n",
        "src/Cart/Total.php src/b.php",
        "Total.php",
    ),
    "ruby": ("lib/shop.rb", "require 'shop/cart'\nrequire_relative 'tax'\n", "lib/shop/cart.rb lib/tax.rb", "cart.rb"),
}


@pytest.mark.parametrize(("importer", "source", "meant", "others"), CASES.values(), ids=CASES)
def test_imports_resolve_to_the_files_they_mean(work, write, importer, source, meant, others):
    for name, content in MANIFESTS.items():
        write(name, content)
    paths = Paths(work, {importer, *MANIFESTS, *meant.split(), *others.split()})
    text = Text.of(source)
    names = imported_by(text, read_outline(text, importer))
    assert set(Resolver(paths).weights(importer, names)) == set(meant.split())


def test_rank_flows_on_through_a_well_linked_node():
    # Three nodes link to 3, which links to 4 alone; 5 has one link, from a node that nothing links to.
    ranks = page_rank([1.0] * 7, {3: ([0, 1, 2], [1.0] * 3), 4: ([3], [1.0]), 5: ([6], [1.0])})
    assert ranks[4] > ranks[3] > ranks[5] > ranks[6]
