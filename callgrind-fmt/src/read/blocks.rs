//! Cuts the input into blocks of whole lines, and has another thread find their [`LineGroups`].

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use inlinegrind_text::{LineError, Lines};

use super::MAX_LINE_LENGTH;
use super::cost_lines::{LineGroups, LineShape};

/// The other thread is given at most this many blocks before the parser needs them.
const BLOCKS_AHEAD: usize = 6;

/// Some lines of the input. Only the last block can end without a newline.
#[derive(Default)]
pub(super) struct Block {
    pub(super) text: Vec<u8>,
    pub(super) groups: LineGroups,
}

/// The blocks of an input, in order.
pub(super) struct Blocks<R> {
    lines: Lines<R>,
    /// It is started when groups are first asked for, so a small file needs no thread.
    scanner: Option<Scanner>,
    /// How the input ended. The parser hears of that after all the blocks before it.
    end: Option<Result<(), LineError>>,
}

impl<R: Read> Blocks<R> {
    pub(super) fn new(input: R) -> Self {
        Self { lines: Lines::new(input, MAX_LINE_LENGTH), scanner: None, end: None }
    }

    /// Whether the input stopped in the middle of a compressed stream.
    pub(super) fn is_truncated(&self) -> bool {
        self.lines.is_truncated()
    }

    /// Returns the next block. `spare` lends its memory to one that is still to be read, and
    /// `shape` asks for the groups of those blocks.
    pub(super) fn next(
        &mut self,
        mut spare: Block,
        shape: Option<LineShape>,
    ) -> Result<Option<Block>, LineError> {
        if shape.is_some() && self.scanner.is_none() {
            // Without a second thread the parser is slower, but gives the same result.
            self.scanner = Scanner::start().ok();
        }
        while self.end.is_none() {
            let Some(block) = self.read(spare, shape) else { break };
            let Some(scanner) = &mut self.scanner else { return Ok(Some(block)) };
            scanner.send(block);
            if scanner.pending >= BLOCKS_AHEAD {
                break;
            }
            spare = Block::default();
        }
        match &mut self.scanner {
            Some(scanner) if scanner.pending > 0 => Ok(Some(scanner.receive()?)),
            _ => self.end.replace(Ok(())).unwrap_or(Ok(())).map(|()| None),
        }
    }

    /// Fills `block` from the input, or notes how that has ended.
    fn read(&mut self, mut block: Block, shape: Option<LineShape>) -> Option<Block> {
        match self.lines.next_block() {
            Ok(Some(text)) => {
                text.clone_into(&mut block.text);
                block.groups.reset(shape);
                Some(block)
            }
            end => {
                self.end = Some(end.map(drop));
                None
            }
        }
    }
}

/// A thread that finds the groups of each block that it is sent. It ends when this is dropped.
struct Scanner {
    to_scan: Sender<Block>,
    scanned: Receiver<Block>,
    /// The number of blocks that have been sent and not yet received.
    pending: usize,
}

impl Scanner {
    fn start() -> io::Result<Self> {
        let (to_scan, inbox) = mpsc::channel::<Block>();
        let (outbox, scanned) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            for mut block in inbox {
                block.groups.find(&block.text);
                if outbox.send(block).is_err() {
                    break;
                }
            }
        })?;
        Ok(Self { to_scan, scanned, pending: 0 })
    }

    fn send(&mut self, block: Block) {
        // If the thread has gone, `receive` says so.
        let _ = self.to_scan.send(block);
        self.pending += 1;
    }

    fn receive(&mut self) -> io::Result<Block> {
        self.pending -= 1;
        self.scanned.recv().map_err(io::Error::other)
    }
}
