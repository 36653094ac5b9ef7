// Prints what the TypeScript checker makes of each identifier below the working folder. See compilers.py.
import { createRequire } from "node:module";
import path from "node:path";

const ts = createRequire(import.meta.url)(process.argv[2]);
const files = ts.sys.readDirectory(".", [".ts", ".tsx", ".js"]).map((file) => path.resolve(file));
const options = { allowJs: true, strict: true, target: "esnext", module: "esnext", moduleResolution: "bundler", types: [] };
const program = ts.createProgram(files, ts.convertCompilerOptionsFromJson(options, ".").options);
const checker = program.getTypeChecker();

function place(node) {
  const file = node.getSourceFile();
  const name = files.includes(path.resolve(file.fileName)) ? path.relative(".", file.fileName) : "-";
  return `${name}\t${file.getLineAndCharacterOfPosition(node.getStart()).line + 1}`;
}

function symbolsOf(node) {
  const { parent } = node;
  if (ts.findAncestor(node, (one) => ts.isImportDeclaration(one) || ts.isExportDeclaration(one))) return [];
  const found = [checker.getSymbolAtLocation(node)];
  if (ts.isShorthandPropertyAssignment(parent)) found.push(checker.getShorthandAssignmentValueSymbol(parent));
  if (ts.isBindingElement(parent) && !parent.propertyName) found.push(checker.getTypeAtLocation(parent.parent).getProperty(node.text));
  if (parent.name === node && ts.isObjectLiteralExpression(parent.parent)) {
    const expected = checker.getContextualType(parent.parent);
    for (const type of expected?.isUnion() ? expected.types : [expected]) found.push(type?.getProperty(node.text));
  }
  return found.filter(Boolean).map((one) => (one.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(one) : one));
}

function visit(node) {
  if (ts.isIdentifier(node) || ts.isPrivateIdentifier(node)) {
    const targets = symbolsOf(node).flatMap((symbol) => symbol.declarations ?? []).map((one) => place(one.name ?? one));
    for (const target of targets.length ? targets : ["\t0"]) console.log(`${node.text}\t${place(node)}\t${target}`);
  }
  ts.forEachChild(node, visit);
}

for (const file of files) visit(program.getSourceFile(file));
