"""In each project, § marks the definition, ✓ a use, ¿ a possible use and ≈ a related one. Nothing else may be found."""

import pytest
from support.marked import ask, marked_definition, write_marked

PYTHON = {
    "imports, aliases and re-exports": """levy
--- shop/__init__.py
from .tax import ✓levy
__all__ = ["✓levy"]
--- shop/tax.py
def §levy(net):  # levy
    return "levy", f"{✓levy(net)}"
--- a.py
import shop.tax, shop.tax as t
from shop import ✓levy as ✓duty, tax
from elsewhere import levy as other
shop.tax.✓levy(1), t.✓levy, tax.✓levy, ✓duty(2), other(levy=3)
--- b.py
from shop.tax import *
✓levy(1)
--- c.py
from .generated import ¿levy
¿levy(1)
""",
    "scopes": """levy
--- a.py
def §levy(): ...
def default(levy=✓levy): return levy
def local():
    print(levy)
    for levy in []: pass
def declared():
    global ✓levy
    return ✓levy
def outer(levy): return lambda: levy
[levy for levy in ✓levy()]
class Holder:
    levy = ✓levy
    copy = levy
    def method(self): return ✓levy(), self.levy
def caught():
    try: pass
    except OSError as levy: return levy
def matched(x):
    match x:
        case [levy]: return levy
""",
    "receivers": """Basket.total
--- a.py
import os
from typing import Generic, Optional, TypeVar
T = TypeVar("T")
class Base:
    def total(self): return self.≈total()
class Basket(Base):
    def §total(self): return super().≈total()
    def __enter__(self): return self
    @classmethod
    def make(cls): return cls()
class Cart(Basket):
    def pay(self): return self.✓total()
class Tally:
    def total(self): ...
class Box(Generic[T]):
    def __init__(self, basket: "Basket"): self.basket = basket
    def take(self) -> T: ...
    @property
    def first(self): return self.basket
def typed(one: Optional["Cart"], many: dict[str, list[Basket]], box: Box[Cart],
          kind: type[Basket], either: Basket | Tally):
    one.✓total(), many["a"][0].✓total(), box.take().✓total(), box.first.✓total(), kind().✓total()
    for _, baskets in many.items():
        [each.✓total() for each in baskets]
    with Basket.make() as entered:
        entered.✓total()
    either.¿total(), os.path.total, "".total()
def unpacked(row: tuple[Tally, Tally, Tally, Basket]):
    _, _, third, last = row
    _, *_, end = row
    third.total(), last.✓total(), end.¿total()
def untyped(thing):
    if isinstance(thing, Basket):
        thing.✓total()
    thing.¿total()
    thing = Tally()
    thing.total()
    thing = Basket()
    while thing.¿total():
        thing = Tally()
""",
    "generic functions and the standard library": """Cart.total
--- a.py
import copy
from typing import Callable, TypeVar
T = TypeVar("T")
class Cart:
    def §total(self): ...
class Tally:
    def total(self): ...
def first(items: list[T]) -> T: ...
def run(carts: list[Cart], by_tally: dict[Tally, Cart], make: Callable[[], Cart],
        kind: type[Cart], tallies: list[Tally]):
    first(carts).✓total(), first(tallies).total(), make().✓total(), kind().✓total()
    next(iter(carts)).✓total(), copy.copy(carts[0]).✓total(), sorted(tallies)[0].total()
    for tally, cart in by_tally.items(): tally.total(), cart.✓total()
    for tally in by_tally.keys(): tally.total()
    for _, cart in enumerate(carts): cart.✓total()
""",
    "a class in quotes": """Cart
--- a.py
from typing import Literal, cast
class §Cart: ...
def pay(cart: "list[✓Cart]", kind: Literal["Cart"]): return cast("✓Cart", "Cart")
""",
    "fields": """Point.x
--- a.py
@dataclass
class Point:
    §x: int
class Moved(Point):
    def move(self): self.✓x = 1
def plot(x): return Point(✓x=x).✓x, plot(x=1), replace(x, ¿x=2)
""",
    "cycles end": """A.run
--- a.py
from b import B, loop
class A(B):
    def §run(self): return self.✓run().¿run()
loop.¿run()
--- b.py
from a import A, loop
class B(A): ...
""",
}

SCRIPTS = {
    "a literal's member, and the uses of its type's": """sorting.start
--- a.ts
interface Feature { start?: () => void; stop?: () => void }
const sorting: Feature = {
  §start: () => {},
}
const paging: Feature = { ≈start() {} }
const all = (feature: Feature, other: { start(): void, name: string }) => [feature.≈start, other.start]
""",
    "exports": """levy
--- tax.ts
export function §levy(net: number): number;
export function §levy(net: any) { return { ✓levy, other: ✓levy } }
--- index.ts
export * from "./tax";
export { ✓levy as ✓duty } from "./tax.js";
--- private.ts
function levy() {}
export * from "./index";
--- a.ts
import { ✓levy, ✓duty } from "./private";
import * as tax from "./tax";
✓levy(1), ✓duty(1), tax.✓levy(1), { levy: 1 }.levy;
function hidden({ levy }) { return levy }
function hoisted() { levy(); if (1) { var levy } }
--- App.vue
<template>{{ ✓levy(1) }} ¿levy</template>
<script setup lang="ts">
import { ✓levy } from "./tax"
</script>
""",
    "a default export under any name": """Cart
--- cart.jsx
export default function §Cart() {}
--- page.jsx
import ✓Basket from "./cart";
const page = <✓Basket><div /></✓Basket>;
""",
    "near a syntax error nothing is certain, and nothing is ruled out": """levy
--- a.ts
export function §levy() {}
function whole() { ✓levy() }
function broken(¿levy) { ¿levy(); let = = 1; }
function other() { ¿levy(); let = = 1; }
""",
    "CommonJS": """levy
--- tax.js
function §levy() {}
module.exports = { ✓levy };
--- a.js
const { ✓levy } = require("./tax"), tax = require("./tax");
✓levy(), tax.✓levy(), require("./tax").✓levy();
""",
    "prototypes and this": """Cart.total
--- a.js
class Cart {
  §total() {}
  pay() { return { sum: this.✓total(), later: () => this.✓total(), own() { this.¿total() } } }
  old() { setTimeout(function () { this.¿total() }) }
}
class Tally {}
Tally.prototype.total = function () {};
let late;
before(() => { late = new Cart() });
late.✓total(), new Tally().total();
""",
    "types": """Cart.total
--- a.ts
interface Priced { total(): number }
class Cart { §total() { return 1 } }
class Shop<T> {
  constructor(private cart: Cart, readonly stock: Map<string, T>) {}
  each(visit: (item: T) => void) { this.cart.✓total() }
}
async function run(shop: Shop<Cart>, load: () => Promise<Cart[]>, priced: Priced, any: any) {
  shop.each((cart) => cart.✓total());
  shop.stock.get("a")!.✓total();
  (await load()).filter((cart) => cart.✓total()).map((cart) => cart)[0].✓total();
  const { ✓total } = any as Cart;
  priced.≈total(), any.¿total(), total;
}
""",
    "generic functions, aliases and callbacks": """Cart.total
--- a.ts
class Cart { §total() {} }
class Tally { total() {} }
type Maybe<T> = T | undefined;
function build<T>(make: () => T): T { return make(); }
function empty<T>(): T { throw 1; }
function each(visit: (cart: Cart) => void) {}
function run(one: Maybe<Cart>, other: Maybe<Tally>, tallies: Tally[]) {
  one?.✓total(); other?.total(); empty<Cart>().✓total(); empty<Tally>().total();
  build(() => new Cart()).✓total(); build(() => new Tally()).total();
  each((cart) => cart.✓total());
  tallies.map(() => new Cart()).forEach((cart) => cart.✓total());
}
""",
    "keys of typed objects": """Options.retry
--- a.tsx
interface Options { §retry?: number }
function Run({ ✓retry }: Options): Options { return { ✓retry } }
Run({ ✓retry: 1 }), unknown({ ¿retry: 1 }), <Run ✓retry={1} />;
const all: Options[] = [{ ✓retry: 2 }];
""",
}

GO = {
    "packages": """Open
--- go.mod
module example.org/db
--- db.go
package db
func §Open() {}
--- other.go
package db
import "os"
func use() { ✓Open(); os.Open(""); Open := ✓Open; Open() }
--- db_test.go
package db_test
import store "example.org/db"
func Open() { store.✓Open(); Open() }
""",
    "methods": """Cart.Total
--- a.go
package a
type Priced interface{ Total() int }
type Cart struct{}
type Tally struct{}
type Shop struct { *Cart; all map[string][]*Cart }
func (t Tally) Total(more int) int { return 0 }
func load() (*Shop, error) { return nil, nil }
--- b.go
package a
func (c *Cart) §Total() int { return 1 }
func use(priced Priced, any interface{}) {
    shop, _ := load()
    shop.✓Total(); priced.≈Total(); Tally{}.Total(1); new(Cart).✓Total()
    for _, cart := range shop.all["a"] { cart.✓Total() }
    if cart, ok := any.(*Cart); ok { cart.✓Total() }
    switch one := any.(type) { case *Cart: one.✓Total() }
}
""",
    "keys of literals": """Cart.size
--- a.go
package a
const size = 1
type Cart struct{ §size int }
var carts, names = []Cart{{✓size: size}}, map[int]string{size: ""}
""",
}

JAVA = {
    "methods": """Cart.total
--- shop/Cart.java
package shop;
public class Cart extends Base {
    int total;
    public int §total() { return total + ≈total(1); }
    class Inner { int sum() { return ✓total(); } }
}
--- shop/Base.java
package shop;
class Base { int total(int more) { return more; } }
--- other/Cart.java
package other;
public class Cart { int total() { return total(); } }
--- app/App.java
package app;
import java.util.*;
import shop.Cart;
class App {
    void run(List<Cart> carts, other.Cart foreign) {
        for (var cart : carts) cart.✓total();
        carts.stream().filter(cart -> cart.✓total() > 0).map(Cart::✓total);
        foreign.total(); Library.load().¿total(); Library.load().total(1, 2);
        new Cart() { int more() { return ✓total(); } };
    }
}
--- app/Use.kt
fun use(cart: Cart) = cart.¿total() // total
""",
    "lambdas and maps": """Cart.total
--- Shop.java
class Cart { int §total() { return 1; } }
class Tally { int total() { return 1; } }
interface Visitor { void visit(Cart cart); }
class Shop {
  Shop(Visitor visitor) {}
  void each(Consumer<Tally> action) {}
  void run(Map.Entry<Tally, Cart> entry) {
    new Shop(cart -> cart.✓total());
    each(tally -> tally.total());
    entry.getKey().total(); entry.getValue().✓total();
  }
}
""",
    "a class and its constructors": """Cart
--- shop/Cart.java
package shop;
public class §Cart { §Cart() {} static ✓Cart Cart = new ✓Cart(); }
--- App.java
import shop.*;
class App extends ✓Cart { shop.✓Cart cart; }
""",
    "constants": """Size.BIG
--- Size.java
enum Size { §BIG }
--- App.java
class App { static final int BIG = 1; void f(Size size, int n) {
    switch (size) { case ✓BIG: } switch (n) { case BIG: } } }
""",
}

CSHARP = {
    "members": """Cart.Total
--- Cart.cs
namespace Shop.Model;
public partial class Cart : IPriced { public int §Total { get; set; } }
public interface IPriced { int Total { get; } }
--- Cart.Pay.cs
namespace Shop.Model { partial class Cart { int Pay(int Other) => ✓Total + this.✓Total; } }
--- Usings.cs
global using Shop.Model;
--- App.cs
class App {
    async Task Run(List<Cart> carts, IPriced priced, Task<Cart> later, dynamic any) {
        Cart made = new() { ✓Total = priced.≈Total };
        carts.Where(cart => cart.✓Total > 0).First()?.✓Total.ToString();
        var Total = (await later).✓Total + any.¿Total;
        Use(Total: Total);
    }
}
""",
    "extension methods": """Extra.Twice
--- a.cs
static class Extra { public static int §Twice(this string text) => 2; }
class App { int Twice() => 1; void Run(string text) { text.✓Twice(); Extra.✓Twice(text); Twice(); } }
""",
    "a property that is named for its type": """Shop.Color
--- a.cs
namespace Shop {
enum §Color { Red }
class Car { ✓Color Color { get; set; } void Paint() { Color = ¿Color.Red; } }
}
""",
}

RUST = {
    "paths": """levy
--- Cargo.toml
[package]
name = "shop-core"
--- src/lib.rs
pub mod tax;
pub use tax::{rates::{self, ✓levy as ✓duty}};
fn run() { ✓duty(); rates::✓levy(); let levy = crate::tax::rates::✓levy(); levy; }
--- src/tax.rs
pub mod rates;
fn levy() { levy(); self::rates::✓levy(); }
--- src/tax/rates.rs
pub fn §levy() {}
mod tests {
    use super::*;
    fn check() { assert_eq!(✓levy(), super::✓levy()); custom!(¿levy); }
}
--- tests/outside.rs
use shop_core::tax::rates::✓levy;
""",
    "methods": """Cart.total
--- src/lib.rs
mod more;
pub struct Cart { total: u32 }
pub struct Wrapped(Cart);
impl Deref for Wrapped { type Target = Cart; }
enum Place { Held(Cart), Named { cart: Cart } }
fn run(carts: &[Cart], maybe: Option<Box<Cart>>, wrapped: Wrapped, place: Place) {
    for cart in carts.iter() { cart.✓total(); cart.total; }
    if let Some(cart) = maybe { cart.✓total(); }
    match place { Place::Held(cart) => cart.✓total(), Place::Named { cart } => cart.✓total() };
    let (_, mut second, _) = (1, carts[0], wrapped.1); second.✓total();
    wrapped.✓total(); wrapped.0.✓total(); Cart::load().unwrap().✓total(); library().¿total();
}
--- src/more.rs
impl crate::Cart {
    fn load() -> Result<Self, ()> { todo!() }
    fn §total(&self) -> u32 { Self::✓total(self) + self.total }
}
""",
    "traits": """Priced.total
--- src/lib.rs
trait Priced { fn §total(&self) -> u32 { 0 } }
struct Cart; struct Free;
impl Priced for Cart { fn total(&self) -> u32 { 1 } }
impl Priced for Free {}
fn run<T>(one: T, other: &dyn Priced) where T: Priced { one.✓total(); other.✓total(); Free.✓total(); Cart.≈total(); }
""",
    "boxes, locks and aliases": """Cart.total
--- src/lib.rs
struct Cart; struct Tally;
impl Cart { fn §total(&self) {} }
impl Tally { fn total(&self) {} }
type Outcome<T> = Result<T, ()>;
fn run(carts: Vec<Cart>, outcome: Outcome<Cart>) {
    Box::new(Cart).✓total(); Box::new(Tally).total(); Some(Cart).unwrap().✓total();
    Mutex::new(Cart).lock().unwrap().✓total(); outcome.unwrap().✓total();
    for (_, cart) in carts.iter().enumerate() { cart.✓total(); }
}
""",
    "variants in patterns": """Shape.Round
--- src/lib.rs
enum Shape { §Round { size: u8 } }
fn run(shape: Shape) { use Shape::*; match shape { ✓Round { .. } => (), Shape::✓Round { size } => () } }
""",
}

OTHERS = {
    "Ruby": """levy
--- tax.rb
def §levy(net) = net # levy
puts ¿levy(1), "levy #{cart.¿levy}"
--- tax.py
levy(1)
""",
    "C and C++": """levy
--- tax.c
int §levy(int net) { return net; /* levy */ }
--- main.cpp
int main() { puts("levy"); return ¿levy(1) + levy_2; }
""",
}

GROUPS = {"python": PYTHON, "script": SCRIPTS, "go": GO, "java": JAVA, "c#": CSHARP, "rust": RUST, "other": OTHERS}
PROJECTS = {f"{group}: {title}": project for group, projects in GROUPS.items() for title, project in projects.items()}


@pytest.mark.parametrize("title", PROJECTS)
def test_exactly_the_marked_identifiers_are_found(title, write, work):
    name, _, files = PROJECTS[title].partition("\n")
    marks = write_marked(write, files)

    def search(finder):
        definition = marked_definition(finder, name, marks)
        return definition.resolved, finder.references(definition).sites

    is_resolved, sites = ask(work, search)
    found = {site[:3]: "definition" if site.role == "definition" else site.kind for site in sites}
    expected = {at: kind for at, kind in marks.items() if is_resolved or kind != "definition"}
    assert sorted(found.items() - expected.items()) == sorted(expected.items() - found.items()) == []
