//! Reads `jit-PID.dump`, perf's binary log of the code that a runtime loads and moves.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use object::Endianness;
use rustc_hash::FxHashMap;

use super::code::{Code, Site};
use super::{Error, GeneratedCode, Warning, v8};
use stacks::{Function, Location};

const MAGIC: u64 = 0x4a69_5444;
const FILE_HEADER_SIZE: u64 = 40;
const RECORD_HEADER_SIZE: u64 = 16;
/// Fewer bytes than this at the end of a record are padding.
const RECORD_ALIGNMENT: usize = 8;
/// A record holds one function's machine code or line table.
const MAX_RECORD_SIZE: u64 = 64 << 20;
/// The flag for times in processor cycles, which samples do not have.
const CYCLE_TIMES: u64 = 1;

const CODE_LOAD: u64 = 0;
const CODE_MOVE: u64 = 1;
const DEBUG_INFO: u64 = 2;

/// V8 shifts its line tables by the size of the ELF header that `perf inject` puts before code.
const V8_LINE_SHIFT: u64 = 0x40;

impl GeneratedCode {
    /// Reads a jitdump file, whose clock is that of `perf record -k mono`.
    pub fn from_jitdump(reader: impl Read) -> Result<Self, Error> {
        let mut reader = BufReader::new(reader);
        let mut bytes = Vec::new();
        read_up_to(&mut reader, FILE_HEADER_SIZE, &mut bytes)?;
        let (mut dump, mut offset) = Dump::start(&bytes).ok_or(Error::NotJitdump)?;
        io::copy(&mut reader.by_ref().take(offset - FILE_HEADER_SIZE), &mut io::sink())?;
        while read_up_to(&mut reader, RECORD_HEADER_SIZE, &mut bytes)? > 0 {
            let header = dump.record_header(&bytes);
            let body_size = header.as_ref().map_or(0, |header| header.body_size);
            if RECORD_HEADER_SIZE + body_size > MAX_RECORD_SIZE {
                let limit = MAX_RECORD_SIZE;
                dump.generated.warnings.push(Warning::RecordTooLarge { offset, limit });
                break;
            }
            let is_whole = read_up_to(&mut reader, body_size, &mut bytes)? == body_size;
            let header = header.filter(|_| is_whole);
            if header.and_then(|header| dump.record(&header, &bytes)).is_none() {
                dump.generated.warnings.push(Warning::CutOff(offset));
                break;
            }
            offset += RECORD_HEADER_SIZE + body_size;
        }
        Ok(dump.generated)
    }
}

fn read_up_to(reader: &mut impl Read, size: u64, bytes: &mut Vec<u8>) -> io::Result<u64> {
    bytes.clear();
    reader.take(size).read_to_end(bytes).map(|read| read as u64)
}

struct Dump {
    generated: GeneratedCode,
    endian: Endianness,
    has_times: bool,
    /// Line tables come before their code, and wait here by its address.
    line_tables: FxHashMap<u64, Vec<(u64, Location)>>,
}

struct RecordHeader {
    kind: u64,
    body_size: u64,
    time: u64,
}

impl Dump {
    /// Reads the file header, and gives the offset of the first record.
    fn start(bytes: &[u8]) -> Option<(Self, u64)> {
        let endian = [Endianness::Little, Endianness::Big]
            .into_iter()
            .find(|&endian| Fields { bytes, endian }.numbers([4]) == Some([MAGIC]))?;
        let [_magic, _version, size, _machine, _pad, _pid, _time, flags] =
            Fields { bytes, endian }.numbers([4, 4, 4, 4, 4, 4, 8, 8])?;
        let dump = Self {
            generated: GeneratedCode::new("[jit]"),
            endian,
            has_times: flags & CYCLE_TIMES == 0,
            line_tables: FxHashMap::default(),
        };
        (size >= FILE_HEADER_SIZE).then_some((dump, size))
    }

    fn record_header(&self, bytes: &[u8]) -> Option<RecordHeader> {
        let [kind, size, time] = Fields { bytes, endian: self.endian }.numbers([4, 4, 8])?;
        let body_size = size.checked_sub(RECORD_HEADER_SIZE)?;
        Some(RecordHeader { kind, body_size, time: if self.has_times { time } else { 0 } })
    }

    fn record(&mut self, header: &RecordHeader, bytes: &[u8]) -> Option<()> {
        let mut fields = Fields { bytes, endian: self.endian };
        match header.kind {
            CODE_LOAD => {
                let [_pid, _tid, _vma, address, size, _index] =
                    fields.numbers([4, 4, 8, 8, 8, 8])?;
                let code = self.code(address, &String::from_utf8_lossy(fields.string()?));
                self.generated.load(code, size, header.time);
            }
            CODE_MOVE => {
                let [_pid, _tid, _vma, from, to] = fields.numbers([4, 4, 8, 8, 8])?;
                self.generated.timeline.relocate(from, to, header.time);
            }
            DEBUG_INFO => {
                let [address, count] = fields.numbers([8, 8])?;
                self.line_tables.insert(address, line_table(fields, address, count));
            }
            _ => {}
        }
        Some(())
    }

    fn code(&mut self, address: u64, name: &str) -> Code {
        let table = self.line_tables.remove(&address).unwrap_or_default();
        let (function, shift) = match v8::perf_symbol(name) {
            Some(function) => (function, V8_LINE_SHIFT),
            None => {
                let file = table.first().and_then(|(_, location)| location.file.clone());
                let mut function = Function::from_name(name);
                function.file = file.or(function.file);
                (function, 0)
            }
        };
        let sites = table.into_iter().map(|(offset, location)| {
            (offset.saturating_sub(shift), Site { location, within: None })
        });
        let mut code = Code::new(address, function.into());
        code.set_source(sites.collect(), Vec::new());
        code
    }
}

/// Reads the entries of a debug info record, each with its offset from `start`.
///
/// V8 writes some file names from freed memory, so that they begin with garbage, NULs included.
/// Such a name runs up to the next address in the code, and stands for the function's own file.
fn line_table(mut fields: Fields<'_>, start: u64, count: u64) -> Vec<(u64, Location)> {
    let offset_of = |address: u64| address.checked_sub(start).filter(|&o| o < MAX_RECORD_SIZE);
    let at_entry =
        |mut fields: Fields<'_>| fields.numbers([8]).and_then(|[a]| offset_of(a)).is_some();
    let mut table = Vec::<(u64, Location)>::new();
    for _ in 0..count {
        let Some([address, line, column]) = fields.numbers([8, 4, 4]) else { break };
        let mut name = fields.string().and_then(|name| str::from_utf8(name).ok());
        while !at_entry(fields)
            && fields.bytes.len() >= RECORD_ALIGNMENT
            && fields.string().is_some()
        {
            name = None;
        }
        let previous = table.last().and_then(|(_, location)| location.file.clone());
        let file = name
            .map(|name| previous.filter(|file| **file == *name).unwrap_or_else(|| Arc::from(name)));
        let location = Location::new(file, line as u32).at_column(column as u32);
        table.extend(offset_of(address).map(|offset| (offset, location)));
    }
    table
}

/// The unread rest of a header or record.
#[derive(Clone, Copy)]
struct Fields<'a> {
    bytes: &'a [u8],
    endian: Endianness,
}

impl<'a> Fields<'a> {
    /// Reads unsigned integers of these sizes in bytes.
    fn numbers<const N: usize>(&mut self, sizes: [usize; N]) -> Option<[u64; N]> {
        let mut numbers = [0; N];
        for (number, size) in numbers.iter_mut().zip(sizes) {
            let bytes = self.bytes.split_off(..size)?.iter();
            let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
            *number = match self.endian {
                Endianness::Little => bytes.rfold(0, append),
                Endianness::Big => bytes.fold(0, append),
            };
        }
        Some(numbers)
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let length = memchr::memchr(0, self.bytes)?;
        self.bytes.split_off(..=length).map(|string| &string[..length])
    }
}
