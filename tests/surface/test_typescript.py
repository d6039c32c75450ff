import json

import pytest

from harness import codes, require
from surface.ledgers import linked, tested, write

PACKAGE = {
    "tsconfig.json": '{"extends": "./base", /* note */ "compilerOptions": {"rootDir": ".",},}',
    "base.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
    "src/index.ts": """
        import { inner as local, type Options } from "./core.js";
        export { Client, make as create, type unusable } from "./core.js";
        export * from "@/more";
        export * as tools from "./tools";
        export type * from "./types";
        export { local };
        export default function () {}
        export const arrow = async () => 1, limit = 3, typed: (a: 1) => void = wrap();
        export const api = Object.freeze({ ping() {}, pong: () => 1, port: 1, ...{ spread() {} } });
        export const { ping } = api;
        export function over(a: string): void;
        export function over(a: any) {}
        export namespace over { export function extra() {} function closed() {} }
        export declare namespace A.B { function ambient(): void; }
        export interface Shape<in out T> { area(): number }
        export enum Mode { Fast }
        function unexported() {}
    """,
    "src/core.ts": """
        abstract class Base { inherited() {} protected guarded() {} abstract must(): void }
        export class Client extends Base implements Other {
          constructor(public url: string) { super() }
          static open() {}
          get size() { return 1 }
          bound = () => 1;
          count = 0;
          private secret() {}
          #hard() {}
          [Symbol.iterator]() {}
        }
        export function make() {}
        export function inner() {}
        export function unusable() {}
        export function dropped() {}
    """,
    "src/more/index.ts": """
        interface Callable {
          /** One form. */
          <T extends object>(a: T): T
          <T>(a: T): T
        }
        type Handler = Callable & { id: number };
        const factory = () => () => 1;
        export const declared: Handler = wrap();
        export const made = factory();
        export default function notPassedOn() {}
    """,
    "src/tools.tsx": "export const Button = () => <b>don't</b>;",
    "src/types.ts": "export interface Options { run(): void }",
}
NAMES = """A.B.ambient Client.bound Client.inherited Client.must Client.open Client.size api.ping
    api.pong api.spread arrow create declared default local made over over.extra ping tools.Button
    typed"""


def test_it_lists_what_the_entry_point_exports(module):
    module.write(PACKAGE)
    assert module.inventory("surface") == [f"pkg.{name}" for name in NAMES.split()]


def test_every_entry_point_is_traced_to_its_source(module):
    exports = {
        ".": {"types": "./dist/types/index.d.ts", "import": "./dist/esm/index.mjs"},
        "./node": "./dist/node.js",
        "./native": {"types": "./native.d.ts"},
        "./plugins/*": "./dist/plugins/*.js",
        "./plugins/private": None,
        "./package.json": "./package.json",
        "./*": "./*",
    }
    module.write("package.json", json.dumps({"name": "@my/pkg", "exports": exports}))
    for name in ("index", "node/index", "plugins/a", "plugins/private", "plugins/a.test", "closed"):
        module.write(f"src/{name}.ts", "export function f() {}")
    module.write("native.d.ts", "export declare class Graph { add(): void }")
    ids = ["f", "native.Graph.add", "node.f", "plugins.a.f"]
    assert module.inventory("surface") == [f"@my/pkg.{name}" for name in ids]


def test_commonjs_agrees_with_node(module):
    require("node")
    module.write(
        {
            "package.json": '{"name": "pkg", "main": "lib/main.js"}',
            "lib/main.js": "const { a } = require('./a');\nmodule.exports = { a, b() {}, c: 1 };",
            "lib/a.js": "exports.a = function () {}; exports.other = () => {};",
        }
    )
    script = "const p = require('.'); for (const k in p) if (p[k].call) console.log('pkg.' + k)"
    printed = module.context("surface").run(["node", "-e", script]).stdout.decode().split()
    assert module.inventory("surface") == printed == ["pkg.a", "pkg.b"]


def test_a_workspace_sibling_is_followed_and_a_dependency_reported(project):
    project.manifest({"surface": {"uses": "surface", "typescript": "app/entry.ts"}})
    project.write(
        {
            "app/package.json": '{"name": "app"}',
            "app/entry.ts": "export * from 'core'; export * from 'dep'; export const x = make();",
            "core/package.json": '{"name": "core"}',
            "core/index.ts": "export class A { run() {} }",
            "node_modules/.keep": "",
        }
    )
    (project.root / "node_modules/core").symlink_to("../core")
    assert project.inventory("surface") == ["app.A.run"]
    notes = " ".join(project.gate("surface").notes)
    assert "every export of dep" in notes and "may be a function" in notes


def test_members_that_code_attaches_are_reported(module):
    module.write(
        "src/index.js",
        """
        export function A() { this.size = make(); }
        A.prototype.run = function () {};
        Object.assign(A.prototype, mixin);
        A.version = "1";
        Object.defineProperty(exports, "__esModule", { value: true });
        """,
    )
    assert module.inventory("surface") == ["pkg.A"]
    places = [place for _, place in module.gate("surface").tables[-1].rows]
    assert places == ["src/index.js:2", "src/index.js:3"]


@pytest.mark.parametrize(
    ("files", "code", "place"),
    [
        ({"src/index.ts": "let a;\nexport class { ]"}, "surface/unparsable", "src/index.ts:2"),
        ({"src/index.ts": "export * from './gone'"}, "surface/unparsable", "src/index.ts"),
        ({"package.json": "{\n'a'}"}, "surface/unparsable", "package.json:2"),
        ({}, "surface/no-library", "package.json"),
    ],
)
def test_what_could_hide_an_export_fails(module, files, code, place):
    module.write(files)
    (finding,) = module.gate("surface").findings
    assert (finding.code, str(finding.location)) == (code, place)


def test_a_slip_inside_a_function_hides_nothing(module):
    module.write("src/index.ts", "export function a() { let x = = 1; }\nexport function b() {}")
    assert module.inventory("surface") == ["pkg.a", "pkg.b"]


LIBRARY = """
    export class Cache { get() {} }
    export class Client { get() {} async cache(): Promise<Cache | null> {} self(): this {} }
    export interface Getter { get(): void }
    export function run() {}
"""


def judge(module, source, item="pkg.Client.get", name="works", file="src/a.test.ts"):
    head = (
        "import { Client, Cache, run, type Getter } from './index';\nimport * as all from 'pkg';\n"
    )
    module.write({"src/index.ts": LIBRARY, file: head + source})
    return linked(module, item, f"{file}::{name}")


@pytest.mark.parametrize(
    "source",
    [
        "it('works', () => { expect(`${new Client().self().get()}`).toBe(1) })",
        "test('works', () => helper(new all.Client())); function helper(c) { c?.get() }",
        "const check = () => new Client().get(); test('works', check)",
        "describe('a', () => { let c; it('works', () => c.get());"
        " beforeEach(() => { c = new Client() }) })",
        "beforeAll(() => new Client().get()); it('works', () => {})",
        "it.each([1])('works', (x: Getter) => { for (const c of x) try { c.get() } catch (e) {} })",
        "it('works', (x: Getter) => x.get())",
        "it('works', async () => { const { Client: C } = await import('../dist/index.js');"
        " new C().get() })",
        "it.skipIf(isWindows)('works', () => { let c = new Cache(); c = make(); c.get.call(c) })",
        "it('works', () => { class Sub extends Client { go() { this.get() } } new Sub().go() })",
    ],
)
def test_a_call_counts(module, source):
    assert judge(module, source) == []


@pytest.mark.parametrize(
    "body",
    [
        "/* new Client().get() */ 'new Client().get()'",
        "expect(new Client().get).toBeDefined()",
        "new Cache().get(); new Map().get(1); /a/.test('works')",
        "const c = await new Client().cache(); c!.get()",
        "const c: Cache = make(); c.get(); (make() as Cache).get()",
        "const unused = () => new Client().get()",
        "if (false) { new Client().get() } return; new Client().get()",
    ],
)
def test_what_is_no_call_of_it_does_not(module, body):
    assert judge(module, f"it('works', async () => {{ {body} }})") == ["not-called"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("it('works', () => expect(run).toThrow())", []),
        ("it('works', () => [1].map(all.run))", []),
        ("it('works', () => { const run = () => 1; run() })", ["not-called"]),
        ("it.skip('works', () => run())", ["skipped"]),
        ("xit('works', () => run())", ["skipped"]),
        ("it.fails('works', () => run())", ["skipped"]),
        ("test('works', { skip: true }, () => run())", ["skipped"]),
        ("test('works', (t) => { t.skip(); run() })", ["skipped"]),
        ("describe.skip('a', () => { it('works', () => run()) })", ["skipped"]),
        ("it.only('other', () => {}); it('works', () => run())", ["skipped"]),
        ("describe('works', () => { run() })", ["missing-test"]),
    ],
)
def test_the_style_of_a_test_decides_whether_it_runs(module, source, expected):
    assert judge(module, source, "pkg.run") == expected


def test_its_file_must_be_one_that_runners_collect(module):
    assert judge(module, "it('works', () => run())", "pkg.run", file="src/a.ts") == ["not-a-test"]


def test_with_from_it_must_have_passed_under_vitest(module):
    source = """
        import { run } from './index';
        describe('a > b', () => {
          it.each([1, 2])('takes %i', () => run());
          it('fails', () => run());
        });
        it('elsewhere', () => run());
        describe('rows', () => { for (const row of rows) it(row.name, () => run()) });
    """
    cases = {"a > b > takes 1": "", "rows > one": "", "a > b > fails": "<failure/>"}
    report = "".join(
        f'<testcase classname="src/a.test.ts" name="{n}">{x}</testcase>' for n, x in cases.items()
    )
    report += '<testcase classname="src/b.test.ts" name="elsewhere"/>'
    module.write({"src/index.ts": "export function run() {}", "src/a.test.ts": source})
    module.write("junit.xml", f"<testsuites><testsuite>{report}</testsuite></testsuites>")
    gate = {"uses": "surface", "typescript": ".", "from": "test"}
    module.manifest({"test": {"run": "vitest", "reports": {"junit": "junit.xml"}}, "surface": gate})
    links = (
        f"src/a.test.ts::{name}"
        for name in ("a > b > takes %i", "${row.name}", "fails", "elsewhere")
    )
    write(module, {"pkg.run": tested(*links)})
    verdict = module.gate("surface")
    assert codes(verdict) == ["surface/not-passed"] * 2
    assert "fails failed" in verdict.findings[0].message
    assert "elsewhere is not in the report" in verdict.findings[1].message
