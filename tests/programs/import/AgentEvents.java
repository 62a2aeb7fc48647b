import java.nio.file.Path;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;
import jdk.jfr.Timespan;

/** Writes known numbers of events with the names and fields that async-profiler gives them. */
public class AgentEvents {
    @Name("profiler.WallClockSample")
    static class Batch extends Event {
        int samples = 1000;

        @Timespan(Timespan.SECONDS)
        long timeSpan = 100;
    }

    @Name("jdk.ExecutionSample")
    static class Sample extends Event {
        String state;
    }

    @Name("profiler.Malloc")
    static class Malloc extends Event {
        long size = 4096;
    }

    @Name("profiler.Free")
    static class Free extends Event {}

    @Name("shop.Order")
    static class Order extends Event {}

    static void record(String file, Runnable work) throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            work.run();
            recording.stop();
            recording.dump(Path.of(file));
        }
    }

    public static void main(String[] args) throws Exception {
        record("no-cost.jfr", () -> {
            new Free().commit();
            new Order().commit();
            new Order().commit();
        });
        record("agent.jfr", () -> {
            new Batch().commit();
            new Malloc().commit();
            new Malloc().commit();
            new Order().commit();
            for (String state : new String[] {"DEFAULT", "RUNNABLE", "SLEEPING", "SLEEPING"}) {
                Sample sample = new Sample();
                sample.state = "STATE_" + state;
                sample.commit();
            }
        });
    }
}
