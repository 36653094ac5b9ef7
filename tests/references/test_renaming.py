"""In each project, ✓ marks a name that the rename must change, and ¿ one that it must leave and list."""

import re

import pytest
from support.marked import write_marked

from skimfold import SkimError

# The first line is the anchor, which is in the first file, and the new name.
FINISHED = {
    "a function that a macro's inner macro is named like": """range span
--- lib.rs
fn ✓range() {}
macro_rules! outer { () => { macro_rules! range { () => { ✓range() } } range!() } }
""",
    "a module that is imported by its name": """levy duty
--- shop/tax.py
def ✓levy(): ...
--- a.py
import importlib
importlib.import_module("shop.tax").✓levy()
""",
    "all that a list is seen to hold": """Cart.total gross
--- a.py
class Cart:
    def ✓total(self): ...
class Tally:
    def ✓total(self): ...
items = []
items.append(Cart())
items.append(Tally())
[one.✓total() for one in items]
""",
    "a parameter that may get more than its calls show": """Cart.total gross
--- a.py
class Cart:
    def ✓total(self): ...
class Tally:
    def total(self): ...
class Job:
    def __init__(self, one): one.¿total()
class Later(Job): ...
def handed_on(one): one.¿total()
@inject
def decorated(one): one.¿total()
def spread(one): one.¿total()
def defaulted(one=other()): one.¿total()
Job(Cart()), handed_on(Cart()), map(handed_on, []), decorated(Cart()), spread(Cart()), spread(*[])
defaulted(Cart()), defaulted()
""",
    "a fixture that something else stands in for": """Cart.update refresh
--- test_a.py
import pytest
from unittest import mock
class Cart:
    def ✓update(self): ...
@pytest.fixture
def cart(): return Cart()
@pytest.mark.parametrize(argnames="cart", argvalues=[{}])
def test_given(cart): cart.¿update()
@mock.patch("shop.cart", autospec=True)
def test_mocked(cart): cart.¿update()
@mock.patch("shop.rate", 2)
def test_plain(cart): cart.✓update()
class TestBase:
    def test_inherited(self, cart): cart.¿update()
class TestOther(TestBase):
    @pytest.fixture
    def cart(self): return dict()
""",
    "another variable of a tested name, and a generator that hands on": """Cart.update refresh
--- a.py
class Cart:
    def ✓update(self): ...
def carts(): yield from [Cart()]
def f(one, others):
    assert isinstance(one, Cart)
    [one.✓update() for one in carts()]
    return [one.¿update() for one in others]
""",
    "a name that a macro's pattern binds": """Cart.total gross
--- lib.rs
struct Cart { ✓total: u8 }
struct Tally { total: u8 }
fn f(one: Cart, total: u8) {
    check!(one.✓total);
    matches!(next(), Some(one) if one.¿total > 0);
    matches!(next(), Cart { ¿total: 1 });
}
""",
    "a re-export that repeats the name": """levy duty
--- shop/tax.py
def ✓levy(): ...
--- shop/__init__.py
from .tax import ✓levy as ✓levy
--- a.py
from shop import ✓levy
✓levy()
""",
    "a value that has passed a test of its type": """Bag.count number
--- a.py
class Bag:
    def ✓count(self, other, last):
        other.¿count()
        if not isinstance(other, Bag):
            return other.¿count()
        assert isinstance(last, Bag)
        return other.✓count(), last.✓count()
""",
    "a method that a macro's tokens take for a keyword": """Rng.char letter
--- lib.rs
struct Rng;
impl Rng { fn ✓char(&self) -> char { 'a' } }
fn f(rng: Rng) { check!(rng.✓char()); }
forward!(¿char);
""",
    "a word of an attribute": """all every
--- a.rs
fn ✓all() {}
--- lib.rs
#[cfg(¿all(unix, test))]
mod a;
""",
    "what a fixture gives, also through a generator and partial": """Cart.update refresh
--- shop.py
class Cart:
    def ✓update(self): ...
--- tests/conftest.py
import functools, pytest, shop
@pytest.fixture
def make(): return functools.partial(shop.Cart)
@pytest.fixture
def cart(make): yield make()
@pytest.fixture
def prices(): return dict()
--- tests/test_shop.py
def test_it(cart, prices, other):
    cart.✓update()
    prices.update()
    other.¿update()
""",
    "what __getattr__ forwards or makes": """Table.update refresh
--- a.py
class Table:
    def ✓update(self): ...
class Store:
    def __getattr__(self, name): return getattr(Table(), name)
class Path(Table):
    def __getattr__(self, name): return Path()
Store().✓update()
Path().rows.✓update()
""",
    "what callers pass, add to a list and assign": """Cart.update refresh
--- a.py
class Cart:
    def ✓update(self): ...
class Shop:
    spare = None
    def __init__(self, name, cart):
        self.cart, self.waiting = cart, []
        self.done = []
    def open(self):
        self.done[0].¿update()
        self.spare.✓update()
def pay(cart, prices):
    cart.✓update()
    prices.update()
--- b.py
from a import Cart, Shop, pay
class Stall(Shop):
    spare = Cart()
Shop("", Cart()).done.append(Cart())
pay(prices=dict(), cart=Cart())
""",
    "a variable that only one class fits": """Cart.total gross
--- a.py
class Cart:
    def ✓total(self): ...
    def pay(self): ...
class Tally:
    def total(self): ...
def close(one):
    one.pay(one.✓total())
def either(one):
    if isinstance(one, Cart): one.pay()
    return one.¿total()
""",
    "siblings and stand-ins that one untyped call may reach": """Text.shown drawn
--- a.py
class Field: ...
class Text(Field):
    def ✓shown(self): ...
class Date(Field):
    def ✓shown(self): ...
def draw(field): return field.✓shown()
--- tests/test_a.py
class Fake:
    def ✓shown(self): ...
""",
    "what a library's base may have": """Job.set_result finish
--- a.py
from concurrent.futures import Future
class Outcome(Future): ...
class Job:
    def ✓set_result(self):
        Outcome().¿set_result(1)
""",
    "a built-in that is used before a function hides it": """filter keep
--- a.py
plain = filter
def ✓filter(): ...
ours = ✓filter
""",
    "a name in __dict__": """Cart.net_total gross
--- a.py
class Cart:
    def ✓net_total(self): return "✓net_total" in self.__dict__
""",
    "Rust's macros, by their arguments and the standard library's": """Parser.next advance
--- lib.rs
struct Parser;
impl Parser { fn ✓next(&self, step: u8) {} }
macro_rules! step { ($p:expr) => { $p.✓next(1);
    $p.¿next() } }
fn f() { MADE_BY_A_MACRO.✓next(2); }
""",
    "a value that is given to a macro": """Stack.pop take
--- lib.rs
struct Stack;
impl Stack { fn ✓pop(&self) {} }
macro_rules! made { () => { $crate::Stack::✓pop(&Stack) } }
macro_rules! both { ($a:ident, $b:ident) => { $a.✓pop();
    $b.pop() } }
fn f(stack: Stack, list: Vec<u8>) { both!(stack, list); Stack::default().✓pop(); }
fn g(list: Vec<u8>) { list.iter().collect::<Stack>().✓pop(); list.iter().collect::<Vec<_>>().pop(); }
""",
    "a macro that hides a standard one in its own file": """write put
--- a.rs
macro_rules! ✓write { () => {} }
fn f() { ✓write!() }
--- lib.rs
mod a;
fn g() { ¿write!(out, "") }
""",
    "a module with a file for each cfg": """Cell Slot
--- fast.rs
pub struct ✓Cell;
--- plain.rs
pub struct ✓Cell;
--- lib.rs
#[path = "fast.rs"]
#[cfg(unix)]
mod imp;
#[path = "plain.rs"]
mod imp;
use crate::imp::✓Cell;
""",
    "a family, with a mixin that only a subclass ties in": """Square.area surface
--- a.py
class Shape:
    def ✓area(self): return 0
class Square(Shape):
    def ✓area(self): return super().✓area()
class Disc(Shape):
    def ✓area(self): return Disc().✓area()
class Flat:
    def ✓area(self): return 0
class Region:
    def area(self): return Region().area()
def guess(thing): return thing.¿area()
--- b.py
from a import Flat, Shape
class Sheet(Flat, Shape): ...
--- a.pyi
class Shape:
    def ✓area(self) -> int: ...
""",
    "a function that a method is named like": """parse read
--- lib.rs
struct Parser;
impl Parser { fn parse(&self) {} }
fn ✓parse() { Parser.parse() }
""",
    "an export that its own file calls": """fee charge
--- a.js
exports.✓fee = function () {};
exports.sum = () => exports.✓fee() + module.exports.✓fee();
""",
    "a protocol": """Repo.load fetch
--- a.py
class Repo(typing.Protocol):
    def ✓load(self): ...
    def drop(self): ...
class Disk:
    def ✓load(self): ...
    def drop(self): ...
class Gun:
    def load(self): ...
""",
    "a mangled name": """Cart.__sum __total
--- a.py
class Cart:
    def ✓__sum(self): ...
Cart().¿_Cart__sum()
""",
    "the sides of a union": """Cat.feed serve
--- a.ts
class Cat { ✓feed() {} }
class Dog { ✓feed() {} }
class Paper { feed() {} }
const all = (pet: Cat | Dog) => pet.✓feed();
""",
    "declared inheritance, and not a likeness": """Sink.drain empty
--- a.ts
interface Sink { ✓drain(): void }
class Bath implements Sink { ✓drain() {} }
const pipe: Sink = { ✓drain() {} };
class Swamp { ¿drain() {} }
type Part = Pick<Sink, "✓drain"> | Sink["✓drain"];
pipe["✓drain"]();
""",
    "from a literal to its type": """pipe.drain empty
--- a.ts
interface Sink { ✓drain(): number }
export const pipe: Sink = { ✓drain() { return 1; } };
class Bath implements Sink { ✓drain() { return 2 - pipe!.✓drain(); } }
class Swamp { ¿drain = 1 }
Bath.prototype.✓drain;
""",
    "an interface that a type gets by embedding": """Base.Cost Price
--- a.go
package a
type Part interface { Size(); ✓Cost(); Kind() }
type Base struct{}
func (b Base) ✓Cost() {}
type Bolt struct{ Base }
func (b Bolt) Size() {}
func (b Bolt) Kind() {}
type Trip struct{}
func (t Trip) Cost(km int) { t.Cost(1) }
""",
    "a base that implements for its subclass": """Tax.levy charge
--- A.java
interface Tax { int ✓levy(); }
class Base { public int ✓levy() { return 1; } }
class Flat extends Base implements Tax {}
class None implements Tax { @Override public int ✓levy() { return new Flat().✓levy(); } }
""",
    "a trait, and not the type's own method": """Tax.levy charge
--- lib.rs
trait Tax { fn ✓levy(&self); }
struct Flat;
impl Tax for Flat { fn ✓levy(&self) {} }
struct Army;
impl Army { fn levy(&self) {} }
fn f(flat: Flat, army: Army) { flat.✓levy(); army.levy() }
""",
    "an unknown receiver, unless it came out of a library": """Cart.gross_total due
--- a.py
import requests
class Cart:
    def ✓gross_total(self): ...
def fill(rows: dict): return rows.✓gross_total()
def show(thing): return thing.✓gross_total(), getattr(thing, "✓gross_total")
requests.get("").¿gross_total()
""",
    "an unknown receiver that only one of two fits": """Cart.weigh measure
--- a.py
class Cart:
    def ✓weigh(self, *more): ...
class Scale:
    def weigh(self, load): ...
def show(thing): return thing.✓weigh(), thing.✓weigh(1, 2, **more)
def guess(thing): return thing.¿weigh(*loads)
""",
    "an unknown receiver, for a name that libraries have": """Cart.strip bare
--- a.py
class Cart:
    def ✓strip(self): ...
def show(thing): return thing.¿strip()
def either(thing: Cart | str): return thing.¿strip()
""",
    "methods that hasattr asks for": """Leaf.unwrap plain
--- a.py
class Leaf:
    def ✓unwrap(self): ...
class Table:
    def ✓unwrap(self): ...
def bare(thing): return thing.✓unwrap() if hasattr(thing, "✓unwrap") else thing
""",
    "hasattr on a value that is known": """Leaf.flatten plain
--- a.py
class Leaf:
    def ✓flatten(self): ...
class Table:
    def flatten(self): return hasattr(Table(), "¿flatten")
class Mixin:
    def can(self): return hasattr(self, "¿flatten")
""",
    "a private name that libraries have in public": """Cart._copy _twin
--- a.py
class Cart:
    def ✓_copy(self): ...
def show(thing): return thing.✓_copy()
""",
    "a value that is ours on only one path": """Cart.weigh measure
--- a.py
import cache
class Cart:
    def ✓weigh(self): ...
class Scale:
    def weigh(self): ...
def show(key): return (cache.get(key) or Cart()).¿weigh()
""",
    "a type test before `and`, and an enum's own member": """Cart.value worth
--- a.py
import enum
class Cart:
    def ✓value(self): ...
class Size(enum.Enum):
    def double(self): return 2 * self.value
def show(thing): return isinstance(thing, Cart) and thing.✓value()
""",
    "a class in its repr": """Cart Basket
--- a.py
class ✓Cart: ...
SHOWN = "<¿Cart size=0>"
""",
    "what a base leaves to its subclasses": """Disk.expire lapse
--- a.py
class Cache:
    def size(self): return self.✓expire()
class Disk(Cache):
    def ✓expire(self): ...
class Memory(Cache):
    def ✓expire(self): ...
class Ticket:
    def expire(self): ...
""",
    "a fixture": """full_cart loaded
--- tests/conftest.py
@pytest.fixture
def ✓full_cart(): ...
--- tests/test_a.py
@pytest.fixture(scope="module")
def ✓full_cart(✓full_cart): return ✓full_cart
def test_size(✓full_cart): assert ✓full_cart
@pytest.mark.usefixtures("✓full_cart")
def test_quiet(): ...
def helper(full_cart): return full_cart
--- tests/test_b.py
@pytest.mark.parametrize("¿full_cart", [1])
def test_given(full_cart): ...
""",
    "dotted paths": """send post
--- shop/mail.py
def ✓send(): ...
--- test_mail.py
mock.patch("shop.mail.✓send"), mock.patch("smtp.¿send")
--- pyproject.toml
scripts = { mail = "shop.mail:✓send" }
--- setup.cfg
mail = shop.mail:✓send
""",
    "slots and patched members": """Cart.size count
--- a.py
class Cart:
    __slots__ = ("✓size", "owner")
    def __init__(self): self.✓size = 0
--- test_a.py
from a import Cart
mock.patch.object(Cart, "✓size")
""",
    "a store": """basket trolley
--- stores.js
export const ✓basket = writable([]);
--- A.svelte
<script>
  import { ✓basket } from "./stores.js";
  $: size = $✓basket.length;
</script>
<p>{$✓basket.length} items</p>
<p>in your ¿basket</p>
<List {¿basket} />
""",
    "a format string": """RATE TAX
--- lib.rs
const ✓RATE: u8 = 1;
fn f() { println!("{✓RATE} {✓RATE:>4}"); }
fn g() { println!("{¿RATE}", RATE = 2); }
""",
    "paths of Rust 2015": """levy charge
--- src/tax.rs
pub fn ✓levy() {}
--- src/lib.rs
mod tax;
mod cart;
--- src/cart.rs
use tax::✓levy;
fn f() { ::tax::✓levy(); ✓levy() }
""",
    "a stand-in for a crate": """alloc.grow enlarge
--- old.rs
pub mod alloc { pub fn ✓grow() {} }
--- lib.rs
extern crate alloc;
mod old;
use crate::old::*;
use crate::alloc::¿grow;
""",
    "a trait for a library's type": """Xml.is_name is_word
--- lib.rs
trait Xml { fn ✓is_name(&self) -> bool; }
impl Xml for char { fn ✓is_name(&self) -> bool { true } }
fn f(text: &str) -> bool { text.chars().last().unwrap().✓is_name() }
""",
    "a macro's body": """Status State
--- lib.rs
#[macro_use] mod macros;
enum ✓Status { Partial }
--- macros.rs
macro_rules! stop { () => { return ✓Status::Partial } }
""",
    "a function for each platform": """fast.scan search
--- lib.rs
mod fast { pub fn ✓scan() {} }
mod slow { pub fn ✓scan() {} }
#[cfg(simd)] use self::fast::*;
#[cfg(not(simd))] use self::slow::*;
fn f() { ✓scan() }
""",
    "a getter, from Kotlin": """Cart.getTotal getSum
--- Cart.java
class Cart { int ✓getTotal() { return 1; } }
--- Till.kt
fun show(cart: Cart) = cart.¿total
""",
    "an alias from a referenced tsconfig": """levy charge
--- src/money/tax.ts
export function ✓levy() {}
--- tsconfig.json
{"references": [{"path": "./tsconfig.app.json"}]}
--- tsconfig.app.json
{"extends": "./config/paths"}
--- config/paths.json
{"compilerOptions": {"paths": {"money": ["../src/money/tax.ts"]}}}
--- src/a.ts
import { ✓levy } from "money";
""",
    "a name that is only matched, and defined once": """sales_tax duty
--- tax.rb
def ✓sales_tax(net) = net
--- cart.rb
puts ✓sales_tax(1)
# see ¿sales_tax
""",
}

_CART = "--- a.py\nclass Cart:\n    def total(self): ...\n"
_TOTAL = "--- a.py\ndef total(): ...\n"
# The first line also has words of the refusal.
REFUSED = [
    "A.Item Entry associated\n--- lib.rs\ntrait Array {\n  type Item;\n}\nimpl Array for A {\n  type Item = u8;\n}\n",
    "P.send f no class\n--- a.py\nclass P(Protocol):\n  def send(self): ...\ndef go(p: P): p.send()\n",
    "o.toJSON f language\n--- a.js\nconst o = {}\no.toJSON = () => 1\n",
    "port.onmessage f outside\n--- a.js\nport.onmessage = () => 1\n",
    "A.size count Iterator\n--- lib.rs\nstruct A;\nimpl Iterator for A {}\nimpl A {\n  fn size(&self) {}\n}\n",
    "A.copy clone lib.rs:5\n--- lib.rs\nstruct A;\nimpl A {\n  fn copy(&self) {}\n}\nfn f(a: A) { a.clone() }\n",
    "A.f g a.py:4\n--- a.py\nclass A:\n  def f(self): ...\nclass P:\n  def g(self): P().f()\n"
    "  def __getattr__(self, name): return getattr(A(), name)\n",
    "P.dumps f json\n--- a.py\nimport json, typing\nclass P(typing.Protocol):\n  def dumps(self): ...\np: P = json\n",
    "Cart.__len__ size language\n--- a.py\nclass Cart:\n    def __len__(self): ...\n",
    f"Cart.total __len__ language\n{_CART}",
    "E.default f JSONEncoder\n--- a.py\nimport json\nclass E(json.JSONEncoder):\n  def default(self, o): E().default\n",
    "D.total items dict\n--- a.py\nclass D(dict):\n    def total(self): ...\n",
    "V.load f outside\n--- a.py\nfrom ui import View\nclass V(View):\n    def load(self): super().load(), V().load()\n",
    "V.on_key f nothing in the tree\n--- a.py\nfrom ui import View\nclass V(View):\n    def on_key(self): ...\n",
    "V.on_a f together\n--- a.py\nclass V:\n  def go(self, k): getattr(self, f'on_{k}')\n  def on_a(self): ...\n",
    "V.link f by name\n--- a.py\nclass V:\n  def go(self, k): getattr(self, k)\n  def link(self): ...\ngo('link')\n",
    "test_a check_a prefix\n--- test_a.py\ndef test_a(): ...\n",
    f"Cart.total gross b.py:3\n{_CART}--- b.py\nfrom a import Cart\nclass M:\n  gross = 1\nclass S(M, Cart): ...\n",
    f"Cart.total __total mangle\n{_CART}Cart().total()\n",
    f"total _total import \\*\n{_TOTAL}--- b.py\nfrom a import *\ntotal()\n",
    f"total gross taken\n{_TOTAL}--- b.py\ngross = 1\n--- c.py\nfrom b import *\nfrom a import *\n",
    "f g b.ts:1\n--- a.ts\nexport const f = 1\n--- b.ts\nexport const g = 1\n"
    "--- index.ts\nexport * from './a'\nexport * from './b'\n",
    "Card card JSX\n--- a.tsx\nfunction Card() {}\nconst page = <Card />\n",
    "h.get f ProxyHandler\n--- a.ts\nexport const h: ProxyHandler<object> = {\n  get() {},\n};\n",
    "A.toJSON f language\n--- a.js\nclass A { toJSON() {} }\n",
    "Bag.size count Map\n--- a.ts\nclass Bag implements Map<string, number> {\n  get size() { return 0; }\n}\n",
    'levy json b.go:2\n--- a.go\npackage a\nfunc levy() {}\n--- b.go\npackage a\nimport "encoding/json"\n',
    "Levy levy exported\n--- a/a.go\npackage a\nfunc Levy() {}\n--- go.mod\nmodule m\n"
    '--- b.go\npackage b\nimport "m/a"\nvar f = a.Levy\n',
    "T.String Text standard\n--- a.go\npackage a\ntype T int\nfunc (t T) String() string { return 1 }\n",
    'T.Name Title encoder\n--- a.go\npackage a\nimport "encoding/json"\ntype T struct {\n\tName string\n}\n',
    "T.Open Get fs.FS\n--- a.go\npackage a\ntype T int\nvar _ fs.FS = (*T)(nil)\nfunc (t *T) Open(name string) {}\n",
    "A.run go Runnable\n--- A.java\nclass A implements Runnable {\n  public void run() {}\n}\n",
    "T.Name Title encoder\n--- a.go\npackage a\ntype T struct {\n\tName string\n}\ntype Page struct{ Rows []*T }\n"
    "--- b.go\npackage a\nfunc f(page Page) { writeJSON(&page) }\n",
    "Tag.value label implied\n--- A.java\n@interface Tag { String value(); }\n",
    "A.start go outside\n--- A.java\nclass A extends Job {\n  @Override\n  void start() {}\n}\n",
    "A.fmt show Display\n--- lib.rs\nstruct A;\nimpl std::fmt::Display for A {\n  fn fmt(&self) {}\n}\n",
    "A.name title serde\n--- lib.rs\n#[derive(Serialize)]\nstruct A {\n  name: u8,\n}\n",
    "A.onCreate begin overrides\n--- A.kt\nclass A : Activity() {\n  override fun onCreate() {}\n}\n",
]


def _files(project):
    _, *pieces = re.split(r"(?m)^--- (\S+)\n", project)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


@pytest.mark.parametrize("project", FINISHED.values(), ids=FINISHED)
def test_exactly_the_marked_names_are_changed_or_listed(session, write, work, project):
    marks, files, (anchor, new) = write_marked(write, project), _files(project), project.split()[:2]
    reply = session.patch(next(iter(files)), anchor, rename=new)
    expected = {path: re.sub(r"✓\w+", new, text).replace("¿", "") for path, text in files.items()}
    assert {path: (work / path).read_text("utf-8") for path in files} == expected
    rows = re.findall(r"(?m)^\[\w+ (\S+): \d+ [\w ]+\]\n((?:\d*\|.*\n)+)", reply.text)
    listed = {row.partition("|")[2] for _, lines in rows for row in lines.splitlines()}
    assert listed == {expected[at[0]].split("\n")[at[1] - 1] for at, kind in marks.items() if kind == "possible"}


@pytest.mark.parametrize("project", REFUSED, ids=lambda project: project.partition("\n")[0])
def test_what_would_break_is_refused(session, write, work, project):
    write_marked(write, project)
    files, (anchor, new, words) = _files(project), project.partition("\n")[0].split(" ", 2)
    with pytest.raises(SkimError, match=words):
        session.patch(next(iter(files)), anchor, rename=new)
    assert {path: (work / path).read_text("utf-8") for path in files} == files


@pytest.mark.parametrize(
    "project",
    [
        f"total _total\n{_TOTAL}--- b.py\nfrom a import total\nimport a\ntotal(), a.total()\n",
        "Cart.total __total\n--- a.py\nclass Cart:\n    def total(self): self.total()\n",
        "E.show tell\n--- a.py\nclass E(ValueError):\n    def show(self): ...\n",
        'T.Name Title\n--- a.go\npackage a\ntype T struct {\n\tName string `json:"name"`\n}\n',
        "T.Close Shut\n--- a.go\npackage a\ntype T int\nfunc (t T) Close(now bool) {}\n",
        "A.get take\n--- A.java\nclass A implements Comparable<A> {\n  int get() {}\n}\n",
        "test_a test_b\n--- test_a.py\ndef test_a(): ...\n",
    ],
)
def test_what_only_looks_like_that_is_not(session, write, project):
    write_marked(write, project)
    anchor, new = project.split()[:2]
    assert "renamed" in session.patch(next(iter(_files(project))), anchor, rename=new).text


@pytest.mark.parametrize(
    ("project", "before", "after"),
    [
        (
            "AuditedAttribute LoggedAttribute\n--- A.cs\nclass AuditedAttribute {}\n--- B.cs\n…\nclass B {}\n",
            "[Audited]",
            "[Logged]",
        ),
        (
            "UserCard TeamCard\n--- a.js\nexport const UserCard = 1\n--- B.vue\n"
            '<script setup>\nimport { UserCard } from "./a"\n'
            "</script>\n<template>…</template>\n",
            "<user-card></user-card>",
            "<team-card></team-card>",
        ),
    ],
)
def test_a_spelling_that_is_made_from_the_name_is_found_and_made_anew(session, write, work, project, before, after):
    project = project.replace("…", before)
    write_marked(write, project)
    (first, user), (anchor, new) = _files(project), project.split()[:2]
    assert before in session.find(anchor).text
    session.patch(first, anchor, rename=new)
    assert after in (work / user).read_text("utf-8")


def test_a_method_of_a_forwarding_wrapper_is_refused(session, write):
    proxy = "class Proxy:\n    def __getattr__(self, name): return getattr(self.inner, name)\n"
    write("a.py", proxy + "class Cache(Proxy):\n    def close(self): self.inner.close()\n    def warm(self): ...\n")
    with pytest.raises(SkimError, match="forwards the names that it lacks"):
        session.patch("a.py", "Cache.close", rename="shut")
    assert "renamed warm to fill" in session.patch("a.py", "Cache.warm", rename="fill").text
