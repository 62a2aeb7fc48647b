//! The structures of `perf/perf_dlfilter.h`, and safe views of them.
//!
//! Only the members that every version of the interface has are read, apart from `al_cleanup`,
//! which was a null entry of a reserved table before version 2.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::{ptr, slice};

use perf_ingest::{Decoded, Resolved};

/// The size of `perf_event_attr` in the first perf that could load plugins.
const ATTR_SIZE: u64 = 128;

/// `struct perf_dlfilter_sample`.
#[repr(C)]
pub struct Sample {
    size: u32,
    ins_lat: u16,
    p_stage_cyc: u16,
    ip: u64,
    pid: i32,
    tid: i32,
    time: u64,
    addr: u64,
    id: u64,
    stream_id: u64,
    period: u64,
    weight: u64,
    transaction: u64,
    insn_cnt: u64,
    cyc_cnt: u64,
    cpu: i32,
    flags: u32,
    data_src: u64,
    phys_addr: u64,
    data_page_size: u64,
    code_page_size: u64,
    cgroup: u64,
    cpumode: u8,
    addr_correlates_sym: u8,
    misc: u16,
    raw_size: u32,
    raw_data: *const u8,
    brstack_nr: u64,
    brstack: *const [u64; 3],
    raw_callchain_nr: u64,
    raw_callchain: *const u64,
    event: *const c_char,
}

/// `struct perf_dlfilter_al`.
#[repr(C)]
struct Location {
    size: u32,
    symoff: u32,
    sym: *const c_char,
    addr: u64,
    sym_start: u64,
    sym_end: u64,
    dso: *const c_char,
    sym_binding: u8,
    is_64_bit: u8,
    is_kernel_ip: u8,
    buildid_size: u32,
    buildid: *const u8,
    filtered: u8,
    comm: *const c_char,
    private: *mut c_void,
}

type Unused = Option<unsafe extern "C" fn()>;

/// `struct perf_dlfilter_fns`, which perf fills in when it loads the plugin.
#[repr(C)]
struct Functions {
    resolve_ip: Option<unsafe extern "C" fn(*mut c_void) -> *const Location>,
    resolve_addr: Unused,
    args: Option<unsafe extern "C" fn(*mut c_void, *mut c_int) -> *const *const c_char>,
    resolve_address: Option<unsafe extern "C" fn(*mut c_void, u64, *mut Location) -> i32>,
    insn: Unused,
    srcline: Unused,
    attr: Option<unsafe extern "C" fn(*mut c_void) -> *const u8>,
    object_code: Unused,
    al_cleanup: Option<unsafe extern "C" fn(*mut c_void, *mut Location)>,
    reserved: [Unused; 119],
}

// SAFETY: perf looks for this name, and nothing else in the process defines it.
#[unsafe(export_name = "perf_dlfilter_fns")]
// SAFETY: all members are optional function pointers, for which zero is `None`.
static mut FUNCTIONS: Functions = unsafe { std::mem::zeroed() };

/// perf, for the duration of one call into the plugin.
pub(crate) struct Perf {
    context: *mut c_void,
    functions: &'static Functions,
    /// The lookups whose strings are on loan until the call ends.
    borrowed: RefCell<Vec<Location>>,
}

impl Perf {
    /// # Safety
    ///
    /// `context` is what perf passed to the present call, which the result must not outlive.
    pub(crate) unsafe fn new(context: *mut c_void) -> Self {
        let table = &raw const FUNCTIONS;
        // SAFETY: perf writes the table once, before its first call.
        Self { context, functions: unsafe { &*table }, borrowed: RefCell::default() }
    }

    /// The values of `--dlarg`.
    pub(crate) fn arguments(&self) -> Vec<&[u8]> {
        let Some(args) = self.functions.args else { return Vec::new() };
        let mut count = 0;
        // SAFETY: `args` gives `count` C strings, which perf keeps until it exits.
        unsafe {
            let first = args(self.context, &mut count);
            items(first, count.max(0) as u64).iter().map(|&argument| string(argument)).collect()
        }
    }

    /// # Safety
    ///
    /// `sample` is what perf passed to the present call.
    pub(crate) unsafe fn decode<'a>(&'a self, sample: &'a Sample) -> Decoded<'a> {
        let mut decoded = Decoded::default();
        (decoded.pid, decoded.tid, decoded.cpu) = (sample.pid, sample.tid, sample.cpu as u32);
        (decoded.ip, decoded.misc, decoded.time) = (sample.ip, sample.cpumode.into(), sample.time);
        (decoded.period, decoded.weight, decoded.addr) =
            (sample.period, sample.weight, sample.addr);
        // SAFETY: each pointer is null or leads to as many items as perf says, for this call. The
        // words are aligned, as all of a record is.
        unsafe {
            decoded.event = string(sample.event);
            decoded.raw = items(sample.raw_data, sample.raw_size.into());
            decoded.chain = items(sample.raw_callchain, sample.raw_callchain_nr);
            decoded.branches = items(sample.brstack, sample.brstack_nr).as_flattened();
        }
        (decoded.attr, decoded.comm) = (self.attr(), self.comm());
        decoded
    }

    fn attr(&self) -> &[u8] {
        // SAFETY: `attr` gives null or perf's own structure, whatever size the recording states.
        unsafe {
            items(self.functions.attr.map_or(ptr::null(), |attr| attr(self.context)), ATTR_SIZE)
        }
    }

    fn comm(&self) -> &[u8] {
        // SAFETY: `resolve_ip` gives null or a location that lasts for this call.
        unsafe {
            let location =
                self.functions.resolve_ip.and_then(|resolve| resolve(self.context).as_ref());
            location.map_or(&[], |location| string(location.comm))
        }
    }

    /// What is mapped at `address` in the process of the present sample.
    pub(crate) fn resolve(&self, address: u64) -> Option<Resolved<'_>> {
        // SAFETY: all members are integers and pointers, for which zero is valid.
        let mut location =
            Location { size: size_of::<Location>() as u32, ..unsafe { std::mem::zeroed() } };
        // SAFETY: perf writes no more of `location` than its `size`.
        if unsafe { self.functions.resolve_address?(self.context, address, &mut location) } != 0 {
            return None;
        }
        let mut resolved = Resolved::default();
        resolved.offset = location.addr;
        // SAFETY: the pointers are null or valid until `al_cleanup`, which waits for `drop`.
        unsafe {
            (resolved.object, resolved.symbol) = (string(location.dso), string(location.sym));
            resolved.build_id = items(location.buildid, location.buildid_size.into());
        }
        if self.functions.al_cleanup.is_some() {
            self.borrowed.borrow_mut().push(location);
        }
        (!resolved.object.is_empty()).then_some(resolved)
    }
}

impl Drop for Perf {
    fn drop(&mut self) {
        let Some(cleanup) = self.functions.al_cleanup else { return };
        for location in self.borrowed.get_mut() {
            // SAFETY: `resolve_address` filled the location in, and this is its one release.
            unsafe { cleanup(self.context, location) };
        }
    }
}

/// # Safety
///
/// `first` is null or leads to `count` items that last for `'a`.
unsafe fn items<'a, T>(first: *const T, count: u64) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

/// # Safety
///
/// `text` is null or a C string that lasts for `'a`.
unsafe fn string<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}
