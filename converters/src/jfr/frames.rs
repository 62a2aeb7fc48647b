//! Turns JFR's stack traces into stacks of frames.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stacks::{Frame, FrameId, Function, Index, Location, Object, Scope, Stacks};

use super::chunk::Value;
use super::names;
use crate::Error;
use crate::limits::{Budget, check_depth};
use crate::rewrite::KERNEL_OBJECT;

/// async-profiler gives these descriptors, which no Java method can have, to other code.
const NATIVE_DESCRIPTOR: &str = "()L;";
const KERNEL_DESCRIPTOR: &str = "(Lk;)L;";

/// A Java method or a native function.
#[derive(PartialEq, Eq, Hash)]
struct Method {
    function: Arc<Function>,
    object: Option<Arc<Object>>,
    is_java: bool,
}

/// A place in a method.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    /// An index among the methods.
    method: usize,
    line: u32,
    bytecode: Option<u32>,
}

/// The methods and frames of a whole recording. Every chunk repeats those that it needs.
#[derive(Default)]
pub(super) struct Frames {
    methods: IndexSet<Method, FxBuildHasher>,
    /// Each by a real method's place, and then those of the methods inlined there.
    frames: FxHashMap<Box<[Place]>, FrameId>,
    /// The frames that stand for no code, by their names.
    named: FxHashMap<&'static str, FrameId>,
    /// Indexes among the methods, by their keys in the current chunk.
    method_indexes: FxHashMap<Option<u64>, usize>,
    /// What the current chunk has added.
    pub(super) budget: Budget,
}

impl Frames {
    /// Forgets the keys of the last chunk, since the next may use them for other methods.
    pub(super) fn start_chunk(&mut self) {
        self.method_indexes.clear();
        self.budget = Budget::default();
    }

    /// The frames of `trace`, outermost first. There are none if it is missing or unreadable.
    pub(super) fn stack(
        &mut self,
        trace: Option<Value<'_>>,
        stacks: &mut Stacks,
    ) -> Result<Vec<FrameId>, Error> {
        let Some(elements) = trace.and_then(|trace| trace.elements("frames")) else {
            return Ok(Vec::new());
        };
        check_depth(elements.len())?;
        self.budget.add_stack(elements.len())?;
        let elements: Vec<Value<'_>> = elements.collect::<Option<_>>().unwrap_or_default();

        let mut stack = Vec::new();
        let mut chain = Vec::<Place>::new();
        for element in elements.iter().rev() {
            let kind = element.field("type").and_then(|kind| kind.text()).unwrap_or_default();
            let place = self.place(element, &kind)?;
            // A stack that was cut off may start in an inlined method, which then has no host.
            let has_host = chain.last().is_some_and(|host| self.methods[host.method].is_java);
            let is_inlined = kind == "Inlined" && has_host;
            if !is_inlined && !chain.is_empty() {
                stack.push(self.frame(&chain, stacks)?);
                chain.clear();
            }
            chain.push(place);
        }
        if !chain.is_empty() {
            stack.push(self.frame(&chain, stacks)?);
        }
        Ok(stack)
    }

    /// The frame that an event without a stack trace names itself, as a deoptimisation does.
    pub(super) fn place_of(
        &mut self,
        event: &Value<'_>,
        stacks: &mut Stacks,
    ) -> Result<Option<FrameId>, Error> {
        if event.field("method").is_none() {
            return Ok(None);
        }
        let bytecode = event.field("bci").and_then(Value::number);
        let place = Place { bytecode, ..self.place(event, "")? };
        self.frame(&[place], stacks).map(Some)
    }

    /// A frame that stands for the JVM's own work.
    pub(super) fn named(&mut self, name: &'static str, stacks: &mut Stacks) -> FrameId {
        *self.named.entry(name).or_insert_with(|| {
            let object = Some(Object::new(Object::JVM).into());
            stacks.add_frame(Frame::new(object, None, vec![Scope::of(Function::new(name))]))
        })
    }

    /// The frame for cost that has no stack.
    pub(super) fn unknown(&mut self, stacks: &mut Stacks) -> Result<FrameId, Error> {
        self.frame(&[], stacks)
    }

    fn place(&mut self, element: &Value<'_>, kind: &str) -> Result<Place, Error> {
        let stored = element.field("method");
        let key = stored.and_then(|method| method.key);
        let method = match self.method_indexes.get(&key) {
            Some(&known) => known,
            None => {
                let method = stored.and_then(|method| Method::read(&method, kind));
                let method = method.unwrap_or_else(|| Method::java(Function::unknown(None)));
                self.budget.add_item(method.text_length())?;
                let (index, _) = self.methods.insert_full(method);
                self.method_indexes.insert(key, index);
                index
            }
        };
        let is_java = self.methods[method].is_java;
        let number = |name| element.field(name)?.number().filter(|_| is_java);
        Ok(Place {
            method,
            line: number("lineNumber").unwrap_or(0),
            bytecode: number("bytecodeIndex"),
        })
    }

    fn frame(&mut self, chain: &[Place], stacks: &mut Stacks) -> Result<FrameId, Error> {
        if let Some(&known) = self.frames.get(chain) {
            return Ok(known);
        }
        let mut scopes = Vec::with_capacity(chain.len());
        for place in chain {
            self.budget.add_item(0)?;
            let mut location = Location::new(None, place.line);
            location.index = place.bytecode.map(Index::Bytecode);
            scopes.push(Scope { function: self.methods[place.method].function.clone(), location });
        }
        let object = chain.first().and_then(|host| self.methods[host.method].object.clone());
        let id = stacks.add_frame(Frame::new(object, None, scopes));
        self.frames.insert(chain.into(), id);
        Ok(id)
    }
}

/// Names what ran the innermost method of `trace`, if that was not C2's code. The JVM itself does
/// not tell C1's code from C2's, but async-profiler does.
pub(super) fn low_tier(trace: Option<Value<'_>>) -> Option<&'static str> {
    let innermost = trace?.elements("frames")?.next()??;
    match &*innermost.field("type")?.text()? {
        "Interpreted" => Some("interpreter"),
        "C1 compiled" => Some("C1"),
        _ => None,
    }
}

impl Method {
    /// Reads the method of a frame whose type is `kind`.
    fn read(stored: &Value<'_>, kind: &str) -> Option<Self> {
        let class = stored.field("type").and_then(|class| class.field("name")?.text());
        let name = stored.field("name")?.text()?;
        let descriptor = stored.field("descriptor")?.text()?;
        // The kind `Native` cannot decide this, since the JVM gives it to Java's native methods.
        Some(if kind == "Kernel" || descriptor == KERNEL_DESCRIPTOR {
            Self::native(&name, KERNEL_OBJECT)
        } else if kind == "C++" || descriptor == NATIVE_DESCRIPTOR {
            // The library stands where the class would.
            Self::native(&name, &class.unwrap_or_default())
        } else {
            Self::java(names::method(&class?, &name, &descriptor))
        })
    }

    fn java(function: Function) -> Self {
        let object = Some(Object::new(Object::JVM).into());
        Self { function: function.into(), object, is_java: true }
    }

    fn native(name: &str, library: &str) -> Self {
        let object = (!library.is_empty()).then(|| Object::new(library).into());
        Self { function: Function::from_name(name).into(), object, is_java: false }
    }

    fn text_length(&self) -> usize {
        let Function { name, linkage_name, file, .. } = &*self.function;
        let library = self.object.as_ref().map(|object| object.path.as_str());
        let texts = [Some(name.as_str()), linkage_name.as_deref(), file.as_deref(), library];
        texts.into_iter().flatten().map(str::len).sum()
    }
}
