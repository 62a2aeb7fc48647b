//! Opens an input, and tells from its first bytes what it is.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::cursor::Cursor;
use crate::data::Data;
use crate::data::blocks::{self, Supply, allow_cut};
use crate::data::header::{Header, Layout, Magic, PIPE_HEADER_SIZE};
use crate::data::part::Part;
use crate::limits::MAX_SPOOLED_SIZE;

const BUFFER_SIZE: usize = 256 << 10;

/// The file of a directory that has the header. The other parts are `data.0`, `data.1` and so on.
const INDEX_NAME: &str = "data";

/// Where a recording comes from. Its format is recognised from its content.
#[non_exhaustive]
pub enum Source<'a> {
    /// A file, which is mapped into memory if it can be, or a `perf record --threads` directory.
    Path(&'a Path),
    /// Anything else, such as a pipe or a decompressor.
    Stream(Box<dyn BufRead + 'a>),
}

pub(crate) enum Input<'a> {
    Data(Box<Data<'a>>),
    Text(Box<dyn BufRead + 'a>),
}

impl<'a> Source<'a> {
    pub(crate) fn open(self) -> Result<Input<'a>, Error> {
        let (input, folder) = match self {
            Self::Path(path) if path.is_dir() => return open_directory(path),
            Self::Path(path) => (
                open_file(File::open(path)?)?,
                path.parent().filter(|_| path.ends_with(INDEX_NAME)),
            ),
            Self::Stream(reader) => (open_stream(reader)?, None),
        };
        match (&input, folder) {
            (Input::Data(data), Some(folder)) if data.header.is_directory => {
                open_directory(&Path::new(".").join(folder))
            }
            (Input::Data(data), None) if data.header.is_directory => Err(Error::PartOfDirectory),
            _ => Ok(input),
        }
    }
}

fn first_bytes(reader: impl Read) -> Result<Vec<u8>, Error> {
    let mut start = Vec::new();
    reader.take(PIPE_HEADER_SIZE as u64).read_to_end(&mut start)?;
    if start.is_empty() { Err(Error::Empty) } else { Ok(start) }
}

fn open_file<'a>(mut file: File) -> Result<Input<'a>, Error> {
    if file.metadata()?.is_file() {
        if let Some(magic) = Magic::parse(&first_bytes(&file)?) {
            return map_data(&file, magic).map(|data| Input::Data(Box::new(data)));
        }
        file.rewind()?;
    }
    open_stream(Box::new(BufReader::with_capacity(BUFFER_SIZE, file)))
}

fn open_stream<'a>(mut reader: Box<dyn BufRead + 'a>) -> Result<Input<'a>, Error> {
    let start = first_bytes(&mut reader)?;
    let data = match Magic::parse(&start) {
        None => return Ok(Input::Text(Box::new(io::Cursor::new(start).chain(reader)))),
        Some(Magic { endian, is_pipe: true }) => {
            let part = Part::new(Supply::Stream(reader), endian, PIPE_HEADER_SIZE as u64);
            Data { endian, header: Header::default(), parts: vec![part] }
        }
        // A file has the names of its events and its build ids at its end, and they come first.
        Some(magic) => map_data(&spool(start.chain(reader), MAX_SPOOLED_SIZE)?, magic)?,
    };
    Ok(Input::Data(Box::new(data)))
}

/// Copies a stream of at most `limit` bytes to a file without a name.
fn spool(reader: impl Read, limit: u64) -> Result<File, Error> {
    let mut file = tempfile::tempfile().map_err(Error::Spool)?;
    let mut reader = BufReader::with_capacity(BUFFER_SIZE, reader.take(limit + 1));
    match allow_cut(io::copy(&mut reader, &mut file)) {
        Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(Error::Spool(error)),
        Err(error) => Err(error.into()),
        Ok(()) if reader.get_ref().limit() == 0 => {
            Err(Error::Limit { what: "the size of a file that is read as a stream", limit })
        }
        Ok(()) => Ok(file),
    }
}

fn map_data<'a>(file: &File, Magic { endian, is_pipe }: Magic) -> Result<Data<'a>, Error> {
    let map = blocks::map(file)?;
    let (header, Layout { records, flaw }) = if is_pipe {
        (Header::default(), Layout { records: PIPE_HEADER_SIZE..map.len(), flaw: None })
    } else {
        Header::of_file(Cursor::new(&map, endian))?
    };
    let offset = records.start as u64;
    let part = Part::new(Supply::Mapped(map, records), endian, offset).with_flaw(flaw);
    Ok(Data { endian, header, parts: vec![part] })
}

fn open_directory<'a>(folder: &Path) -> Result<Input<'a>, Error> {
    let Input::Data(mut data) = open_file(open_part(&folder.join(INDEX_NAME))?)? else {
        return Err(Error::NotARecording);
    };
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.retain(|path| {
        let number = path.extension().and_then(|number| number.to_str()?.parse::<u32>().ok());
        number.is_some() && path.file_stem().is_some_and(|stem| stem == INDEX_NAME)
    });
    paths.sort();
    for path in paths {
        let map = blocks::map(&open_part(&path)?)?;
        let records = 0..map.len();
        data.parts.push(Part::new(Supply::Mapped(map, records), data.endian, 0).named(path));
    }
    Ok(Input::Data(data))
}

fn open_part(path: &Path) -> Result<File, Error> {
    let file = fs::metadata(path).and_then(|metadata| match metadata.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("not a regular file")),
    });
    file.map_err(|source| Error::Part { path: path.to_owned(), source })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_copied_up_to_its_limit() {
        let copy = |size| spool(io::repeat(7).take(size), 1000);
        assert_eq!(copy(1000).unwrap().metadata().unwrap().len(), 1000);
        assert!(matches!(copy(1001), Err(Error::Limit { limit: 1000, .. })));
    }
}
