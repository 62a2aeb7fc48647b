//! V8's tree of calls, and the stacks that its nodes stand for.

use std::iter;
use std::sync::Arc;

use callgrind_fmt::Event;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;
use stacks::{Frame, FrameId, Function, Location, Object, Scope, StackId, Stacks};
use symbols::jit::{SameNamed, script_function};

use super::json::MAX_TREE_DEPTH;
use crate::limits::Budget;
use crate::rewrite::{edit_scopes_of, is_javascript, scopes_of};
use crate::{Error, Import, Warning};

/// One function, called along one path. It names its children, its parent or both.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Node {
    pub(super) id: u64,
    pub(super) call_frame: CallFrame,
    #[serde(default)]
    pub(super) children: Vec<u64>,
    pub(super) parent: Option<u64>,
    #[serde(default)]
    pub(super) hit_count: u32,
    #[serde(default)]
    pub(super) position_ticks: Vec<LineTicks>,
}

/// A function and the place of its declaration.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct CallFrame {
    pub(super) function_name: String,
    pub(super) url: String,
    /// Counted from 0, and -1 if unknown.
    pub(super) line_number: Option<i64>,
    /// Counted from 0, and -1 if unknown.
    pub(super) column_number: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct LineTicks {
    /// Counted from 1.
    pub(super) line: i64,
    pub(super) ticks: u32,
}

impl CallFrame {
    /// The line of the declaration, counted from 1, or 0.
    pub(super) fn line(&self) -> u32 {
        from_one(self.line_number)
    }

    fn function(&self) -> Function {
        let mut function = script_function(&self.function_name, &self.url, self.line());
        function.column = if function.line == 0 { 0 } else { from_one(self.column_number) };
        function
    }
}

fn from_one(from_zero: Option<i64>) -> u32 {
    from_zero.and_then(|number| number.saturating_add(1).try_into().ok()).unwrap_or(0)
}

/// A place in a function. Both numbers count from 1, and the column may be 0 for unknown.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub(super) line: u32,
    pub(super) column: u32,
}

/// The stacks that are being made from one or more trees.
pub(super) struct Builder {
    pub(super) stacks: Stacks,
    pub(super) budget: Budget,
    object: Arc<Object>,
    functions: IndexSet<Arc<Function>, FxBuildHasher>,
    /// By an index among the functions, and a place in that function.
    frames: FxHashMap<(usize, Position), FrameId>,
    unknown: Option<StackId>,
    /// The number of samples that name no node.
    without_stack: u64,
}

impl Builder {
    pub(super) fn new(events: Vec<Event>) -> Self {
        Self {
            stacks: Stacks::new(events),
            budget: Budget::default(),
            object: Object::new(Object::V8).into(),
            functions: IndexSet::default(),
            frames: FxHashMap::default(),
            unknown: None,
            without_stack: 0,
        }
    }

    /// The stack for one more sample that names no node.
    pub(super) fn unknown(&mut self) -> StackId {
        self.without_stack += 1;
        *self.unknown.get_or_insert_with(|| {
            let frame = self.stacks.add_frame(Frame::new(None, None, Vec::new()));
            self.stacks.add_stack(&[frame])
        })
    }

    /// `advice` says what to do if there turn out to be no samples.
    pub(super) fn finish(mut self, advice: &'static str) -> Result<Import, Error> {
        if self.stacks.rows().len() == 0 {
            return Err(Error::NoSamples { advice });
        }
        separate_same_named(&mut self.stacks);
        let total = self.stacks.rows().map(|row| row.samples).sum();
        let count = self.without_stack;
        let warnings =
            Vec::from_iter((count > 0).then_some(Warning::WithoutStack { count, total }));
        Ok(Import { stacks: self.stacks, warnings })
    }

    fn function(&mut self, call_frame: &CallFrame) -> Result<usize, Error> {
        let (index, is_new) = self.functions.insert_full(call_frame.function().into());
        if is_new {
            self.budget.add_item(call_frame.function_name.len() + call_frame.url.len())?;
        }
        Ok(index)
    }

    /// The frame at `position` in a function. Without one, it has no line.
    fn frame(&mut self, function: usize, position: Option<Position>) -> Result<FrameId, Error> {
        let declared = &self.functions[function];
        let position = position.unwrap_or(Position { line: 0, column: 0 });
        if let Some(&known) = self.frames.get(&(function, position)) {
            return Ok(known);
        }
        self.budget.add_item(0)?;
        let location = Location::new(None, position.line).at_column(position.column);
        let scope = Scope { function: declared.clone(), location };
        let id = self.stacks.add_frame(Frame::new(Some(self.object.clone()), None, vec![scope]));
        self.frames.insert((function, position), id);
        Ok(id)
    }
}

/// The nodes of one profile. Methods take and give indexes among them, not V8's ids.
pub(super) struct Tree<'n> {
    nodes: &'n [Node],
    indexes: FxHashMap<u64, usize>,
    /// For each node, its parent.
    parents: Vec<Option<usize>>,
    /// For each node, an index among the builder's functions.
    functions: Vec<usize>,
    stacks: FxHashMap<(usize, Option<Position>), StackId>,
}

impl<'n> Tree<'n> {
    pub(super) fn new(nodes: &'n [Node], builder: &mut Builder) -> Result<Self, Error> {
        let indexes: FxHashMap<u64, usize> = nodes.iter().map(|node| node.id).zip(0..).collect();
        let parent_of = |node: &Node| indexes.get(&node.parent?).copied();
        let mut parents: Vec<_> = nodes.iter().map(parent_of).collect();
        for (parent, node) in nodes.iter().enumerate() {
            for &child in node.children.iter().filter_map(|id| indexes.get(id)) {
                parents[child] = Some(parent);
            }
        }
        let functions = nodes.iter().map(|node| builder.function(&node.call_frame));
        let functions = functions.collect::<Result<_, _>>()?;
        Ok(Self { nodes, indexes, parents, functions, stacks: FxHashMap::default() })
    }

    pub(super) fn index_of(&self, id: u64) -> Option<usize> {
        self.indexes.get(&id).copied()
    }

    /// The stack that ends at `position` in `node`. V8's own root is not part of it.
    pub(super) fn stack(
        &mut self,
        node: usize,
        position: Option<Position>,
        builder: &mut Builder,
    ) -> Result<StackId, Error> {
        if let Some(&known) = self.stacks.get(&(node, position)) {
            return Ok(known);
        }
        let callers = iter::successors(self.parents[node], |&node| self.parents[node]);
        let mut callers: Vec<usize> = callers.take(MAX_TREE_DEPTH + 1).collect();
        callers.pop_if(|root| self.nodes[*root].call_frame.function_name == "(root)");
        if callers.len() >= MAX_TREE_DEPTH {
            let what = format!("the depth of node {}", self.nodes[node].id);
            return Err(Error::Limit { what, limit: MAX_TREE_DEPTH as u64, unit: "calls" });
        }
        builder.budget.add_stack(callers.len() + 1)?;

        let mut stack = Vec::with_capacity(callers.len() + 1);
        for &caller in callers.iter().rev() {
            stack.push(builder.frame(self.functions[caller], None)?);
        }
        stack.push(builder.frame(self.functions[node], position)?);
        let id = builder.stacks.add_stack(&stack);
        self.stacks.insert((node, position), id);
        Ok(id)
    }
}

/// Gives distinct names to the functions of one script that share a name.
pub(crate) fn separate_same_named(stacks: &mut Stacks) {
    let mut same_named = SameNamed::default();
    for scope in scopes_of(stacks, is_javascript) {
        same_named.add(&scope.function);
    }
    edit_scopes_of(stacks, is_javascript, |scope| same_named.rename(&mut scope.function));
}
