//! What a recording says about itself. A file has this around its records, a pipe among them.

use std::ops::{Range, RangeInclusive};

use linux_perf_data::Feature;
use linux_perf_data::linux_perf_event_reader::constants::PERF_RECORD_MISC_BUILD_ID_SIZE;
use rustc_hash::FxHashMap;

use super::attr::Attr;
use super::record::Record;
use super::tracing::{self, Tracepoint};
use crate::cursor::{Cursor, Endian, text};
use crate::limits::{self, MAX_EVENT_IDS, MAX_EVENTS};
use crate::machine::objects::Objects;
use crate::stack::Mode;
use crate::{Error, Event, Recording};

/// The size of the magic number and of the word after it, which is all of a pipe's header.
pub(crate) const PIPE_HEADER_SIZE: usize = 16;

const FEATURE_BITS_OFFSET: u64 = 72;
const MAX_BUILD_ID_SIZE: usize = 20;
const EVENT_UPDATE_NAME: u64 = 2;

/// How a perf.data stream starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Magic {
    pub(crate) endian: Endian,
    pub(crate) is_pipe: bool,
}

impl Magic {
    pub(crate) fn parse(start: &[u8]) -> Option<Self> {
        let (magic, rest) = start.split_first_chunk::<8>()?;
        let endian = match magic {
            b"PERFILE2" => Endian::Little,
            b"2ELIFREP" => Endian::Big,
            _ => return None,
        };
        Some(Self {
            endian,
            is_pipe: Cursor::new(rest, endian).u64() == Some(PIPE_HEADER_SIZE as u64),
        })
    }
}

/// Where a file's records are.
pub(crate) struct Layout {
    pub(crate) records: Range<usize>,
    /// Why the file is not whole, if it is not.
    pub(crate) flaw: Option<&'static str>,
}

struct BuildId {
    name: Vec<u8>,
    in_kernel: bool,
    id: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Header {
    pub(crate) attrs: Vec<Attr>,
    pub(crate) time_span: Option<RangeInclusive<u64>>,
    pub(crate) is_directory: bool,
    names: Vec<Option<String>>,
    events_by_id: FxHashMap<u64, usize>,
    id_count: usize,
    tracepoints: FxHashMap<u64, Tracepoint>,
    build_ids: Vec<BuildId>,
    architecture: Option<String>,
    release: Option<String>,
    command_line: Vec<String>,
}

impl Header {
    /// Reads all of a file but its records.
    pub(crate) fn of_file(file: Cursor<'_>) -> Result<(Self, Layout), Error> {
        let damaged = |offset, cause| Error::Header { offset, cause };
        let word = |offset| {
            let word = file.at(offset).and_then(|mut field| field.u64());
            word.ok_or(damaged(offset, "the file ends there"))
        };
        let mut header = Self::default();
        let mut attrs = file.at(24).and_then(|mut place| section(file, &mut place));
        let attrs = attrs.as_mut().ok_or(damaged(24, "the events are not within the file"))?;
        while !attrs.rest.is_empty() {
            let entry = attrs
                .take(word(16)?)
                .and_then(|mut entry| Some((Attr::parse(&mut entry)?, section(file, &mut entry)?)));
            let (attr, ids) = entry.ok_or(damaged(word(24)?, "an event cannot be read"))?;
            header.add_event(attr, ids)?;
        }
        if header.attrs.is_empty() {
            return Err(damaged(24, "it lists no events"));
        }

        let (start, size, length) = (word(40)?, word(48)?, file.rest.len() as u64);
        let stated_end = start.saturating_add(size);
        let (end, flaw) = if size == 0 {
            (length, Some("was never finished (was perf killed?) and stops"))
        } else if stated_end > length {
            (length, Some("is cut off"))
        } else {
            let whole = header.read_features(file, stated_end).is_some();
            (stated_end, (!whole).then_some("has lost the descriptions that follow its records"))
        };
        Ok((header, Layout { records: start.min(end) as usize..end as usize, flaw }))
    }

    fn read_features(&mut self, file: Cursor<'_>, table_offset: u64) -> Option<()> {
        let mut table = file.at(table_offset)?;
        for feature in features(file.at(FEATURE_BITS_OFFSET)?.take_words(4)?) {
            self.add_feature(feature, section(file, &mut table)?);
        }
        Some(())
    }

    pub(crate) fn add_event(&mut self, attr: Attr, ids: Cursor<'_>) -> Result<(), Error> {
        limits::check("the number of events", self.attrs.len() + 1, MAX_EVENTS)?;
        self.id_count += ids.rest.len() / 8;
        limits::check("the number of event ids", self.id_count, MAX_EVENT_IDS)?;
        self.events_by_id.extend(ids.words().map(|id| (id, self.attrs.len())));
        self.attrs.push(attr);
        self.names.push(None);
        Ok(())
    }

    /// A feature that makes no sense is only a missing description, so it is passed over.
    pub(crate) fn add_feature(&mut self, feature: Feature, mut data: Cursor<'_>) -> Option<()> {
        match feature {
            Feature::TRACING_DATA => tracing::parse(data.rest, &mut self.tracepoints)?,
            Feature::BUILD_ID => {
                while let Some(record) = Record::parse(data) {
                    self.add_build_id(&record);
                    data.take(record.size() as u64)?;
                }
            }
            Feature::OSRELEASE => self.release = data.sized_string(),
            Feature::ARCH => self.architecture = data.sized_string(),
            Feature::CMDLINE => {
                self.command_line = (0..data.u32()?).map_while(|_| data.sized_string()).collect();
            }
            Feature::EVENT_DESC => self.add_names(data)?,
            Feature::SAMPLE_TIME => {
                self.time_span = Some(data.u64()?..=data.u64()?).filter(|span| *span.end() != 0);
            }
            Feature::DIR_FORMAT => self.is_directory = true,
            _ => {}
        }
        Some(())
    }

    fn add_names(&mut self, mut data: Cursor<'_>) -> Option<()> {
        let (count, attr_size) = (data.u32()?, data.u32()?);
        for position in 0..count as usize {
            data.take(attr_size.into())?;
            let (id_count, name) = (data.u32()?, data.sized_string()?);
            let first_id = data.take_words(id_count.into())?.u64();
            let event = first_id.and_then(|id| self.event_with_id(id)).unwrap_or(position);
            *self.names.get_mut(event)? = Some(name);
        }
        Some(())
    }

    pub(crate) fn update_event(&mut self, mut body: Cursor<'_>) -> Option<()> {
        if body.u64()? == EVENT_UPDATE_NAME {
            let event = self.event_with_id(body.u64()?)?;
            self.names[event] = Some(text(body.c_string()));
        }
        Some(())
    }

    pub(crate) fn add_build_id(&mut self, record: &Record<'_>) -> Option<()> {
        let mut body = record.body.at(4)?;
        let padded = body.take(24)?.rest;
        let size = if record.misc & PERF_RECORD_MISC_BUILD_ID_SIZE != 0 {
            usize::from(padded[MAX_BUILD_ID_SIZE]).min(MAX_BUILD_ID_SIZE)
        } else {
            // Old versions pad the shorter kinds of id with zeros, and do not say so.
            let is_padding =
                |size: &usize| padded[*size..MAX_BUILD_ID_SIZE].iter().all(|&byte| byte == 0);
            [0, 8, 16].into_iter().find(is_padding).unwrap_or(MAX_BUILD_ID_SIZE)
        };
        let mode = Mode::of_record(record.misc);
        if size > 0 && mode != Mode::Foreign {
            let (name, id) = (body.c_string().to_vec(), padded[..size].to_vec());
            self.build_ids.push(BuildId { name, in_kernel: mode == Mode::Kernel, id });
        }
        Some(())
    }

    #[inline]
    pub(crate) fn event_with_id(&self, id: u64) -> Option<usize> {
        self.events_by_id.get(&id).copied()
    }

    /// The event that a record of the kernel belongs to.
    #[inline]
    pub(crate) fn event_of(&self, is_sample: bool, body: Cursor<'_>) -> Option<usize> {
        match self.attrs.as_slice() {
            [] => None,
            [_] => Some(0),
            [first, ..] => match first.id_in(is_sample, body) {
                // The records that perf makes up have no id.
                None | Some(0) => Some(0),
                Some(id) => self.event_with_id(id).or((!is_sample).then_some(0)),
            },
        }
    }

    fn events_from(&self, first: usize) -> impl Iterator<Item = Event> {
        self.attrs.iter().zip(&self.names).skip(first).map(|(attr, name)| {
            let tracepoint = attr.tracepoint_id().and_then(|id| self.tracepoints.get(&id));
            let name = name.as_ref().or(tracepoint.map(|tracepoint| &tracepoint.name));
            attr.event(name.cloned().unwrap_or_else(|| attr.default_name()), tracepoint)
        })
    }

    /// Passes on what has been learnt since the last call.
    pub(crate) fn publish(&mut self, recording: &mut Recording, objects: &mut Objects) {
        recording.events.extend(self.events_from(recording.events.len()));
        recording.clock_id = self.attrs.first().and_then(Attr::clock_id);
        recording.architecture = self.architecture.take().or(recording.architecture.take());
        recording.kernel.release = self.release.take().or(recording.kernel.release.take());
        recording.command_line.append(&mut self.command_line);
        for BuildId { name, in_kernel, id } in self.build_ids.drain(..) {
            objects.set_build_id(recording, &name, in_kernel, &id);
        }
    }
}

/// The part of `file` whose offset and size come next in `place`.
fn section<'a>(file: Cursor<'a>, place: &mut Cursor<'_>) -> Option<Cursor<'a>> {
    let (offset, size) = (place.u64()?, place.u64()?);
    file.at(offset)?.take(size)
}

/// The features in a bitmap of `unsigned long`, whose width the file does not state.
fn features(bitmap: Cursor<'_>) -> impl Iterator<Item = Feature> {
    let mut words = Vec::from_iter(bitmap.words());
    // Only big-endian files show the width, and every recording has its host's name.
    let has_host_name = |word: u64| word >> Feature::HOSTNAME.0 & 1 == 1;
    if bitmap.endian == Endian::Big && !has_host_name(words[0]) && has_host_name(words[0] >> 32) {
        words.iter_mut().for_each(|word| *word = word.rotate_left(32));
    }
    (0..256).filter(move |bit| words[*bit as usize / 64] >> (bit % 64) & 1 == 1).map(Feature)
}
