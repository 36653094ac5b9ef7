"""Tests, routes and entries go by the names that people look for."""

import pytest
from support.outlines import example, read, spans

from skimfold.readers.code.languages import LANGUAGES

# Each case is a file, the anchor, and the source with the anchor's span between « and ».
CASES = [
    ("a.ts", "rounds %i", 'describe("a", () => {\n«  it.each([1, 2])("rounds %i", (n) => {\n  });\n»});\n'),
    ("a.ts", "adds $a", '«test.concurrent.each`\n  a\n  ${1}\n`("adds $a", async ({ a }) => {});\n»'),
    ("a.ts", "skips", '«it.skipIf(slow)("skips", { retry: 2 }, () => {}, 500);\n»'),
    ("a.ts", "keeps order ", '«it(" keeps order ", () => {});\n»'),
    ("a.ts", '"keeps  order "', '«it("keeps  order ", () => {});\n»'),
    ("a.cpp", "shrinks (twice)", '«// Why.\nTEST_CASE("shrinks (twice)", "[queue]") {\n  Queue q;\n}\n»int f() {}\n'),
    ("a.cpp", "empty", 'SCENARIO("a queue") {\n«  GIVEN("empty")\n  {\n    WHEN("read") {}\n  }\n»}\n'),
    ("a.cpp", "fixed", '«TEST_CASE_METHOD((Box<int, 10>),\n                 "fixed", "[a]") {}\n»'),
    ("a.cpp", "pops", "«BOOST_AUTO_TEST_CASE(pops) {\n}\n»"),
    ("a.go", "Parser", 'package a\n«var _ = Describe("Parser", Label("x"), func() {\n\tIt("reads", func() {})\n})\n»'),
    ("a.go", "TestA.empty", 'package a\nfunc TestA(t *T) {\n«\tt.Run("empty", func(t *T) {\n\t})\n»}\n'),
    ("a.php", "adds", "<?php\n«it('adds', function (int $a) {\n})->with([1])\n  ->skip();\n»test('other')->todo();\n"),
    ("a.kt", "adds", 'class A : StringSpec({\n«    "adds" {\n        go()\n    }\n»    "other" { }\n})\n'),
    ("a.kt", "adds", 'class A : FunSpec({\n«    test("adds").config(enabled = true) {\n    }\n»})\n'),
    ("a.kt", "paid", 'class A : BehaviorSpec({\n  Given("a cart") {\n«    `when`("paid") {\n    }\n»  }\n})\n'),
    ("a.kt", "a cart", 'class A : WordSpec() {\n  init {\n«    "a cart" should {\n    }\n»  }\n}\n'),
    ("a.ts", "list", "const r = router({\n«  list: base\n    .input(x)\n    .run(async () => {}),\n»  n: 1,\n});\n"),
    ("a.ts", "r.list", "const r = router({\n«  list: t.procedure.input(x).query(listAll),\n»  n: 1,\n});\n"),
    ("a.ts", "list", "const r = {\n«  list: base.run(async () => {}) satisfies Route,\n»  n: 1,\n};\n"),
    ("a.ts", "/a", '«app.get("/a", (async () => {}) satisfies Handler);\n»'),
    ("a.js", "save", "export default {\n«  save: os.handler(() => {}).meta(x).action(f).callable(),\n»};\n"),
    ("a.js", "/a/:id", '«app.get("/a/:id", auth, async (req, res) => {\n});\n»'),
    ("a.js", "POST /a", 'app.get("/a", (q) => {});\n«app.post("/a", wrap(async (q) => {\n}));\n»'),
    ("a.js", "/a", '«router\n  .route("/a")\n  .get(list)\n  .post((q) => {});\n»'),
    ("a.js", "/a", '«server.route({\n  method: "GET",\n  url: "/a",\n  handler() {},\n});\n»'),
    ("a.ts", "/b", 'new Hono()\n  .get("/a", (c) => 1)\n  .«post("/b", (c) => 2)»\n  .put("/c", (c) => 3);\n'),
    ("a.go", "GET /a", 'package a\nfunc main() {\n«\tr.GET("/a", func(c *C) {\n\t})\n»}\n'),
    ("a.php", "/a", "<?php\n«Route::get('/a', function () {\n})->name('a');\n»"),
    ("a.rb", "/a", "«get '/a' do\n  1\nend\n»"),
    ("a.kt", "/a", 'fun Route.all() {\n«    get("/a") {\n    }\n»}\n'),
    ("a.cs", "GET /a", '«app.MapGet("/a", () => 1);\n»'),
    ("a.py", "/a/{id}", '«@app.get("/a/{id}")\ndef one(id): ...\n»@app.get("/a")\ndef many(): ...\n'),
    ("Cargo.lock", "serde", '[[package]]\nname = "log"\n\n«[[package]]\nname = "serde"\nversion = "1"\n»'),
    ("uv.lock", "rich", '«[[package]]\nname = "rich"\n\n[package.extras]\nname = "x"\n»\n[metadata]\nlock = 1\n'),
    ("Cargo.toml", "bin", '«[[bin]]\nname = "shop"\n»'),
    ("pnpm-lock.yaml", "@a/b", "packages:\n«  '@a/b@1.0.0':\n    engines: 1\n»  '@a/bc@1.0.0':\n    engines: 2\n"),
    ("yarn.lock", "@a/b", '«"@a/b@^1", "@a/b@^1.2":\n  version "1.2.0"\n»\nc@^2:\n  version "2"\n'),
    ("yarn.lock", "c", 'b@^1:\n  version "1"\n\n«c@^2, c@^2.1:\n  version "2"\n»'),
    ("a.xml", "/a/b[2]/c", "<a>\n<b><c/></b>\n<b>\n«  <c>2</c>\n»</b>\n</a>\n"),
    (
        "pom.xml",
        "x.version",
        "<plugins>\n<plugin>\n<artifactId>x</artifactId>\n«<version>1</version>\n»</plugin></plugins>",
    ),
    ("a.html", "#use", '«<h2 id="use">How</h2>\n<p>So.</p>\n»<h2>Why</h2>\n'),
    ("a.vue", "save", "<script>\nexport default {\n  methods: {\n«    save() {},\n»  },\n};\n</script>\n"),
    ("a.scss", ".cart__row", ".cart {\n«  &__row { top: 0 }\n»}\n"),
    ("a.m", "-[A add:to:]", "@implementation A\n«- (void)add:(int)a to:(int)b {}\n»- (void)add:(int)a {}\n@end\n"),
    ("Dockerfile", "B", "FROM a\nENV A=1 «B=2» C=3\n"),
]


@pytest.mark.parametrize(
    ("file_name", "anchor", "marked"), CASES, ids=[f"{name} {anchor}" for name, anchor, _ in CASES]
)
def test_an_anchor_names_exactly_its_span(file_name, anchor, marked):
    source, span = marked.replace("«", "").replace("»", ""), marked.partition("«")[2].partition("»")[0]
    assert spans(file_name, source, anchor.strip(), strict=True) == [span]
    assert not read(file_name, source).error_lines


@pytest.mark.parametrize(
    ("file_name", "source"),
    [
        ("a.js", 'cache.get("key", () => 1);\ntest.beforeEach("setup", () => {});\npattern.test(text, () => {});\n'),
        ("a.cpp", 'REGISTER_TEST_CASE(run, "title");\n'),
        ("a.go", 'package a\nvar _ = once.Do("title", func() {})\n'),
    ],
)
def test_other_calls_with_a_string_and_a_callback_are_not_named(file_name, source):
    assert not {"test", "route"} & {symbol.kind for symbol in read(file_name, source).symbols}


def test_a_spec_class_does_not_show_its_tests_as_its_signature():
    assert read("a.kt", 'class A : StringSpec({\n    "adds" {\n    }\n})\n').symbols[0].signature_end == 1


def test_a_lock_files_line_is_placed_by_its_package():
    source = '[[package]]\nname = "rich"\n\n[package.dependencies]\npygments = "2"\n'
    outline = read("poetry.lock", source)
    assert [outline.enclosing(line).qualified for line in (2, 5)] == ["package.rich", "package.rich.dependencies"]
    assert spans("poetry.lock", source, "rich.dependencies.pygments", strict=True) == ['pygments = "2"\n']


def test_records_in_xml_go_by_their_first_value():
    records = "".join(f"<url><loc>/page/{number}</loc><rank>1</rank></url>\n" for number in range(10))
    assert spans("map.xml", f"<urlset>\n{records}</urlset>", "/page/7") == records.splitlines(keepends=True)[7:8]


def test_a_private_name_does_not_fall_back_to_a_public_one_in_an_edit():
    assert spans("a.js", "class A {\n  count() {}\n}\n", "#count", strict=True) == []


@pytest.mark.parametrize("language", [language.name for language in LANGUAGES])
def test_every_qualified_name_is_an_anchor(language):
    file_name, source, _, _ = example(language)
    for symbol in read(file_name, source).symbols:
        assert spans(file_name, source, symbol.qualified, strict=True), symbol.qualified


@pytest.mark.parametrize(
    ("language", "anchor"),
    [
        ("vue", "submit"),
        ("svelte", "Row"),
        ("dart", "Cart.count"),
        ("html", "menu"),
        ("xml", "packer"),
        ("rst", "Limits"),
        ("scss", "half"),
        ("protobuf", "Shop.Pay"),
        ("graphql", "Cart.items"),
        ("dockerfile", "RUN pip install"),
        ("objc", "Cart.add:count:"),
    ],
)
def test_a_patch_by_name_removes_that_definition_alone(session, write, language, anchor):
    file_name, source, _, _ = example(language)
    path, [span] = write(file_name, source.replace("\n", "\r\n").encode()), spans(file_name, source, anchor)
    reply = session.patch(session.open(str(path)).handle, anchor=anchor, new_text="")
    left = [line for line in path.read_bytes().decode().split("\r\n") if line]  # the gap that it leaves is closed
    assert left == [line for line in source.replace(span, "").split("\n") if line]
    assert "syntax" not in reply.text
    assert session.verify(str(path)).ok
