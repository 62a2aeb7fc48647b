//! The tracing data, which gives the layout of each tracepoint's payload.

use rustc_hash::FxHashMap;

use crate::Field;
use crate::cursor::{Cursor, Endian, text};
use crate::recording::Storage;

const MAGIC: &[u8] = b"\x17\x08\x44tracing";

#[derive(Debug)]
pub(crate) struct Tracepoint {
    pub(crate) name: String,
    pub(crate) fields: Vec<Field>,
}

/// Adds the tracepoints that `data` describes, by id, for as far as it makes sense.
pub(crate) fn parse(data: &[u8], tracepoints: &mut FxHashMap<u64, Tracepoint>) -> Option<()> {
    let mut cursor = Cursor::new(data.strip_prefix(MAGIC)?, Endian::Little);
    let _version = cursor.c_string();
    cursor.endian = if cursor.u8()? == 0 { Endian::Little } else { Endian::Big };
    let (_size_of_long, _page_size) = (cursor.u8()?, cursor.u32()?);
    for _ in ["header_page", "header_event"] {
        cursor.c_string();
        file(&mut cursor)?;
    }
    parse_system("ftrace", &mut cursor, tracepoints)?;
    for _ in 0..cursor.u32()? {
        parse_system(&text(cursor.c_string()), &mut cursor, tracepoints)?;
    }
    Some(())
}

fn file<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let size = cursor.u64()?;
    Some(cursor.take(size)?.rest)
}

fn parse_system(
    system: &str,
    cursor: &mut Cursor<'_>,
    tracepoints: &mut FxHashMap<u64, Tracepoint>,
) -> Option<()> {
    for _ in 0..cursor.u32()? {
        tracepoints.extend(parse_format(system, &text(file(cursor)?)));
    }
    Some(())
}

fn parse_format(system: &str, format: &str) -> Option<(u64, Tracepoint)> {
    let value = |key| format.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    let name = format!("{system}:{}", value("name:")?);
    let fields = format.lines().filter_map(integer_field).collect();
    Some((value("ID:")?.parse().ok()?, Tracepoint { name, fields }))
}

/// Reads `field:int fd; offset:16; size:8; signed:1;`, unless it is an array or a string.
fn integer_field(line: &str) -> Option<Field> {
    let value = |key| line.split(';').find_map(|part| part.trim().strip_prefix(key));
    let declaration =
        value("field:").filter(|text| !text.contains('[') && !text.contains("_loc "))?;
    let (c_type, name) = declaration.rsplit_once([' ', '*'])?;
    let size: u32 = value("size:")?.parse().ok().filter(|size| [1, 2, 4, 8].contains(size))?;
    let offset: u16 = value("offset:")?.parse().ok()?;
    let (mut bits, mut signed) = (size * 8, value("signed:") == Some("1"));
    // Every argument of a system call is stored as an unsigned long, whatever its type.
    if size == 8 && !signed {
        match c_type.trim_start_matches("const ") {
            "int" | "pid_t" | "clockid_t" | "key_t" | "mqd_t" => (bits, signed) = (32, true),
            "long" | "off_t" | "loff_t" | "ssize_t" => signed = true,
            _ => {}
        }
    }
    Some(Field { name: name.to_owned(), signed, bits, storage: Storage::Raw { offset, size } })
}
