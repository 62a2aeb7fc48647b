// A hot call that is too large to inline, a chain that inlines whole, and late inlines.

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.IntUnaryOperator;

public class Hot {
    interface Shape { int area(int x); }
    static final class Square implements Shape { public int area(int x) { return x * x; } }
    static final class Strip implements Shape { public int area(int x) { return x + x; } }

    static final Shape[] SHAPES = {new Square(), new Strip()};
    static final IntUnaryOperator LAMBDA = x -> x * 31 + 7;
    static final MethodHandle NEGATE = findNegate();
    static Integer last;

    static MethodHandle findNegate() {
        try {
            MethodType type = MethodType.methodType(int.class, int.class);
            return MethodHandles.lookup().findStatic(Hot.class, "negate", type);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    static int big(int x) {
        x = (x ^ (x >>> 3)) * 1000003 + 0;
        x = (x ^ (x >>> 4)) * 1000005 + 1;
        x = (x ^ (x >>> 5)) * 1000007 + 2;
        x = (x ^ (x >>> 6)) * 1000009 + 3;
        x = (x ^ (x >>> 7)) * 1000011 + 4;
        x = (x ^ (x >>> 8)) * 1000013 + 5;
        x = (x ^ (x >>> 9)) * 1000015 + 6;
        x = (x ^ (x >>> 10)) * 1000017 + 7;
        x = (x ^ (x >>> 11)) * 1000019 + 8;
        x = (x ^ (x >>> 12)) * 1000021 + 9;
        x = (x ^ (x >>> 13)) * 1000023 + 10;
        x = (x ^ (x >>> 14)) * 1000025 + 11;
        x = (x ^ (x >>> 15)) * 1000027 + 12;
        x = (x ^ (x >>> 16)) * 1000029 + 13;
        x = (x ^ (x >>> 17)) * 1000031 + 14;
        x = (x ^ (x >>> 18)) * 1000033 + 15;
        x = (x ^ (x >>> 19)) * 1000035 + 16;
        x = (x ^ (x >>> 20)) * 1000037 + 17;
        x = (x ^ (x >>> 21)) * 1000039 + 18;
        x = (x ^ (x >>> 22)) * 1000041 + 19;
        x = (x ^ (x >>> 23)) * 1000043 + 20;
        x = (x ^ (x >>> 24)) * 1000045 + 21;
        x = (x ^ (x >>> 25)) * 1000047 + 22;
        x = (x ^ (x >>> 26)) * 1000049 + 23;
        x = (x ^ (x >>> 27)) * 1000051 + 24;
        x = (x ^ (x >>> 28)) * 1000053 + 25;
        x = (x ^ (x >>> 29)) * 1000055 + 26;
        x = (x ^ (x >>> 30)) * 1000057 + 27;
        x = (x ^ (x >>> 31)) * 1000059 + 28;
        x = (x ^ (x >>> 3)) * 1000061 + 29;
        x = (x ^ (x >>> 4)) * 1000063 + 30;
        x = (x ^ (x >>> 5)) * 1000065 + 31;
        return x;
    }

    static int action(int x) { return big(x) + 1; }
    static int level3(int x) { return action(x ^ 3); }
    static int level2(int x) { return level3(x + 2); }
    static int level1(int x) { return level2(x * 5); }
    static int negate(int x) { return ~x; }

    static int boxed(int x) {
        last = Integer.valueOf(x);
        return x + 1;
    }

    // The handle is known to be constant only after the loop has been parsed.
    static int throughHandle(int x) throws Throwable {
        MethodHandle handle = NEGATE;
        for (int i = 0; i < 1; i++) {
            if (i > 0) handle = null;
        }
        return (int) handle.invokeExact(x);
    }

    static int start(int x) throws Throwable {
        for (int i = 0; i < 100; i++) {
            x = level1(x);
            x = boxed(x) + SHAPES[i & 1].area(x);
            x = throughHandle(LAMBDA.applyAsInt(x));
        }
        return x;
    }

    public static void main(String[] args) throws Throwable {
        int x = 1;
        for (int left = Integer.parseInt(args[0]); left > 0; left--) {
            x = start(x);
        }
        System.out.println(x);
    }
}
