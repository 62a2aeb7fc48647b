//! LLVM's text sample profile.

mod text;

use std::collections::BTreeMap;

use stacks::{Function, Scope};
use symbols::binary::ElfAddress;
use symbols::probes::{NodeId, ProbeKind, ProbeTable};

use self::text::{Context, Profile, Site};
use super::counts::CountedFunction;
use super::samples::{Loss, Losses};

/// Counts by probe id. The copies that optimisation made of a probe add up to its count.
pub(super) fn by_probes(
    table: &ProbeTable,
    functions: &[CountedFunction<'_>],
    losses: &mut Losses,
) -> String {
    let mut profile = Profile::default();
    for function in functions {
        let symbol = function.symbol;
        if table.probes_in(symbol.start.0..symbol.end.0).is_empty() {
            losses.add(Loss::NoProbes, function.samples());
        }
        let own_root = table.own_root(symbol);
        let name = |node: NodeId| match table.descriptor(table.node(node).guid) {
            Some(descriptor) => descriptor.name.clone(),
            None if Some(node) == own_root => symbol.name.to_owned(),
            None => format!("guid_{:#018x}", table.node(node).guid),
        };
        let mut contexts = rustc_hash::FxHashMap::default();
        for block in &function.blocks {
            for probe in table.probes_in(block.code.start.0..block.code.end.0) {
                let context = *contexts.entry(probe.node).or_insert_with(|| {
                    table.path(probe.node).into_iter().fold(Context::TOP, |parent, id| {
                        let node = table.node(id);
                        let context = profile.enter(parent, Site(node.call_site, 0), &name(id));
                        let hash = table.descriptor(node.guid).map_or(0, |d| d.hash);
                        profile.body(context).checksum = Some(hash);
                        context
                    })
                });
                let body = profile.body(context);
                body.weight += block.runs;
                let line = body.line(Site(probe.id, probe.discriminator));
                line.count += block.runs;
                if probe.kind != ProbeKind::Block {
                    let calls = block.calls.iter().filter(|call| call.address.0 == probe.address);
                    calls.for_each(|call| line.add_call(call));
                }
            }
        }
        if let Some(&context) = own_root.and_then(|root| contexts.get(&root)) {
            profile.body(context).add_entries(function);
        }
    }
    profile.into_text()
}

/// Counts by line and discriminator. A line ran as often as the most frequent of its instructions.
pub(super) fn by_lines(
    chains: &BTreeMap<ElfAddress, Vec<Scope>>,
    functions: &[CountedFunction<'_>],
    losses: &mut Losses,
) -> String {
    let mut profile = Profile::default();
    for function in functions {
        let mut root = None;
        for block in &function.blocks {
            for instruction in &block.code.instructions {
                let chain = &chains[&instruction.address];
                let Some(leaf) = chain.last().filter(|leaf| leaf.location.line > 0) else {
                    continue;
                };
                let top = profile.enter(Context::TOP, Site(0, 0), linkage_name(&chain[0].function));
                root = Some(top);
                let context = chain.windows(2).fold(top, |parent, pair| {
                    profile.enter(parent, site_of(&pair[0]), linkage_name(&pair[1].function))
                });
                let body = profile.body(context);
                body.weight += block.runs * MEAN_INSTRUCTION_SIZE;
                let line = body.line(site_of(leaf));
                let copies = Discriminator(leaf.location.discriminator).copies();
                line.count = line.count.max(block.runs * u64::from(copies));
                let calls = block.calls.iter().filter(|call| call.address == instruction.address);
                calls.for_each(|call| line.add_call(call));
            }
        }
        match root {
            Some(root) => profile.body(root).add_entries(function),
            None => losses.add(Loss::NoLines, function.samples()),
        }
    }
    profile.into_text()
}

/// clang's thresholds expect the total of a function to count every byte of code that ran.
const MEAN_INSTRUCTION_SIZE: u64 = 4;

fn linkage_name(function: &Function) -> &str {
    function.linkage_name.as_ref().unwrap_or(&function.name)
}

fn site_of(scope: &Scope) -> Site {
    // A line above the function's own, as in a macro or an included file, wraps around.
    let offset = scope.location.line.wrapping_sub(scope.function.line) & 0xffff;
    Site(offset, Discriminator(scope.location.discriminator).base())
}

/// LLVM packs several numbers into a DWARF discriminator, lowest first. Each is one set bit for
/// zero, or else a field of 7 or 14 bits.
#[derive(Clone, Copy)]
struct Discriminator(u32);

impl Discriminator {
    /// The number that tells apart the blocks of one line.
    fn base(self) -> u32 {
        self.split().0
    }

    /// How many turns of the source's loop one run of the code does, after unrolling.
    fn copies(self) -> u32 {
        self.split().1.base().max(1)
    }

    fn split(self) -> (u32, Self) {
        let (bits, low) = (self.0, self.0 >> 1 & 0x1f);
        match (bits & 1, bits & 0x40) {
            (1, _) => (0, Self(bits >> 1)),
            (_, 0) => (low, Self(bits >> 7)),
            _ => (low | (bits >> 7 & 0x7f) << 5, Self(bits >> 14)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Discriminator;

    #[test]
    fn discriminators_unpack_as_llvm_packs_them() {
        let unpack = |bits| (Discriminator(bits).base(), Discriminator(bits).copies());
        assert_eq!(unpack(0), (0, 1));
        assert_eq!(unpack(2), (1, 1));
        assert_eq!(unpack(0b1_0001), (0, 4));
        assert_eq!(unpack(0x102), (1, 1));
        assert_eq!(unpack(0x404), (2, 4));
        assert_eq!(unpack(0x3ffe), (0xfff, 1));
        assert_eq!(unpack(0x1_00c0), (32, 2));
    }
}
