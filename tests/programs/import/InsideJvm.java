import java.io.FileOutputStream;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import jdk.jfr.Recording;

/** Records itself while the JVM works on its behalf, and prints what the JVM's counters say. */
public class InsideJvm {
    static volatile Object kept;
    static volatile long sink;

    static void allocate(int arrays) {
        for (int i = 0; i < arrays; i++) kept = new byte[10_000];
    }

    // Nearly all the time goes into the stack trace, which the JVM fills in and never samples.
    static void fail(int depth) {
        if (depth > 0) fail(depth - 1);
        else for (int i = 0; i < 1000; i++) kept = new IllegalStateException();
    }

    static int surprise(int value) {
        if (value < 0) return (int) sink;
        return value * 3;
    }

    static void waitForInput() throws Exception {
        try (FileOutputStream file = new FileOutputStream("data")) {
            file.write(1);
        }
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket peer = server.accept()) {
            peer.getOutputStream().write(1);
            sink += client.getInputStream().read();
        }
    }

    public static void main(String[] args) throws Exception {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        allocate(200_000);
        try (Recording recording = new Recording()) {
            for (String name : List.of("ActiveSetting", "CPUInformation", "GarbageCollection", "ThreadStart")) {
                recording.enable("jdk." + name);
            }
            for (String name : List.of("FileWrite", "SocketRead", "SocketWrite")) {
                recording.enable("jdk." + name).withThreshold(Duration.ZERO).withStackTrace();
            }
            recording.enable("jdk.Deoptimization").withoutStackTrace();
            recording.enable("jdk.ObjectAllocationSample").with("throttle", "100/s");
            recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(10));
            recording.enable("jdk.ThreadCPULoad").withPeriod(Duration.ofMillis(250));
            recording.enable("jdk.ExceptionStatistics").withPeriod(Duration.ofMillis(250));
            recording.start();
            Thread.sleep(600);

            long cpuTime = threads.getCurrentThreadCpuTime();
            long allocated = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 200_000; i++) sink += surprise(i);
            sink += surprise(-1);
            waitForInput();
            for (int i = 0; i < 50; i++) fail(600);
            cpuTime = threads.getCurrentThreadCpuTime() - cpuTime;
            allocated = threads.getCurrentThreadAllocatedBytes() - allocated;
            System.out.printf("{\"cpu_time\": %d, \"allocated\": %d}%n", cpuTime, allocated);

            Thread.sleep(600);
            recording.stop();
            recording.dump(Path.of("inside.jfr"));
        }
    }
}
