//! What a recording says about its JVM, and about how it was made.

use super::chunk::{Chunk, Value};

/// The facts of one run. A chunk need not repeat those of the chunks before it.
#[derive(Default)]
pub(super) struct Settings {
    pub(super) process_id: Option<i64>,
    /// What the JVM was asked to run.
    pub(super) command: Option<String>,
    /// The nanoseconds between the JVM's samples of Java code.
    pub(super) sampling_period: Option<u64>,
    /// The nanoseconds between the JVM's reports of each thread's load.
    pub(super) load_period: Option<u64>,
    /// The nanoseconds between async-profiler's samples of threads that run or wait.
    pub(super) wall_period: Option<u64>,
    /// Whether the JVM samples CPU time itself, as JDK 25 can.
    pub(super) samples_cpu_time: bool,
    /// Whether async-profiler wrote its samples of waiting threads as `jdk.ExecutionSample`.
    pub(super) samples_waiting_threads: bool,
    machine_processors: Option<u32>,
    container_processors: Option<u32>,
    /// The value of `-XX:ActiveProcessorCount`.
    chosen_processors: Option<u32>,
}

impl Settings {
    pub(super) fn process_id_in(chunk: &Chunk<'_>) -> Option<i64> {
        chunk.events_of("jdk.JVMInformation").next()?.field("pid")?.long()
    }

    pub(super) fn update(&mut self, chunk: &Chunk<'_>) {
        if let Some(jvm) = chunk.events_of("jdk.JVMInformation").next() {
            self.process_id = Self::process_id_in(chunk);
            let arguments = jvm.text_of("javaArguments");
            self.command = arguments.map(|text| format!("java {text}").trim_end().to_owned());
        }
        chunk.events_of("jdk.ActiveSetting").for_each(|setting| self.set(chunk, &setting));

        let count = |event: Value<'_>, field| event.field(field)?.number().filter(|&it| it > 0);
        for machine in chunk.events_of("jdk.CPUInformation") {
            self.machine_processors = count(machine, "hwThreads");
        }
        for container in chunk.events_of("jdk.ContainerConfiguration") {
            self.container_processors = count(container, "effectiveCpuCount");
        }
        for flag in chunk.events_of("jdk.IntFlag") {
            if flag.text_of("name").as_deref() == Some("ActiveProcessorCount") {
                self.chosen_processors = count(flag, "value");
            }
        }

        self.samples_cpu_time |= chunk.events_of("jdk.CPUTimeSample").next().is_some();
        self.samples_waiting_threads |= chunk
            .events_of("jdk.ExecutionSample")
            .any(|sample| sample.text_of("state").as_deref() == Some("STATE_SLEEPING"));
    }

    /// The number of processors that the JVM may use at most.
    pub(super) fn processors(&self) -> Option<u32> {
        self.chosen_processors.or(self.container_processors).or(self.machine_processors)
    }

    fn set(&mut self, chunk: &Chunk<'_>, setting: &Value<'_>) {
        let event = setting.field("id").and_then(Value::long);
        let event = event.and_then(|id| chunk.type_name(id.cast_unsigned()));
        let (Some(name), Some(value)) = (setting.text_of("name"), setting.text_of("value")) else {
            return;
        };
        let period = nanoseconds(&value);
        match (event, &*name) {
            (Some("jdk.ExecutionSample"), "period") => self.sampling_period = period,
            (Some("jdk.ThreadCPULoad"), "period") => self.load_period = period,
            (Some("jdk.ExecutionSample"), "wall") => self.wall_period = period.or(self.wall_period),
            // With `event=wall`, async-profiler has only this one interval.
            (Some("jdk.ExecutionSample"), "interval") => {
                self.wall_period = self.wall_period.or(period);
            }
            _ => {}
        }
    }
}

/// A period such as `10 ms`. async-profiler writes nanoseconds without a unit.
fn nanoseconds(period: &str) -> Option<u64> {
    let number = period.trim_end_matches(char::is_alphabetic);
    let unit: u64 = match &period[number.len()..] {
        "" | "ns" => 1,
        "us" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    unit.checked_mul(number.trim().parse().ok()?).filter(|&period| period > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_read_with_or_without_a_space() {
        let periods = ["10 ms", "2s", "20000000", "everyChunk", "0 ms", "-1"].map(nanoseconds);
        let expected = [Some(10_000_000), Some(2_000_000_000), Some(20_000_000), None, None, None];
        assert_eq!(periods, expected);
    }
}
