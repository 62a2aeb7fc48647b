import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Computes, allocates, blocks, parks, waits and sleeps, each in a method of its own. */
public class Costs {
    static final class Account {}

    static final Account account = new Account();
    static volatile Object kept;
    static volatile long sink;

    // The simple names of the two parameters are the same.
    static void format(java.util.Date date) {
        for (int i = 0; i < 1000; i++) kept = new long[64];
    }

    static void format(java.sql.Date date) {
        for (int i = 0; i < 1000; i++) kept = new byte[512];
    }

    static void compute() {
        for (int i = 0; i < 100_000; i++) sink += i;
    }

    static void work() {
        long end = System.nanoTime() + 300_000_000;
        while (System.nanoTime() < end) {
            compute();
            format(new java.util.Date(0));
            format(new java.sql.Date(0));
        }
    }

    static void withdraw() {
        synchronized (account) {
            sink++;
        }
    }

    static void pause() {
        LockSupport.parkNanos(account, 30_000_000);
    }

    static void hold(CountDownLatch isHeld, long milliseconds) throws InterruptedException {
        synchronized (account) {
            isHeld.countDown();
            Thread.sleep(milliseconds);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        for (long milliseconds : new long[] {60, 120}) {
            CountDownLatch isHeld = new CountDownLatch(1);
            Thread teller = new Thread(() -> {
                while (isHeld.getCount() > 0) Thread.yield();
                withdraw();
                pause();
            }, "teller");
            teller.start();
            hold(isHeld, milliseconds);
            teller.join();
        }
        Thread worker = new Thread(Costs::work, "worker");
        worker.start();
        worker.join();
    }
}
