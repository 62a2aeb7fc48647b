//! Inline chains from DWARF.
//!
//! Each compilation unit that holds one of the addresses is read once, front to back, on any
//! free core. The others are not parsed at all.

mod complete;
mod declaration;
mod enclosing;
mod functions;
mod lines;
mod memo;
mod parameters;
mod producer;
mod sections;
mod split;
mod tree;
mod units;
mod walk;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use self::complete::Completer;
use self::functions::Functions;
pub(crate) use self::memo::UnitMemo;
use self::sections::Sections;
use self::split::SplitFiles;
use self::tree::Tree;
use self::units::{Die, Unit, Units};
use crate::binary::{Binary, DamagedSection, ElfAddress, SearchPaths};
use crate::source::{Chains, InlineSource};
use stacks::{Function, Location, Scope};

type Reader<'d> = gimli::EndianSlice<'d, gimli::RunTimeEndian>;

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("its DWARF is damaged: {0}")]
    Damaged(#[from] gimli::Error),
    #[error(transparent)]
    Section(#[from] DamagedSection),
    #[error("its split DWARF (.dwo or .dwp) is missing or from another build")]
    MissingSplitFile,
    #[error("the dwz file that its DWARF refers to is missing")]
    MissingSupplement,
}

/// The DWARF of a binary.
pub(crate) struct DwarfSource<'a> {
    pub(crate) binary: &'a Binary,
    pub(crate) search: &'a SearchPaths,
}

impl InlineSource for DwarfSource<'_> {
    fn chains(&self, addresses: &[ElfAddress]) -> Chains {
        let mut scopes = vec![Vec::new(); addresses.len()];
        let problems = self.fill(addresses, &mut scopes).unwrap_or_else(|problem| vec![problem]);
        let lacks_file = problems.iter().any(|problem| {
            matches!(problem, Problem::MissingSplitFile | Problem::MissingSupplement)
        });
        let problems: BTreeSet<_> = problems.iter().map(Problem::to_string).collect();
        Chains { scopes, problems: problems.into_iter().collect(), lacks_file }
    }
}

impl DwarfSource<'_> {
    /// Decompresses the sections ahead of their use. Any damage is reported then.
    pub(crate) fn preload(&self) {
        drop(Sections::load(self.binary.holder_of(".debug_info")));
    }

    /// The MD5 of each source file of the units that hold `addresses`, where the compiler gave one.
    /// Damage is reported when chains are asked for.
    pub(crate) fn checksums(
        &self,
        addresses: &[ElfAddress],
    ) -> Option<HashMap<Arc<str>, [u8; 16]>> {
        let sections = Sections::load(self.binary.holder_of(".debug_info")).ok()?;
        let supplement = self.binary.supplement().map(Sections::load).transpose().ok()?;
        let mut dwarf = sections.dwarf().ok()?;
        if let Some(supplement) = &supplement {
            dwarf.set_sup(supplement.dwarf().ok()?);
        }
        let units = Units::new(&dwarf, None).ok()?;
        let mut holders = self.assign(&units, addresses, &mut Vec::new());
        holders.retain(|index, _| !self.binary.units.without_checksums().contains(index));
        let holders = holders.into_keys().filter_map(|index| units.get(index).ok());
        Some(holders.flat_map(Unit::checksums).collect())
    }

    /// Fills in what can be read. Damage to one unit spares the others.
    fn fill(
        &self,
        addresses: &[ElfAddress],
        scopes: &mut [Vec<Scope>],
    ) -> Result<Vec<Problem>, Problem> {
        let Self { binary, search } = *self;
        let mut problems = Vec::new();
        let sections = Sections::load(binary.holder_of(".debug_info"))?;
        let supplement = binary.supplement().map(Sections::load).transpose()?;
        let package_file = split::find_package(binary, search);
        let package = package_file.as_ref().map(Sections::load_split).transpose()?;

        let mut dwarf = sections.dwarf()?;
        match &supplement {
            Some(supplement) => dwarf.set_sup(supplement.dwarf()?),
            None if binary.has_section(".gnu_debugaltlink") || binary.has_section(".debug_sup") => {
                problems.push(Problem::MissingSupplement);
            }
            None => {}
        }
        let package = package.as_ref().map(Sections::package).transpose()?;
        let split = SplitFiles { package, binary, search };
        let units = Units::new(&dwarf, None)?;

        let mut batches = Vec::from_iter(self.assign(&units, addresses, &mut problems));
        // The largest first, so that no core is left alone with one at the end.
        batches.sort_by_key(|&(unit, _)| Reverse(units.size_of(unit)));
        let read = |(unit, members): (usize, Vec<usize>)| {
            let batch: Vec<_> = members.iter().map(|&member| addresses[member]).collect();
            (members, self.read_unit(&units, unit, &batch, &split))
        };
        for (members, result) in batches.into_iter().par_bridge().map(read).collect::<Vec<_>>() {
            let (chains, problem) = result.unwrap_or_else(|error| (Vec::new(), Some(error.into())));
            iter::zip(members, chains).for_each(|(member, chain)| scopes[member] = chain);
            problems.extend(problem);
        }
        Ok(problems)
    }

    /// Groups the indexes of `addresses` by the first unit that claims them.
    fn assign(
        &self,
        units: &Units<'_>,
        addresses: &[ElfAddress],
        problems: &mut Vec<Problem>,
    ) -> BTreeMap<usize, Vec<usize>> {
        let claim = |owners: &mut [Option<usize>], unit, range| {
            let unclaimed = owners[covered(addresses, range)].iter_mut().filter(|o| o.is_none());
            unclaimed.for_each(|owner| *owner = Some(unit));
        };
        let mut owners = vec![None; addresses.len()];
        let mut is_indexed = vec![false; units.len()];
        for (unit, range) in units.indexed_ranges() {
            is_indexed[unit] = true;
            claim(&mut owners, unit, range);
        }
        // clang writes no index, so some units may have to be asked. No unit holds a PLT stub.
        let is_stub = |&address| self.binary.symbols().at(address).is_some_and(|s| s.is_stub());
        if iter::zip(addresses, &owners).any(|(at, owner)| owner.is_none() && !is_stub(at)) {
            let rest = (0..units.len()).filter(|&unit| !is_indexed[unit]).collect();
            for stated in self.binary.units.stated_ranges(units, rest) {
                match stated {
                    Ok((unit, ranges)) => {
                        ranges.iter().for_each(|range| claim(&mut owners, *unit, range.clone()))
                    }
                    Err(error) => problems.push((*error).into()),
                }
            }
        }
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for (member, unit) in owners.into_iter().enumerate() {
            unit.inspect(|&unit| batches.entry(unit).or_default().push(member));
        }
        batches
    }

    /// The chains of addresses in one unit. Without its split half, the lines are still known.
    fn read_unit(
        &self,
        units: &Units<'_>,
        index: usize,
        addresses: &[ElfAddress],
        split: &SplitFiles<'_>,
    ) -> gimli::Result<(Vec<Vec<Scope>>, Option<Problem>)> {
        let unit = units.get(index)?;
        if !unit.has_checksums() {
            self.binary.units.without_checksums().insert(index);
        }
        let (calls, locations) = rayon::join(
            || match unit.gimli().dwo_id {
                Some(id) => split.read_calls(unit, id, addresses),
                None => Ok(Calls::read(units, unit, addresses)?),
            },
            || lines::locate(unit, addresses),
        );
        let mut completer = Completer::new(self.binary.symbols());
        let chain = |(member, line): (usize, Option<Location>)| {
            let instances = calls.iter().flat_map(|calls| calls.outwards(member));
            let (mut scopes, outermost) = join(line.unwrap_or_default(), instances);
            completer.name_host(addresses[member], &mut scopes, outermost);
            scopes
        };
        let mut chains = Vec::from_iter(locations?.into_iter().enumerate().map(chain));
        completer.give_files(&mut chains);
        Ok((chains, calls.err()))
    }
}

/// Joins the line of an address with the instances around it, which come innermost first. Returns
/// the chain, and the location that is left over if no instance has a name.
fn join<'c>(
    line: Location,
    instances: impl Iterator<Item = (&'c Option<Arc<Function>>, &'c Location)>,
) -> (Vec<Scope>, Location) {
    let mut location = line;
    let mut scopes = Vec::new();
    for (function, call_site) in instances {
        // An instance without a name is left to the function around it.
        let inner = std::mem::replace(&mut location, call_site.clone());
        scopes.extend(function.clone().map(|function| Scope { function, location: inner }));
    }
    scopes.reverse();
    (scopes, location)
}

/// The instances that cover a batch of addresses, and their functions.
struct Calls {
    tree: Tree,
    functions: Vec<Option<Arc<Function>>>,
}

impl Calls {
    fn read<'d>(units: &Units<'d>, unit: &Unit<'d>, batch: &[ElfAddress]) -> gimli::Result<Self> {
        let tree = Tree::find(unit, batch)?;
        let mut known = Functions::default();
        let dies = tree.instances.iter().map(|found| Die { units, unit, offset: found.offset });
        let functions = dies.map(|die| known.of(die)).collect::<Result<_, _>>()?;
        Ok(Self { tree, functions })
    }

    /// The function and call site of each instance around an address, innermost first.
    fn outwards(&self, member: usize) -> impl Iterator<Item = (&Option<Arc<Function>>, &Location)> {
        let instances = &self.tree.instances;
        iter::successors(self.tree.innermost[member], |&index| instances[index].parent)
            .map(|index| (&self.functions[index], &instances[index].call_site))
    }
}

/// The indexes of the sorted `addresses` that lie in `range`.
fn covered(addresses: &[ElfAddress], range: Range<u64>) -> Range<usize> {
    if is_discarded(range.start) {
        return 0..0;
    }
    let first = addresses.partition_point(|address| address.0 < range.start);
    first..first + addresses[first..].partition_point(|address| address.0 < range.end)
}

/// Linkers leave the DWARF of the functions that they drop at address 0, where a long one would
/// overlap the real code of a position-independent binary.
fn is_discarded(start: u64) -> bool {
    start == 0
}
