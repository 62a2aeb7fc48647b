/** Faults of a whole method or a whole run. The argument chooses one, or its remedy. */
public class Tiers {
    static long sum;

    static long loop(int[] values) {
        long total = 0;
        for (int value : values) total += value / 3;
        return total;
    }

    /** Objects live for a while, so a small young generation has to copy them all. */
    static void garbage() {
        long[][] recent = new long[100_000][];
        for (int i = 0; i < 30_000_000; i++) recent[i % recent.length] = new long[4];
    }

    static void collect() {
        long[][] all = new long[300_000][4];
        int[] values = new int[1000];
        for (int i = 0; i < 200_000; i++) {
            sum += loop(values) + all[i].length;
            if (i % 10_000 == 0) System.gc();
        }
    }

    static void phases(boolean isWarmedUp) {
        for (int i = 0; isWarmedUp && i < 4000; i++) sum += Generated.step(i % 40, i);
        for (int phase = 0; phase < 40; phase++) {
            for (int i = 0; i < 30_000; i++) sum += Generated.step(phase, i);
        }
    }

    public static void main(String[] args) {
        int[] values = new int[1000];
        switch (args[0]) {
            case "huge" -> { for (int i = 0; i < 100_000; i++) sum += Generated.huge(i); }
            case "split" -> { for (int i = 0; i < 100_000; i++) sum += Generated.second(Generated.first(i)); }
            case "loop" -> { for (int i = 0; i < 100_000; i++) sum += loop(values); }
            case "long-loop" -> { for (int i = 0; i < 400_000; i++) sum += loop(values); }
            case "phases", "warmed" -> phases(args[0].equals("warmed"));
            case "garbage" -> garbage();
            default -> collect();
        }
    }
}
