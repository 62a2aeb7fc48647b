// Each slow_ function has a fault on the line marked `//~ KIND: words of the remedy`, and its
// fixed_ twin applies that remedy. An alike_ function only looks as if it had a fault.
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt::Write as _;
use std::fs::File;
use std::hint::black_box as keep;
use std::io::{BufWriter, Write, stdout};
use std::panic::{catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

const TEXT: &str = "a text of some length";
static NUMBERS: [u32; 100] = [2; 100];

#[derive(Clone)]
struct Order {
    _name: String,
    _items: Vec<u32>,
}

fn order() -> Order {
    Order { _name: TEXT.to_owned(), _items: NUMBERS.to_vec() }
}

#[inline(never)]
fn slow_grow() {
    for _ in 0..150 {
        let mut squares = Vec::new();
        for i in 0..40 {
            squares.push(i * i); //~ allocation: with_capacity()
        }
        keep(&squares);
    }
}
#[inline(never)]
fn fixed_grow() {
    let mut squares = Vec::with_capacity(40);
    for _ in 0..150 {
        squares.clear();
        for i in 0..40 {
            squares.push(i * i);
        }
        keep(&squares);
    }
}

#[inline(never)]
fn slow_collect() {
    for _ in 0..1000 {
        let even: Vec<_> = keep(&NUMBERS[..4]).iter().filter(|&n| n % 2 == 0).collect(); //~ allocation: use the iterator
        keep(keep(even).len());
    }
}
#[inline(never)]
fn fixed_collect() {
    for _ in 0..1000 {
        keep(keep(&NUMBERS[..4]).iter().filter(|&n| n % 2 == 0).count());
    }
}

#[inline(never)]
fn slow_temporary() {
    for _ in 0..1000 {
        keep(&vec![0_u8; keep(20)]); //~ allocation: make it once
    }
}
#[inline(never)]
fn fixed_temporary() {
    let mut scratch = vec![0_u8; keep(20)];
    for _ in 0..1000 {
        keep(&mut scratch);
    }
}

#[inline(never)]
fn slow_clone() {
    let order = order();
    for _ in 0..800 {
        keep(order.clone()); //~ copy: borrow it
    }
}
#[inline(never)]
fn fixed_clone() {
    let order = order();
    for _ in 0..800 {
        keep(&order);
    }
}

#[inline(never)]
fn slow_to_string() {
    for _ in 0..1500 {
        keep(keep(TEXT).to_string()); //~ copy: borrow it
    }
}
#[inline(never)]
fn fixed_to_string() {
    for _ in 0..1500 {
        keep(keep(TEXT));
    }
}

#[inline(never)]
fn slow_shift() {
    let mut queue = vec![0_u64; 800];
    while !queue.is_empty() {
        keep(queue.remove(0)); //~ copy: VecDeque
    }
}
#[inline(never)]
fn fixed_shift() {
    let mut queue = VecDeque::from(vec![0_u64; 800]);
    while !queue.is_empty() {
        keep(queue.pop_front());
    }
}

#[inline(never)]
fn slow_split() {
    let mut numbers = NUMBERS.to_vec();
    for _ in 0..1000 {
        numbers = keep(numbers.split_off(0)); //~ copy: mem::take
    }
}
#[inline(never)]
fn fixed_split() {
    let mut numbers = NUMBERS.to_vec();
    for _ in 0..1000 {
        numbers = keep(std::mem::take(&mut numbers));
    }
}

#[inline(never)]
fn slow_move() {
    let mut stack = vec![[0_u64; 100]];
    for _ in 0..1000 {
        let top = keep(&mut stack).pop().unwrap();
        keep(&mut stack).push(top); //~ copy: boxing
    }
}
#[inline(never)]
fn fixed_move() {
    let mut stack = vec![Box::new([0_u64; 100])];
    for _ in 0..1000 {
        let top = keep(&mut stack).pop().unwrap();
        keep(&mut stack).push(top);
    }
}

#[inline(never)]
fn slow_refcount() {
    let shared = Arc::new(1);
    for _ in 0..20000 {
        keep(Arc::clone(&shared)); //~ refcount: borrow it
    }
}
#[inline(never)]
fn fixed_refcount() {
    let shared = Arc::new(1);
    for _ in 0..20000 {
        keep(&shared);
    }
}

#[inline(never)]
fn slow_hasher() {
    let mut counts = HashMap::new();
    for i in 0..1500_u64 {
        *counts.entry(i % 8).or_insert(0) += 1; //~ hashing: FxHashMap
    }
    keep(counts);
}
#[inline(never)]
fn fixed_hasher() {
    let mut counts = FxHashMap::default();
    for i in 0..1500_u64 {
        *counts.entry(i % 8).or_insert(0) += 1;
    }
    keep(counts);
}

#[inline(never)]
fn slow_tree() {
    let squares = BTreeMap::from_iter((0..200_u64).map(|i| (i, i * i)));
    for i in 0..3000 {
        keep(squares[&keep(i % 200)]); //~ pointer_chase: FxHashMap
    }
}
#[inline(never)]
fn fixed_tree() {
    let squares = FxHashMap::from_iter((0..200_u64).map(|i| (i, i * i)));
    for i in 0..3000 {
        keep(squares[&keep(i % 200)]);
    }
}

#[inline(never)]
fn slow_rehash() {
    let mut table = FxHashMap::default();
    for i in 0..2000_u32 {
        table.insert(i, i); //~ hashing: with_capacity()
    }
    keep(table);
}
#[inline(never)]
fn fixed_rehash() {
    let mut table = FxHashMap::with_capacity_and_hasher(2000, Default::default());
    for i in 0..2000_i32 {
        table.insert(i, i);
    }
    keep(table);
}

#[inline(never)]
fn slow_format() {
    for i in 0..500 {
        keep(format!("{}:{i}", keep(TEXT))); //~ formatting: one String
    }
}
#[inline(never)]
fn fixed_format() {
    let mut line = String::new();
    for i in 0..500 {
        line.clear();
        line.push_str(keep(TEXT));
        keep(write!(line, ":{i}").is_ok());
    }
}

#[inline(never)]
fn slow_panic() {
    for i in 0..20 {
        keep(catch_unwind(|| if keep(i % 2) == 1 { resume_unwind(Box::new(i)) }).is_ok()); //~ exception: Result
    }
}
#[inline(never)]
fn fixed_panic() {
    for i in 0..20 {
        keep(if keep(i % 2) == 1 { Err(i) } else { Ok(()) }.is_ok());
    }
}

#[inline(never)]
fn slow_lock() {
    let total = Mutex::new(0);
    for i in 0..10000 {
        *keep(&total).lock().unwrap() += i; //~ lock: lock once
    }
}
#[inline(never)]
fn fixed_lock() {
    let (total, mut sum) = (Mutex::new(0), 0);
    for i in 0..10000 {
        sum += keep(i);
    }
    *keep(&total).lock().unwrap() += sum;
}

#[inline(never)]
fn slow_print() {
    for _ in 0..600 {
        println!("line"); //~ system_call: BufWriter
    }
}
#[inline(never)]
fn fixed_print() {
    let mut out = BufWriter::new(stdout().lock());
    for _ in 0..600 {
        writeln!(out, "line").unwrap();
    }
}

#[inline(never)]
fn slow_write() {
    let mut file = File::create("/dev/null").unwrap();
    for _ in 0..8000 {
        file.write_all(b"x").unwrap(); //~ system_call: BufReader or a BufWriter
    }
}
#[inline(never)]
fn fixed_write() {
    let mut file = BufWriter::new(File::create("/dev/null").unwrap());
    for _ in 0..8000 {
        file.write_all(b"x").unwrap();
    }
}

#[inline(never)]
fn alike_clone_of_a_number() {
    for _ in 0..20000 {
        keep(keep(&Some(7_u64)).clone());
    }
}

fn main() {
    (slow_grow(), fixed_grow());
    (slow_collect(), fixed_collect());
    (slow_temporary(), fixed_temporary());
    (slow_clone(), fixed_clone());
    (slow_to_string(), fixed_to_string());
    (slow_shift(), fixed_shift());
    (slow_split(), fixed_split());
    (slow_move(), fixed_move());
    (slow_refcount(), fixed_refcount());
    (slow_hasher(), fixed_hasher());
    (slow_tree(), fixed_tree());
    (slow_rehash(), fixed_rehash());
    (slow_format(), fixed_format());
    (slow_panic(), fixed_panic());
    (slow_lock(), fixed_lock());
    (slow_print(), fixed_print());
    (slow_write(), fixed_write());
    alike_clone_of_a_number();
}
