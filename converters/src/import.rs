//! Reads a profile of any format with one call, and adds up several.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::PathBuf;

use flate2::read::MultiGzDecoder;
use stacks::{DEFAULT_TIME_SLICES, Stacks};
use symbols::Finder;
use symbols::binary::Binary;

use crate::{
    Error, Format, Import, Warning, compiler, cpuprofile, folded, jfr, pprof, size, source_map,
    v8_log,
};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// How [`import`] reads a profile.
#[derive(Debug)]
#[non_exhaustive]
pub struct Options {
    /// The format of the input. By default it is recognised from the content.
    pub format: Option<Format>,
    /// The most slices of time to keep, in formats whose samples have times. With 0 none are kept.
    pub time_slices: u32,
    /// Finds the binaries and scripts that the profile names.
    pub finder: Finder,
    /// The binary that BOLT's YAML describes, or the main binary of a pprof profile.
    pub binary: Option<PathBuf>,
    /// Whether JavaScript is shown as its source maps say. This is the default.
    pub follow_source_maps: bool,
    /// Folders that hold source maps, or scripts that refer to them. They are searched first.
    pub source_map_folders: Vec<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: None,
            time_slices: DEFAULT_TIME_SLICES,
            finder: Finder::default(),
            binary: None,
            follow_source_maps: true,
            source_map_folders: Vec::new(),
        }
    }
}

/// Reads a profile in any [`Format`], gzipped or not.
pub fn import(mut reader: impl Read, options: &Options) -> Result<Import, Error> {
    let head = read_head(&mut reader)?;
    if !head.starts_with(&GZIP_MAGIC) {
        return read(head, reader, options);
    }
    let mut reader = MultiGzDecoder::new(Cursor::new(head).chain(reader));
    read(read_head(&mut reader)?, reader, options)
}

fn read_head(reader: impl Read) -> Result<Vec<u8>, Error> {
    let mut head = Vec::new();
    reader.take(Format::HEAD_SIZE as u64).read_to_end(&mut head)?;
    Ok(head)
}

fn read(head: Vec<u8>, rest: impl Read, options: &Options) -> Result<Import, Error> {
    let format = options.format.map_or_else(|| Format::recognise(&head), Ok)?;
    if options.binary.is_some() && !matches!(format, Format::BoltYaml | Format::Pprof) {
        return Err(Error::NeedsNoBinary(format));
    }
    let reader = BufReader::new(Cursor::new(head).chain(rest));
    let mut import = match format {
        Format::Folded => folded::read(reader),
        Format::Pprof => pprof::read(reader, options),
        Format::CpuProfile => cpuprofile::read(reader, options),
        Format::DevToolsTrace => cpuprofile::read_trace(reader, options.time_slices),
        Format::HeapProfile => cpuprofile::read_heap_profile(reader),
        Format::V8Log => v8_log::read(reader, options),
        Format::Jfr => jfr::read(reader, options),
        Format::Elf => size::read(reader, options),
        Format::BoltYaml => read_bolt_yaml(reader, options),
    }?;
    import.stacks.caveats.extend(import.warnings.iter().filter_map(Warning::caveat));
    if options.follow_source_maps {
        let (finder, folders) = (&options.finder, &options.source_map_folders);
        import.warnings.extend(source_map::follow(&mut import.stacks, finder, folders));
    }
    Ok(import)
}

fn read_bolt_yaml(reader: impl BufRead, options: &Options) -> Result<Import, Error> {
    let open = |path: &PathBuf| {
        Binary::open(path).map_err(|source| Error::Binary { path: path.clone(), source })
    };
    let binary = options.binary.as_ref().map(open).transpose()?;
    let (stacks, warnings) = compiler::read_bolt_yaml(reader, binary.as_ref())?;
    Ok(Import { stacks, warnings: warnings.into_iter().map(Warning::BoltYaml).collect() })
}

/// Adds up imported profiles.
///
/// Unlike [`Stacks::merge`] alone, this gives a function the same name in all of them, and brings
/// folded stacks with different numbers of decimals to one scale.
#[derive(Debug, Default)]
pub struct Sum {
    stacks: Option<Stacks>,
}

impl Sum {
    /// Adds a profile. Returns a warning if it lacks the first event of the sum, which is the one
    /// that reports show by default.
    pub fn add(&mut self, mut stacks: Stacks) -> Result<Option<Warning>, Error> {
        let Some(sum) = &mut self.stacks else {
            self.stacks = Some(stacks);
            return Ok(None);
        };
        folded::align_scales(sum, &mut stacks)?;
        for event in stacks.events().iter() {
            let earlier = sum.events().iter().find(|known| known.name == event.name);
            if earlier.is_some_and(|known| known.unit() != event.unit()) {
                return Err(Error::DifferentUnits(event.name.clone()));
            }
        }
        let shown = sum.events().first().map(|event| event.name.clone());
        let missing = shown.filter(|name| stacks.events().iter().all(|event| event.name != *name));
        sum.merge(stacks).map_err(|error| Error::Merge(Box::new(error)))?;
        Ok(missing.map(Warning::MissingEvent))
    }

    /// The sum of all that was added.
    pub fn finish(self) -> Stacks {
        let mut stacks = self.stacks.unwrap_or_default();
        // Two inputs may each hold one of two same-named functions.
        cpuprofile::separate_same_named(&mut stacks);
        jfr::separate_overloads(&mut stacks);
        stacks
    }
}
