//! Puts findings at their lines and instructions.

use callgrind_fmt::{Name, Profile, RoutineId};
use findings::{Finding, Findings};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::{Build, Catalog};
use crate::code::Code;
use crate::data;
use crate::sources::sites_of;

/// Returns the routines that hold the lines or the instructions of `findings`.
pub(crate) fn routines_of(profile: &Profile, findings: &Findings) -> Vec<RoutineId> {
    let symbols = profile.symbols();
    let lines = findings.list.iter().map(|it| (it.place.function.as_bytes(), it.place.line));
    let lines: FxHashSet<_> = lines.map(|(name, line)| (name, line.unwrap_or(0))).collect();
    let addresses = findings.list.iter().flat_map(|finding| &finding.instructions);
    let addresses = addresses.filter(|it| it.address != 0).map(|it| (it.object, it.address));
    let addresses: FxHashSet<_> = addresses.collect();
    let names: FxHashSet<_> = lines.iter().map(|&(name, _)| name).collect();

    let holders = symbols.functions().filter(|&(node, function)| {
        let routine = &symbols[function.routine];
        let name = routine.name.as_bytes();
        let is_named = names.contains(name);
        sites_of(profile, node).any(|site| {
            (is_named && lines.contains(&(name, site.position.line)))
                || addresses.contains(&(routine.object, site.position.instr))
        })
    });
    holders.map(|(_, function)| function.routine).collect()
}

pub(crate) fn describe(
    findings: &Findings,
    build: &Build<'_>,
    code: &Code,
    catalog: &mut Catalog,
) -> data::Findings {
    let symbols = build.profile().symbols();
    let mut by_name: FxHashMap<&[u8], Vec<RoutineId>> =
        findings.list.iter().map(|it| (it.place.function.as_bytes(), Vec::new())).collect();
    for (id, routine) in symbols.routines() {
        by_name.get_mut(routine.name.as_bytes()).into_iter().for_each(|it| it.push(id));
    }

    let describe = |finding: &Finding| {
        let place = &finding.place;
        let path = Name::from(place.file.as_str());
        // Of several functions with one name, it is the one that is declared in the file of the line.
        let same_named = by_name[place.function.as_bytes()].iter();
        let routine = same_named.min_by_key(|&&id| symbols[symbols[id].file] != path);
        let instructions = finding.instructions.iter();
        data::Finding {
            kind: finding.kind,
            function: match routine {
                Some(&routine) => build.function(routine),
                None => catalog.function_named(&place.function.as_str().into()),
            },
            file: catalog.file(&path),
            line: place.line.unwrap_or(0),
            cost: finding.cost,
            is_estimate: finding.cost_is_estimate,
            evidence: finding.evidence.clone(),
            summary: finding.summary.clone(),
            reason: finding.reason.clone(),
            remedy: finding.remedy.clone(),
            instructions: instructions
                .filter_map(|it| code.instruction(it.object, it.address))
                .collect(),
        }
    };
    data::Findings {
        list: findings.list.iter().map(describe).collect(),
        kinds: findings.totals.clone(),
        covered: findings.covered,
        own: findings.own,
        total: findings.total,
    }
}
