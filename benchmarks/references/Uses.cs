// Prints what Roslyn makes of each identifier below the working folder. See compilers.py.
using System;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

var trees = Directory.GetFiles(".", "*.cs", SearchOption.AllDirectories)
    .Select(path => CSharpSyntaxTree.ParseText(File.ReadAllText(path), path: Path.GetRelativePath(".", path))).ToList();
var runtime = Directory.GetFiles(Path.GetDirectoryName(typeof(object).Assembly.Location), "System*.dll");
var compilation = CSharpCompilation.Create("project", trees, runtime.Select(path => MetadataReference.CreateFromFile(path)));

foreach (var tree in trees)
{
    var model = compilation.GetSemanticModel(tree);
    string At(int offset) => $"{tree.FilePath}\t{tree.GetText().Lines.GetLinePosition(offset).Line + 1}";
    foreach (var name in tree.GetRoot().DescendantNodes().OfType<SimpleNameSyntax>())
    {
        var symbol = name.Ancestors().OfType<UsingDirectiveSyntax>().Any() ? null : model.GetSymbolInfo(name).Symbol;
        if (symbol is IMethodSymbol { MethodKind: MethodKind.Constructor }) symbol = symbol.ContainingType;
        var span = symbol?.Locations.FirstOrDefault(one => one.IsInSource && symbol is not IParameterSymbol)?.GetLineSpan();
        var target = symbol == null ? "\t0" : span == null ? "-\t0" : $"{span?.Path}\t{span?.StartLinePosition.Line + 1}";
        Console.WriteLine($"{name.Identifier.Text}\t{At(name.SpanStart)}\t{target}");
    }
    foreach (var skipped in tree.GetRoot().DescendantTrivia().Where(one => one.IsKind(SyntaxKind.DisabledTextTrivia)))
        foreach (Match word in Regex.Matches(skipped.ToString(), @"\w+"))
            Console.WriteLine($"{word}\t{At(skipped.SpanStart + word.Index)}\t\t0");
}
