//! Adds up bytes, copies and calls by their place in the inline trees of a binary.

use std::iter;
use std::sync::Arc;

use callgrind_fmt::{Event, Overflow};
use indexmap::{IndexMap, IndexSet};
use machine::ElfAddress;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use stacks::{Frame, Function, Location, Object, Scope, Stacks};

/// What a scope is inside of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Parent {
    /// Nothing: the scope is in the real function with this entry.
    Host(ElfAddress),
    /// The call site with this index among the places.
    Site(usize),
}

#[derive(Default)]
struct Tally {
    bytes: i64,
    /// Whether this is the first place in its copy of a function, and so counts that copy.
    is_first: bool,
    /// The addresses that are called from here.
    targets: Vec<ElfAddress>,
}

/// A tree of places for each real function.
#[derive(Default)]
pub(super) struct Places {
    places: IndexMap<(Parent, Scope), Tally, FxBuildHasher>,
    copies: FxHashSet<(Parent, Arc<Function>)>,
    /// The real functions, by their entries.
    hosts: FxHashMap<ElfAddress, Arc<Function>>,
    /// The indexes of the places of the last chain. The next one mostly starts in the same way.
    last: Vec<usize>,
    /// The bytes that belong to no function, by the name that they go under.
    others: IndexMap<&'static str, i64>,
}

impl Places {
    /// Adds an instruction of the function at `host`. Its `chain` must not be empty.
    pub(super) fn add(
        &mut self,
        host: ElfAddress,
        mut chain: Vec<Scope>,
        bytes: usize,
        target: Option<ElfAddress>,
    ) {
        // Only calls are told apart by their columns.
        if let Some(Scope { location, .. }) = chain.last_mut().filter(|_| target.is_none()) {
            *location = Location::new(location.file.take(), location.line);
        }
        let mut parent = Parent::Host(host);
        for (depth, mut scope) in chain.into_iter().enumerate() {
            scope.location.discriminator = 0;
            let key = (parent, scope);
            let earlier = self.last.get(depth).and_then(|&index| self.places.get_index(index));
            if earlier.is_none_or(|(earlier, _)| *earlier != key) {
                let index = self.index_of(key);
                self.last.truncate(depth);
                self.last.push(index);
            }
            parent = Parent::Site(self.last[depth]);
        }
        if let Parent::Site(innermost) = parent {
            let tally = &mut self.places[innermost];
            tally.bytes += bytes as i64;
            tally.targets.extend(target);
        }
    }

    pub(super) fn add_other(&mut self, name: &'static str, bytes: usize) {
        if bytes > 0 {
            *self.others.entry(name).or_default() += bytes as i64;
        }
    }

    fn index_of(&mut self, key: (Parent, Scope)) -> usize {
        let entry = self.places.entry(key);
        let index = entry.index();
        entry.or_insert_with_key(|&(parent, ref scope)| {
            if let Parent::Host(entry) = parent {
                self.hosts.entry(entry).or_insert_with(|| Arc::clone(&scope.function));
            }
            let is_first = self.copies.insert((parent, Arc::clone(&scope.function)));
            Tally { is_first, ..Tally::default() }
        });
        index
    }

    /// The scopes from the real function down to the place with this index.
    fn chain(&self, index: usize) -> Vec<Scope> {
        let place = |index| self.places.get_index(index).map(|(place, _)| place);
        let outwards = iter::successors(place(index), |&&(parent, _)| match parent {
            Parent::Site(index) => place(index),
            Parent::Host(_) => None,
        });
        let mut chain = Vec::from_iter(outwards.map(|(_, scope)| scope.clone()));
        chain.reverse();
        chain
    }

    pub(super) fn into_stacks(self, object: Object) -> Result<Stacks, Overflow> {
        let object = Arc::new(object);
        let frame = |scopes| Frame::new(Some(Arc::clone(&object)), None, scopes);
        let mut stacks = Stacks::new(Event::of_code().into());
        let mut callees = FxHashMap::default();
        for (index, tally) in self.places.values().enumerate() {
            if tally.bytes == 0 && !tally.is_first {
                continue;
            }
            let place = stacks.add_frame(frame(self.chain(index)));
            stacks.add(&[place], &[Some(tally.bytes), Some(tally.is_first.into())])?;
            for target in IndexSet::<_>::from_iter(&tally.targets) {
                let Some(function) = self.hosts.get(target) else { continue };
                let new_frame = || stacks.add_frame(frame(vec![Scope::of(Arc::clone(function))]));
                let callee = *callees.entry(target).or_insert_with(new_frame);
                stacks.add(&[place, callee], &[Some(0), Some(0)])?;
            }
        }
        for (&name, &bytes) in &self.others {
            let other = stacks.add_frame(frame(vec![Scope::of(Function::new(name))]));
            stacks.add(&[other], &[Some(bytes), Some(0)])?;
        }
        Ok(stacks)
    }
}
