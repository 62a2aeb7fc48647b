import java.util.*;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Each method slow_X has a fault, fixed_X has the remedy applied, and alike_X only looks as if it
 * had the fault. A comment on the line at fault gives the kind and words of the remedy.
 */
public class Causes {
    static final int SIZE = 1000;
    static volatile Object kept;

    interface Shape { int sides(); }
    static final class Circle implements Shape { public int sides() { return 1; } }
    static final class Lens implements Shape { public int sides() { return 2; } }
    static final class Triangle implements Shape { public int sides() { return 3; } }
    static final class Square implements Shape { public int sides() { return 4; } }

    static Shape[] shapes(int kinds) {
        Shape[] all = {new Circle(), new Lens(), new Triangle(), new Square()};
        return new Random(1).ints(SIZE, 0, kinds).mapToObj(kind -> all[kind]).toArray(Shape[]::new);
    }

    static long slow_call(Shape[] shapes) {
        long sum = 0;
        for (Shape shape : shapes) {
            sum += shape.sides(); //~ megamorphic: instanceof
        }
        return sum;
    }

    static long fixed_call(Shape[] shapes) {
        long sum = 0;
        for (Shape shape : shapes) {
            if (shape instanceof Circle circle) sum += circle.sides();
            else if (shape instanceof Lens lens) sum += lens.sides();
            else sum += shape.sides();
        }
        return sum;
    }

    static long alike_call(Shape[] shapes) {
        long sum = 0;
        for (Shape shape : shapes) {
            sum += shape.sides();
        }
        return sum;
    }

    static final class Range {
        final long low, high, step, scale;
        Range(long low, long high) { this.low = low; this.high = high; step = 1; scale = 2; }
    }

    /** Its rare path makes it too long for C2 to inline. */
    static long width(Range range) {
        if (range.step == 0) {
            long x = range.low, y = range.high, z = range.scale;
            x = x * 31 + y / 3 + z / 5; y = y * 37 + z / 7 + x / 9; z = z * 41 + x / 11 + y / 13;
            x = x * 43 + y / 3 + z / 5; y = y * 47 + z / 7 + x / 9; z = z * 53 + x / 11 + y / 13;
            x = x * 59 + y / 3 + z / 5; y = y * 61 + z / 7 + x / 9; z = z * 67 + x / 11 + y / 13;
            x = x * 71 + y / 3 + z / 5; y = y * 73 + z / 7 + x / 9; z = z * 79 + x / 11 + y / 13;
            x = x * 83 + y / 3 + z / 5; y = y * 89 + z / 7 + x / 9; z = z * 97 + x / 11 + y / 13;
            x = x * 19 + y / 3 + z / 5; y = y * 23 + z / 7 + x / 9; z = z * 29 + x / 11 + y / 13;
            return x + y + z;
        }
        return range.high - range.low;
    }

    static long shortWidth(Range range) {
        return range.step == 0 ? width(range) : range.high - range.low;
    }

    static long slow_escape(long[] values) {
        long sum = 0;
        for (long value : values) {
            Range range = new Range(value, sum); //~ allocation: split off its rare paths
            sum ^= width(range);
        }
        return sum;
    }

    static long fixed_escape(long[] values) {
        long sum = 0;
        for (long value : values) {
            Range range = new Range(value, sum);
            sum ^= shortWidth(range);
        }
        return sum;
    }

    static long slow_boxing(long[] values, Long[] totals) {
        for (int i = 0; i < values.length; i++) {
            totals[i & 15] = values[i] + 1000; //~ allocation: primitive
        }
        return totals[0];
    }

    static long fixed_boxing(long[] values, long[] totals) {
        for (int i = 0; i < values.length; i++) {
            totals[i & 15] = values[i] + 1000;
        }
        return totals[0];
    }

    static long slow_growth(Shape[] shapes) {
        ArrayList<Shape> list = new ArrayList<>();
        for (Shape shape : shapes) {
            list.add(shape); //~ allocation: capacity
        }
        return list.size();
    }

    static long fixed_growth(Shape[] shapes) {
        ArrayList<Shape> list = new ArrayList<>(shapes.length);
        for (Shape shape : shapes) {
            list.add(shape);
        }
        return list.size();
    }

    static long slow_buffer(int round) {
        byte[] buffer = new byte[16384]; //~ allocation: reuse
        buffer[round & 1023] = 1;
        return buffer[7];
    }

    static long fixed_buffer(int round, byte[] buffer) {
        buffer[round & 1023] = 1;
        return buffer[7];
    }

    static final class Odd extends RuntimeException {
        Odd() { super("odd"); }
        Odd(boolean hasTrace) { super("odd", null, false, hasTrace); }
    }

    static long slow_throw(long value) {
        try {
            if (value % 2 != 0) throw new Odd(); //~ exception: writableStackTrace
            return value;
        } catch (Odd odd) {
            return 0;
        }
    }

    static long fixed_throw(long value) {
        try {
            if (value % 2 != 0) throw new Odd(false);
            return value;
        } catch (Odd odd) {
            return 0;
        }
    }

    static long churn(long value) {
        for (int i = 0; i < 2_000_000; i++) value = value * 31 + (value >> 7);
        return value;
    }

    static long shared;
    static final ReentrantLock LOCK = new ReentrantLock();

    static long slow_monitor(long value) {
        synchronized (Causes.class) { return shared += churn(value); } //~ lock: outside
    }

    static long fixed_monitor(long value) {
        long result = churn(value);
        synchronized (Causes.class) { return shared += result; }
    }

    static long slow_lock(long value) {
        LOCK.lock(); //~ lock: outside
        try { return shared += churn(value); } finally { LOCK.unlock(); }
    }

    static long fixed_lock(long value) {
        long result = churn(value);
        LOCK.lock();
        try { return shared += result; } finally { LOCK.unlock(); }
    }

    /** It parks too, but for work and not for a lock. */
    static long alike_idle(long value) {
        java.util.concurrent.locks.LockSupport.parkNanos(5_000_000);
        return value;
    }

    interface Round { long run(int round); }

    static void repeat(int rounds, Round work) {
        long sum = 0;
        for (int round = 0; round < rounds; round++) sum += work.run(round);
        kept = sum;
    }

    static void inThreads(Round work) throws InterruptedException {
        Thread[] threads = new Thread[3];
        for (int i = 0; i < threads.length; i++) (threads[i] = new Thread(() -> repeat(25, work))).start();
        for (Thread thread : threads) thread.join();
    }

    public static void main(String[] args) throws InterruptedException {
        Shape[] four = shapes(4), two = shapes(2);
        long[] values = new Random(1).longs(SIZE, 0, 1000).toArray(), totals = new long[16];
        Long[] boxes = new Long[16];
        byte[] buffer = new byte[16384];
        repeat(100_000, round -> slow_call(four));
        repeat(100_000, round -> fixed_call(four));
        repeat(100_000, round -> alike_call(two));
        repeat(60_000, round -> slow_escape(values));
        repeat(60_000, round -> fixed_escape(values));
        repeat(80_000, round -> slow_boxing(values, boxes));
        repeat(80_000, round -> fixed_boxing(values, totals));
        repeat(100_000, round -> slow_growth(four));
        repeat(100_000, round -> fixed_growth(four));
        repeat(200_000, round -> slow_buffer(round));
        repeat(200_000, round -> fixed_buffer(round, buffer));
        repeat(1_500_000, round -> slow_throw(round));
        repeat(1_500_000, round -> fixed_throw(round));
        inThreads(Causes::slow_monitor);
        inThreads(Causes::fixed_monitor);
        inThreads(Causes::slow_lock);
        inThreads(Causes::fixed_lock);
        inThreads(Causes::alike_idle);
    }
}
