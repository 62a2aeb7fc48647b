//! Builds perf.data files and pipes, for what cannot be recorded on an ordinary machine and for
//! tests that must not depend on where samples fall.
//!
//! This follows `linux/perf_event.h` and shares no code with the reader.

const IP: u64 = 1 << 0;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDR: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALLCHAIN: u64 = 1 << 5;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const RAW: u64 = 1 << 10;
const BRANCH_STACK: u64 = 1 << 11;
const REGS_USER: u64 = 1 << 12;
const STACK_USER: u64 = 1 << 13;
const IDENTIFIER: u64 = 1 << 16;
const WEIGHT_STRUCT: u64 = 1 << 24;

const MISC_KERNEL: u16 = 1;
const MISC_USER: u16 = 2;
const ATTR_SIZE: usize = 128;
const FILE_HEADER_SIZE: usize = 104;

/// Marks the start of the kernel's part of a call chain.
pub const CONTEXT_KERNEL: u64 = -128_i64 as u64;
/// Marks the start of the user's part of a call chain.
pub const CONTEXT_USER: u64 = -512_i64 as u64;

/// An event, and what its samples hold beyond an address, a thread, a time and a CPU.
#[derive(Clone, Debug)]
pub struct Event {
    name: String,
    /// The type and config of its attribute, unless it is a tracepoint.
    counter: (u32, u64),
    parts: u64,
    fixed_period: u64,
    registers: u64,
    format: Option<String>,
}

impl Event {
    /// An event with periods and frame-pointer call chains.
    pub fn new(name: &str) -> Self {
        let parts = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN;
        let (hardware, software) = (0, 1);
        let counter = match name.split([':', '/']).next() {
            Some("cpu-clock") => (software, 0),
            Some("context-switches") => (software, 3),
            Some("offcpu-time") => (software, 10),
            _ => (hardware, 0),
        };
        Self { name: name.to_owned(), counter, parts, fixed_period: 1, registers: 0, format: None }
    }

    /// As the term `name=` records it.
    pub fn renamed(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// As `-c` records it: the period is in the attribute alone.
    pub fn every(self, fixed_period: u64) -> Self {
        Self { parts: self.parts & !PERIOD, fixed_period, ..self }
    }

    /// As `perf mem` records it: with addresses and weights.
    pub fn with_weights(self) -> Self {
        Self { parts: self.parts | ADDR | WEIGHT_STRUCT, ..self }
    }

    /// As `--call-graph lbr` records it.
    pub fn with_branch_calls(self) -> Self {
        Self { parts: self.parts | BRANCH_STACK, ..self }
    }

    /// As `:S` records it: with the counters of all events.
    pub fn with_counters(self) -> Self {
        Self { parts: self.parts | READ, ..self }
    }

    /// With the user's registers, in perf's numbering, of which `mask` has a bit each.
    pub fn with_registers(self, mask: u64) -> Self {
        Self { parts: self.parts | REGS_USER, registers: mask, ..self }
    }

    /// As `--call-graph dwarf` records it, together with [`Self::with_registers`].
    pub fn with_stack_copies(self) -> Self {
        Self { parts: self.parts | STACK_USER, ..self }
    }

    /// As `--off-cpu` records it since perf 6.16: with a payload, which holds all that matters.
    pub fn with_payload(self) -> Self {
        Self { parts: self.parts | RAW, ..self }
    }

    /// A tracepoint, with these `field:` lines in its format.
    pub fn with_fields(self, fields: &str) -> Self {
        Self { parts: self.parts | RAW, format: Some(fields.to_owned()), ..self }
    }
}

/// A sample. The parts that its event does not record are ignored.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "the parts have perf's names")]
pub struct Sample {
    pub event: usize,
    pub pid: i32,
    pub tid: i32,
    pub cpu: u32,
    pub period: u64,
    /// Innermost first, with context markers.
    pub chain: Vec<u64>,
    /// The first address of the chain, unless this is set.
    pub ip: Option<u64>,
    pub addr: u64,
    pub weight: u64,
    pub raw: Vec<u8>,
    pub counters: Vec<u64>,
    pub branch_calls: Vec<u64>,
    pub registers: Vec<u64>,
    pub stack: Vec<u8>,
}

impl Sample {
    /// A sample of the first event in the main thread of `pid`. `addresses` are innermost first,
    /// and those with the top bit set are the kernel's.
    pub fn new(pid: i32, period: u64, addresses: &[u64]) -> Self {
        let (kernel, user) =
            addresses.split_at(addresses.iter().take_while(|at| *at >> 63 == 1).count());
        let parts = [(CONTEXT_KERNEL, kernel), (CONTEXT_USER, user)]
            .into_iter()
            .filter(|part| !part.1.is_empty());
        let chain = parts.flat_map(|(marker, part)| [&[marker], part].concat()).collect();
        Self { pid, tid: pid, period, chain, ..Self::default() }
    }
}

/// Bytes in one byte order.
#[derive(Clone, Default)]
struct Writer {
    bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Writer {
    fn fresh(&self) -> Self {
        Self { bytes: Vec::new(), ..*self }
    }

    fn int(&mut self, value: u64, size: usize) -> &mut Self {
        let (big, little) = (value.to_be_bytes(), value.to_le_bytes());
        self.raw(if self.is_big_endian { &big[8 - size..] } else { &little[..size] })
    }

    fn u32s(&mut self, values: &[u32]) -> &mut Self {
        values.iter().fold(self, |writer, &value| writer.int(value.into(), 4))
    }

    fn u64s(&mut self, values: &[u64]) -> &mut Self {
        values.iter().fold(self, |writer, &value| writer.int(value, 8))
    }

    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    fn padded(&mut self, bytes: &[u8], size: usize) -> &mut Self {
        self.raw(bytes).raw(&vec![0; size - bytes.len()])
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.padded(name.as_bytes(), (name.len() + 1).next_multiple_of(8))
    }

    fn sized_name(&mut self, name: &str) -> &mut Self {
        self.int((name.len() as u64 + 1).next_multiple_of(8), 4).name(name)
    }

    fn record(&mut self, kind: u32, misc: u16, body: &[u8]) -> &mut Self {
        self.u32s(&[kind])
            .int(misc.into(), 2)
            .int(u16::try_from(body.len() + 8).unwrap().into(), 2)
            .raw(body)
    }
}

/// A recording under construction. Each record is a microsecond after the last.
#[derive(Clone)]
pub struct Builder {
    events: Vec<Event>,
    records: Writer,
    build_ids: Writer,
    architecture: String,
    release: String,
    time: u64,
    sample_times: Vec<u64>,
}

impl Builder {
    /// A little-endian recording from x86-64.
    pub fn new(events: impl IntoIterator<Item = Event>) -> Self {
        Self::for_machine("x86_64", events)
    }

    /// A recording from what `uname -m` calls `architecture`. `s390x` is big-endian.
    pub fn for_machine(architecture: &str, events: impl IntoIterator<Item = Event>) -> Self {
        let writer = Writer { bytes: Vec::new(), is_big_endian: architecture == "s390x" };
        Self {
            events: events.into_iter().collect(),
            records: writer.clone(),
            build_ids: writer,
            architecture: architecture.to_owned(),
            release: "6.1.0-example".to_owned(),
            time: 1_000_000_000,
            sample_times: Vec::new(),
        }
    }

    /// Sets the time of the next record, in nanoseconds.
    pub fn at(&mut self, time: u64) -> &mut Self {
        self.time = time;
        self
    }

    fn tick(&mut self) -> u64 {
        self.time += 1000;
        self.time - 1000
    }

    /// Adds a record of the kernel, other than a sample, whose body is `words`.
    pub fn record(&mut self, kind: u32, words: &[u64]) -> &mut Self {
        self.side_band(kind, 0, |body| body.u64s(words))
    }

    /// Adds one of perf's own records, which have no time.
    pub fn own_record(&mut self, kind: u32, body: &[u8]) -> &mut Self {
        self.records.record(kind, 0, body);
        self
    }

    fn side_band(
        &mut self,
        kind: u32,
        misc: u16,
        fill: impl FnOnce(&mut Writer) -> &mut Writer,
    ) -> &mut Self {
        let mut body = self.records.fresh();
        fill(&mut body).u64s(&[0, self.tick(), 0, id_of(0)]);
        self.records.record(kind, misc, &body.bytes);
        self
    }

    /// Takes thread `tid` of `pid` off its CPU.
    pub fn switch_out(&mut self, pid: i32, tid: i32, is_preempted: bool) -> &mut Self {
        self.switch(1 << 13 | u16::from(is_preempted) << 14, pid, tid)
    }

    /// Gives thread `tid` of `pid` a CPU.
    pub fn switch_in(&mut self, pid: i32, tid: i32) -> &mut Self {
        self.switch(0, pid, tid)
    }

    fn switch(&mut self, misc: u16, pid: i32, tid: i32) -> &mut Self {
        let mut trailer = self.records.fresh();
        trailer.u32s(&[pid as u32, tid as u32]).u64s(&[self.tick(), 0, id_of(0)]);
        self.records.record(14, misc, &trailer.bytes);
        self
    }

    /// Names code that the kernel generated, such as a BPF program.
    pub fn kernel_symbol(&mut self, start: u64, length: u32, name: &str) -> &mut Self {
        self.side_band(17, 0, |body| body.u64s(&[start]).u32s(&[length, 0]).name(name))
    }

    /// Maps the start of a file at `start`, as `--buildid-mmap` records it.
    pub fn mmap_build(
        &mut self,
        pid: i32,
        start: u64,
        length: u64,
        path: &str,
        id: &[u8],
    ) -> &mut Self {
        self.side_band(10, MISC_USER | 1 << 14, |body| {
            body.u32s(&[pid as u32; 2]).u64s(&[start, length, 0]);
            body.padded(&[id.len() as u8], 4).padded(id, 20).u32s(&[5, 2]).name(path)
        })
    }

    /// Ends a round of perf over the CPUs' buffers.
    pub fn round(&mut self) -> &mut Self {
        self.own_record(68, &[])
    }

    /// Names a thread.
    pub fn comm(&mut self, pid: i32, tid: i32, name: &str) -> &mut Self {
        self.side_band(3, 0, |body| body.u32s(&[pid as u32, tid as u32]).name(name))
    }

    /// Starts a new program in a process.
    pub fn exec(&mut self, pid: i32, name: &str) -> &mut Self {
        self.side_band(3, 1 << 13, |body| body.u32s(&[pid as u32; 2]).name(name))
    }

    /// Starts thread `tid` of `pid` from the main thread of `parent`.
    pub fn fork(&mut self, parent: i32, pid: i32, tid: i32) -> &mut Self {
        self.side_band(7, 0, |body| {
            body.u32s(&[pid, parent, tid, parent].map(|id| id as u32)).u64s(&[0])
        })
    }

    /// Ends a thread.
    pub fn exit(&mut self, pid: i32, tid: i32) -> &mut Self {
        self.side_band(4, 0, |body| body.u32s(&[pid as u32, 1, tid as u32, 1]).u64s(&[0]))
    }

    /// Maps `length` bytes of code from `offset` in `path` at `start`.
    pub fn mmap(
        &mut self,
        pid: i32,
        start: u64,
        length: u64,
        offset: u64,
        path: &str,
    ) -> &mut Self {
        self.side_band(10, MISC_USER, |body| {
            body.u32s(&[pid as u32; 2])
                .u64s(&[start, length, offset, 0, 0, 0])
                .u32s(&[5, 2])
                .name(path)
        })
    }

    /// Maps the kernel, whose `_text` is at `start`.
    pub fn kernel(&mut self, start: u64, length: u64) -> &mut Self {
        self.kernel_mmap([start, length, start], "[kernel.kallsyms]_text")
    }

    /// Maps a kernel module.
    pub fn module(&mut self, start: u64, length: u64, path: &str) -> &mut Self {
        self.kernel_mmap([start, length, 0], path)
    }

    fn kernel_mmap(&mut self, place: [u64; 3], name: &str) -> &mut Self {
        self.side_band(1, MISC_KERNEL, |body| body.u32s(&[u32::MAX, 0]).u64s(&place).name(name))
    }

    /// Lists the build id of a path, of a module or of `[kernel.kallsyms]`.
    pub fn build_id(&mut self, path: &str, id: &[u8]) -> &mut Self {
        let in_kernel = path.starts_with("[kernel") || path.ends_with(".ko");
        let mut body = self.records.fresh();
        body.u32s(&[u32::MAX]).padded(id, 20).padded(&[id.len() as u8], 4).name(path);
        self.build_ids.record(
            67,
            1 << 15 | if in_kernel { MISC_KERNEL } else { MISC_USER },
            &body.bytes,
        );
        self
    }

    /// Adds a sample.
    pub fn sample(&mut self, sample: &Sample) -> &mut Self {
        let time = self.tick();
        self.sample_times.push(time);
        let ip = sample.ip.or(sample.chain.get(1).copied()).unwrap_or(0);
        let mut body = self.records.fresh();
        body.u64s(&[id_of(sample.event), ip])
            .u32s(&[sample.pid as u32, sample.tid as u32])
            .u64s(&[time]);
        let has = |part| self.events[sample.event].parts & part != 0;
        body.u64s(has(ADDR).then_some(sample.addr).as_slice()).u32s(&[sample.cpu, 0]);
        body.u64s(has(PERIOD).then_some(sample.period).as_slice());
        if has(READ) {
            body.u64s(&[sample.counters.len() as u64]);
            for (event, &value) in sample.counters.iter().enumerate() {
                body.u64s(&[value, id_of(event)]);
            }
        }
        body.u64s(&[sample.chain.len() as u64]).u64s(&sample.chain);
        if has(RAW) {
            let size = (sample.raw.len() + 4).next_multiple_of(8) - 4;
            body.u32s(&[size as u32]).padded(&sample.raw, size);
        }
        if has(BRANCH_STACK) {
            body.u64s(&[sample.branch_calls.len() as u64]);
            body.u64s(&Vec::from_iter(sample.branch_calls.iter().flat_map(|&call| [call, 0, 0])));
        }
        if has(REGS_USER) {
            body.u64s(&[2]).u64s(&sample.registers);
        }
        if has(STACK_USER) {
            let size = sample.stack.len() as u64;
            body.u64s(&[size]).raw(&sample.stack).u64s((size > 0).then_some(size).as_slice());
        }
        body.u64s(has(WEIGHT_STRUCT).then_some(sample.weight).as_slice());
        self.records.record(9, if ip >> 63 == 1 { MISC_KERNEL } else { MISC_USER }, &body.bytes);
        self
    }

    /// Packs the records so far into compressed ones that hold `chunk` bytes each, as `-z` does.
    pub fn compress(&mut self, chunk: usize) -> &mut Self {
        let packed = zstd::encode_all(&std::mem::take(&mut self.records.bytes)[..], 1).unwrap();
        packed.chunks(chunk).fold(self, |builder, chunk| builder.own_record(81, chunk))
    }

    /// The recording as `perf record -o FILE` writes it.
    pub fn file(&self) -> Vec<u8> {
        let count = self.events.len();
        let attrs = FILE_HEADER_SIZE + 8 * count;
        let records = attrs + (ATTR_SIZE + 16) * count;
        let mut features = self.features();
        features.extend(self.tracing_data().map(|data| (1, data)));
        features.push((2, self.build_ids.bytes.clone()));
        let times = self.sample_times.iter().min().zip(self.sample_times.iter().max());
        features.extend(
            times.map(|(&first, &last)| {
                (21, self.records.fresh().u64s(&[first, last]).bytes.clone())
            }),
        );
        features.sort();

        let mut file = self.magic(FILE_HEADER_SIZE);
        let places =
            [ATTR_SIZE + 16, attrs, records - attrs, records, self.records.bytes.len(), 0, 0];
        file.u64s(&places.map(|place| place as u64));
        file.u64s(&[features.iter().map(|(feature, _)| 1 << feature).sum(), 0, 0, 0]);
        file.u64s(&Vec::from_iter((0..count).map(id_of)));
        for event in 0..count {
            file.raw(&self.attr(event)).u64s(&[(FILE_HEADER_SIZE + 8 * event) as u64, 8]);
        }
        file.raw(&self.records.bytes);
        let mut offset = (file.bytes.len() + 16 * features.len()) as u64;
        for (_, data) in &features {
            file.u64s(&[offset, data.len() as u64]);
            offset += data.len() as u64;
        }
        features.iter().fold(&mut file, |file, (_, data)| file.raw(data));
        file.bytes
    }

    /// The recording as `perf record -o -` writes it, but with build ids.
    pub fn pipe(&self) -> Vec<u8> {
        let mut pipe = self.magic(16);
        for event in 0..self.events.len() {
            pipe.record(
                64,
                0,
                &self.records.fresh().raw(&self.attr(event)).u64s(&[id_of(event)]).bytes,
            );
        }
        for (feature, data) in self.features() {
            pipe.record(80, 0, &self.records.fresh().u64s(&[feature]).raw(&data).bytes);
        }
        if let Some(data) = self.tracing_data() {
            let size = data.len().next_multiple_of(8);
            pipe.record(66, 0, &self.records.fresh().u32s(&[size as u32, 0]).bytes)
                .padded(&data, size);
        }
        pipe.raw(&self.build_ids.bytes).raw(&self.records.bytes);
        pipe.bytes
    }

    fn magic(&self, header_size: usize) -> Writer {
        self.records.fresh().u64s(&[u64::from_le_bytes(*b"PERFILE2"), header_size as u64]).clone()
    }

    fn attr(&self, index: usize) -> Vec<u8> {
        let event = &self.events[index];
        let (kind, config) = if event.format.is_some() { (2, id_of(index)) } else { event.counter };
        let (read_group_with_ids, sample_id_all, user_call_stack) =
            (0b1100, 1_u64 << 18, 1 << 11 | 1);
        let flags =
            if self.records.is_big_endian { sample_id_all.reverse_bits() } else { sample_id_all };
        let mut attr = self.records.fresh();
        attr.u32s(&[kind, ATTR_SIZE as u32]).u64s(&[
            config,
            event.fixed_period,
            event.parts,
            read_group_with_ids,
            flags,
        ]);
        attr.u64s(&[
            0,
            0,
            0,
            if event.parts & BRANCH_STACK != 0 { user_call_stack } else { 0 },
            event.registers,
        ]);
        attr.bytes.resize(ATTR_SIZE, 0);
        attr.bytes
    }

    /// The host name, the kernel's release, the architecture and the names of the events.
    fn features(&self) -> Vec<(u64, Vec<u8>)> {
        let string = |text: &str| self.records.fresh().sized_name(text).bytes.clone();
        let mut names = self.records.fresh();
        names.u32s(&[self.events.len() as u32, ATTR_SIZE as u32]);
        for (index, event) in self.events.iter().enumerate() {
            names.raw(&self.attr(index)).u32s(&[1]).sized_name(&event.name).u64s(&[id_of(index)]);
        }
        vec![
            (3, string("example")),
            (4, string(&self.release)),
            (6, string(&self.architecture)),
            (12, names.bytes),
        ]
    }

    fn tracing_data(&self) -> Option<Vec<u8>> {
        let formats = self.events.iter().enumerate().filter_map(|(index, event)| {
            let (system, name) = event.name.split_once(':')?;
            Some((
                system,
                format!(
                    "name: {name}\nID: {}\nformat:\n{}\n",
                    id_of(index),
                    event.format.as_ref()?
                ),
            ))
        });
        let formats = Vec::from_iter(formats);
        let mut data = self.records.fresh();
        data.raw(b"\x17\x08\x44tracing0.6\0")
            .raw(&[self.records.is_big_endian.into(), 8])
            .u32s(&[4096]);
        data.raw(b"header_page\0")
            .u64s(&[0])
            .raw(b"header_event\0")
            .u64s(&[0])
            .u32s(&[0, formats.len() as u32]);
        for (system, format) in &formats {
            data.raw(system.as_bytes())
                .raw(&[0])
                .u32s(&[1])
                .u64s(&[format.len() as u64])
                .raw(format.as_bytes());
        }
        (!formats.is_empty()).then_some(data.bytes)
    }
}

fn id_of(event: usize) -> u64 {
    100 + event as u64
}
