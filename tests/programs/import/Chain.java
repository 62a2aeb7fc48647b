/** start > level1 > level2 > level3 > action, where the compiler inlines the levels into start. */
public class Chain {
    static int action(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum = sum * 31 + i;
        return sum;
    }

    static int level3(int n) {
        return action(n) + 1;
    }

    static int level2(int n) {
        return level3(n) ^ 2;
    }

    static int level1(int n) {
        return level2(n) + 3;
    }

    static int start(int rounds, long[][] unused) {
        int total = 0;
        for (int i = 0; i < rounds; i++) total += level1(2000 + i);
        return total;
    }

    public static void main(String[] args) {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000;
        int[] total = {0};
        Runnable round = () -> total[0] += start(20, null);
        while (System.nanoTime() < end) round.run();
        System.out.println(total[0]);
    }
}
