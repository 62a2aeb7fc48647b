//! GCC's `-fsave-optimization-record`: `[metadata, passes, records]`, read a record at a time.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use serde::de::{self, DeserializeSeed, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::gcc::Sentence;
use super::native::{NativeLog, position};
use crate::error::{Error, Warning};
use crate::limits::MAX_RECORD_SIZE;
use crate::model::{Compiler, Decisions, Parent, Position};
use crate::remark::{Remark, SourcePlace};
use crate::tree::Inliner;

pub(super) fn read(log: impl Read, decisions: &mut Decisions) -> Result<Vec<Warning>, Error> {
    let record_size = Cell::new(0);
    let mut records = Records { log: NativeLog::default(), decisions, record_size: &record_size };
    let reader = BufReader::new(Metered { reader: log, record_size: &record_size });
    let Err(error) =
        serde_json::Deserializer::from_reader(reader).deserialize_seq(File(&mut records))
    else {
        return Ok(Vec::new());
    };
    let line = error.line() as u64;
    records.decisions.check_limits(0)?;
    if record_size.get() > MAX_RECORD_SIZE {
        Err(Error::TooLong { line })
    } else if records.log.is_too_deep() {
        Err(Error::TooDeep { line })
    } else if error.is_io() {
        Err(Error::Io(error.into()))
    } else {
        Ok(vec![Warning::Damaged { cause: error.to_string() }])
    }
}

#[derive(Deserialize)]
struct Record {
    kind: String,
    location: Option<Location>,
    function: Option<String>,
    #[serde(default)]
    message: Vec<Piece>,
    /// The function that the call is written in, then each that this one is inlined into.
    #[serde(default)]
    inlining_chain: Vec<Link>,
}

#[derive(Deserialize)]
struct Location {
    file: String,
    line: u32,
    column: u32,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Piece {
    Words(String),
    Function { symtab_node: String },
    Other(IgnoredAny),
}

#[derive(Deserialize)]
struct Link {
    fndecl: String,
    /// Where this function calls the one before it in the chain.
    site: Option<Location>,
}

impl Record {
    /// The first line of the message. Statistics get appended to whichever record came last.
    fn text(&self) -> String {
        let pieces = self.message.iter().map(|piece| match piece {
            Piece::Words(text) | Piece::Function { symtab_node: text } => text.as_str(),
            Piece::Other(_) => "",
        });
        pieces.collect::<String>().lines().next().unwrap_or_default().trim().to_owned()
    }
}

struct Records<'a> {
    log: NativeLog,
    decisions: &'a mut Decisions,
    record_size: &'a Cell<usize>,
}

impl Records<'_> {
    fn add(&mut self, record: &Record) {
        let text = record.text();
        let Some(sentence) = Sentence::parse(&text) else { return self.add_remark(record, &text) };
        let position = self.position(record.location.as_ref());
        let Self { log, decisions, .. } = self;
        let decision = sentence.decision(position, decisions);

        let outermost = record.inlining_chain.last().map(|link| link.fndecl.as_str());
        let function = outermost.or(sentence.caller).map(|name| decisions.intern(name));
        let host = log.compilation(Compiler::Gcc, function, decisions);
        let mut parent = if outermost.is_some() { Parent::Root } else { Parent::Unknown };
        for pair in record.inlining_chain.windows(2).rev() {
            let position = self.position(pair[1].site.as_ref());
            let callee = self.decisions.intern(&pair[0].fndecl);
            let copy = self.log.enclosing_copy(host, parent, position, callee, self.decisions);
            parent = Parent::Site(copy);
        }
        self.log.add_under(host, parent, &decision, self.decisions);
    }

    fn add_remark(&mut self, record: &Record, text: &str) {
        let Some(Location { file, line, column }) = &record.location else { return };
        let place = SourcePlace { file: file.clone(), line: *line, column: *column };
        if let Some(mut remark) = Remark::new(Inliner::Gcc, place, text) {
            remark.function =
                record.function.as_deref().map(|name| stacks::demangle(name).into_owned());
            self.decisions.add_remark(remark);
        }
    }

    fn position(&mut self, location: Option<&Location>) -> Position {
        location
            .map_or(Position::Unknown, |at| position(&at.file, at.line, at.column, self.decisions))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Records<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for &mut Records<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of optimisation records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(record) = list.next_element::<Record>()? {
            self.record_size.set(0);
            // `read` finds out which limit it was, since serde's errors cannot carry that.
            let is_shallow = self.log.allows_depth(record.inlining_chain.len());
            if !is_shallow || self.decisions.check_limits(0).is_err() {
                return Err(de::Error::custom("past a limit"));
            }
            if matches!(record.kind.as_str(), "success" | "failure") {
                self.add(&record);
            }
        }
        Ok(())
    }
}

/// The outermost list.
struct File<'a, 'b>(&'a mut Records<'b>);

impl<'de> Visitor<'de> for File<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("GCC's optimisation records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let _metadata = list.next_element::<IgnoredAny>()?;
        let _passes = list.next_element::<IgnoredAny>()?;
        list.next_element_seed(self.0).map(drop)
    }
}

/// Ends the input when one record grows past the limit.
struct Metered<'a, R> {
    reader: R,
    record_size: &'a Cell<usize>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.record_size.get() > MAX_RECORD_SIZE {
            return Ok(0);
        }
        let length = self.reader.read(buffer)?;
        self.record_size.set(self.record_size.get() + length);
        Ok(length)
    }
}
