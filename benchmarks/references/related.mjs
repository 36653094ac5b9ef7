// Reads members as `path line name`, with tabs between. Prints a line for each, with the places that TypeScript's
// "find all references" gives and that declare nothing.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const ts = createRequire(import.meta.url)(process.argv[2]);
const files = ts.sys.readDirectory(".", [".ts", ".tsx"]).map((file) => path.resolve(file));
const options = { strict: true, target: "esnext", module: "esnext", moduleResolution: "bundler", types: [] };
const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getScriptFileNames: () => files,
  getScriptVersion: () => "",
  getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(ts.sys.readFile(file) ?? ""),
  getCompilationSettings: () => ts.convertCompilerOptionsFromJson(options, ".").options,
  getDefaultLibFileName: ts.getDefaultLibFilePath,
});

for (const row of readFileSync(0, "utf8").trim().split("\n")) {
  const [name, line, word] = row.split("\t");
  const file = service.getProgram().getSourceFile(path.resolve(name));
  const start = file.getPositionOfLineAndCharacter(line - 1, 0);
  const found = service.getReferencesAtPosition(file.fileName, start + file.text.slice(start).search(`\\b${word}\\b`));
  const places = (found ?? []).flatMap(({ fileName, textSpan }) => {
    const source = service.getProgram().getSourceFile(fileName);
    const node = ts.getTouchingPropertyName(source, textSpan.start);
    const isDeclared = node.parent.name === node && (ts.isClassElement(node.parent) || ts.isTypeElement(node.parent));
    if (isDeclared || !files.includes(path.resolve(fileName)) || !ts.isMemberName(node)) return [];
    return [`${path.relative(".", fileName)}:${source.getLineAndCharacterOfPosition(textSpan.start).line + 1}`];
  });
  console.log(places.join("\t"));
}
