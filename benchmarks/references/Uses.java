// Prints what javac makes of each identifier below the working folder. See compilers.py.
import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.nio.file.*;
import java.util.*;
import javax.lang.model.element.*;
import javax.lang.model.type.TypeKind;
import javax.tools.*;

public class Uses {
    static final Path ROOT = Path.of("").toAbsolutePath();
    static Trees trees;

    public static void main(String[] arguments) throws Exception {
        var compiler = ToolProvider.getSystemJavaCompiler();
        var manager = compiler.getStandardFileManager(null, null, java.nio.charset.StandardCharsets.UTF_8);
        var paths = Files.walk(ROOT).filter(one -> one.toString().matches(".*(?<!-info)\\.java")).toList();
        var options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW");
        var task = (JavacTask) compiler.getTask(null, manager, any -> {}, options, null, manager.getJavaFileObjectsFromPaths(paths));
        trees = Trees.instance(task);
        var units = task.parse();
        task.analyze();
        for (var unit : units) new Printer().scan(unit, null);
    }

    static String place(CompilationUnitTree unit, long offset) {
        return ROOT.relativize(Path.of(unit.getSourceFile().toUri())) + "\t" + unit.getLineMap().getLineNumber(offset);
    }

    static class Printer extends TreePathScanner<Void, Void> {
        boolean importing;

        @Override
        public Void scan(Tree tree, Void nothing) {
            if (tree == null) return null;
            if (getCurrentPath() != null && getCurrentPath().getParentPath() == null) importing = tree instanceof ImportTree;
            if (tree instanceof IdentifierTree one) print(one, one.getName());
            if (tree instanceof MemberSelectTree one) print(one, one.getIdentifier());
            if (tree instanceof MemberReferenceTree one) print(one, one.getName());
            return super.scan(tree, nothing);
        }

        void print(Tree tree, Name name) {
            var unit = getCurrentPath().getCompilationUnit();
            long end = trees.getSourcePositions().getEndPosition(unit, tree);
            if (end < 0) return;
            Element element = trees.getElement(new TreePath(getCurrentPath(), tree));
            String target = "\t0";
            if (element != null && !importing && element.asType().getKind() != TypeKind.ERROR) {
                boolean isLocal = element instanceof VariableElement && !element.getKind().isField();
                TreePath path = isLocal ? null : trees.getPath(element);
                target = path == null ? "-\t0" : place(path.getCompilationUnit(), start(path));
            }
            System.out.println(name + "\t" + place(unit, end - 1) + "\t" + target);
        }

        long start(TreePath path) {
            return Math.max(0, trees.getSourcePositions().getStartPosition(path.getCompilationUnit(), path.getLeaf()));
        }
    }
}
