//! How much of the inlining each side can show. A profile that shows no inlined call may come from
//! a build without any, or from a tool that cannot see them.

use callgrind_fmt::{Diff, Error, Inlining as Copies, Name, Profile, Run, Side};
use rustc_hash::FxHashSet;
use stacks::{InlineMode, Inlining, Stacks};

use crate::delta::{BySide, SIDES};

/// Why it cannot be told whether inlining has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blindness {
    /// A profile of this side is as Valgrind wrote it.
    RawValgrind(Side),
    /// A profile of this side was made in a mode that shows no inlined calls.
    Mode(Side, InlineMode),
    /// The profiler of this side records no inlining.
    Profiler(Side),
    /// This side has no debug info for the object of this name, and the other has.
    Object(Side, Name),
    /// No profile has any debug info.
    NoDebugInfo,
}

impl Blindness {
    /// A clause that gives the reason. Names go through `quote`.
    pub fn describe(&self, quote: &dyn Fn(&str) -> String) -> String {
        match self {
            Self::RawValgrind(side) => format!("the {side} profile is as Valgrind wrote it"),
            Self::Mode(side, mode) => format!("the {side} profile has the inline mode {mode}"),
            Self::Profiler(side) => format!("the {side} profile's profiler does not record it"),
            Self::Object(side, object) => {
                format!("the {side} profile lacks the debug info of {}", quote(&object.to_str()))
            }
            Self::NoDebugInfo => "neither profile names an inlined call or has debug info".into(),
        }
    }

    fn of(profile: &Profile, side: Side) -> Option<Self> {
        let header = profile.parts()[0].header();
        match stacks::mode_of(header) {
            _ if has_copies(profile) => None,
            Some(InlineMode::Frames | InlineMode::Own) => None,
            Some(mode) => Some(Self::Mode(side, mode)),
            None if header.is_by_valgrind() => Some(Self::RawValgrind(side)),
            None => Some(Self::Profiler(side)),
        }
    }
}

/// Reduces all profiles to the inlined calls that every one of them can show. Otherwise cost would
/// seem to move between each inlined function and its host.
pub fn level_inlining(profiles: &mut BySide<Vec<Profile>>) -> Result<(), Error> {
    let all = || profiles.old.iter().chain(&profiles.new);
    let is_any_blind = all().any(|profile| Blindness::of(profile, Side::Old).is_some());
    let is_own = |it: &Profile| stacks::mode_of(it.parts()[0].header()) == Some(InlineMode::Own);
    let mode = match is_any_blind {
        true => InlineMode::Off,
        false if all().any(is_own) && !all().all(is_own) => InlineMode::Own,
        false => return Ok(()),
    };
    for profile in profiles.old.iter_mut().chain(&mut profiles.new).filter(|it| has_copies(it)) {
        match Stacks::from_profile(profile) {
            Ok(mut stacks) => {
                stacks.apply(&Inlining::from(mode));
                *profile = stacks.into_profile()?;
            }
            Err(_) if mode == InlineMode::Off => *profile = profile.without_inlined_calls()?,
            Err(_) => {}
        }
    }
    Ok(())
}

/// Where the inlining of two builds can be compared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sight {
    pub(crate) blindness: Vec<Blindness>,
    /// Whether it can be compared nowhere.
    is_blind: bool,
    /// The rows in objects whose debug info only one side has.
    hidden_rows: FxHashSet<usize>,
    /// Those of them that have inlined copies.
    hidden_copies: FxHashSet<usize>,
}

impl Sight {
    pub(crate) fn of(diff: &Diff<'_>) -> Self {
        let mut sight = Self::default();
        let runs =
            || SIDES.into_iter().flat_map(|side| diff.runs(side).iter().map(move |it| (side, it)));
        for (side, run) in runs() {
            sight.add(Blindness::of(run.profile(), side));
        }
        let has_debug_info = |run: &Run<'_>| {
            let mut routines = run.profile().symbols().routines();
            routines.any(|(_, routine)| routine.line.is_some() || routine.inlined.is_some())
        };
        if sight.blindness.is_empty() && !runs().any(|(_, run)| has_debug_info(run)) {
            sight.add(Some(Blindness::NoDebugInfo));
        }
        sight.is_blind = !sight.blindness.is_empty();
        if !sight.is_blind {
            sight.find_hidden_objects(diff, Side::Old, Side::New);
            sight.find_hidden_objects(diff, Side::New, Side::Old);
        }
        sight
    }

    /// Finds the objects that have inlined calls and declarations on the `seeing` side, and
    /// neither on the `blind` one.
    fn find_hidden_objects(&mut self, diff: &Diff<'_>, blind: Side, seeing: Side) {
        let (blind_run, seeing_run) = (&diff.runs(blind)[0], &diff.runs(seeing)[0]);
        let objects_where = |run: &Run<'_>, test: fn(Option<u32>, Copies) -> bool| {
            let entries = run.summary().entries().iter();
            let entries = entries.filter(|entry| test(entry.line, entry.inlining));
            entries.map(|entry| entry.object.clone()).collect::<FxHashSet<Name>>()
        };
        let described = objects_where(blind_run, |line, it| line.is_some() || it != Copies::Never);
        let inlining = objects_where(seeing_run, |line, it| line.is_some() && it != Copies::Never);

        let mut hidden = FxHashSet::default();
        for row in 0..diff.functions().len() {
            if let (Some(bare), Some(full)) = (blind_run.entry(row), seeing_run.entry(row))
                && !described.contains(&bare.object)
                && inlining.contains(&full.object)
                && hidden.insert(&full.object)
            {
                self.add(Some(Blindness::Object(blind, bare.object.basename().into())));
            }
        }
        for entry in seeing_run.summary().entries().iter().filter(|it| hidden.contains(&it.object))
        {
            let row = seeing_run.row_of(entry.functions[0]);
            self.hidden_rows.insert(row);
            self.hidden_copies.extend((entry.inlining != Copies::Never).then_some(row));
        }
    }

    fn add(&mut self, blindness: Option<Blindness>) {
        let new = blindness.filter(|it| !self.blindness.contains(it));
        self.blindness.extend(new);
    }

    /// Whether both sides can show what is inlined into the function of this row.
    pub(crate) fn sees_into(&self, row: usize) -> bool {
        !self.is_blind && !self.hidden_rows.contains(&row)
    }

    /// Whether the function of this row has inlined copies that only one side can show.
    pub(crate) fn hides_copies_of(&self, row: usize) -> bool {
        self.hidden_copies.contains(&row)
    }
}

pub(super) fn has_copies(profile: &Profile) -> bool {
    profile.symbols().routines().any(|(_, routine)| routine.inlined.is_some())
}
