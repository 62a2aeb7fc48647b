import javax.tools.ToolProvider;

/** Compiles a file again and again, for deep and varied stacks: Compile SECONDS FILE FOLDER. */
public class Compile {
    public static void main(String[] args) {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000;
        while (System.nanoTime() < end) {
            ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", args[2], args[1]);
        }
    }
}
