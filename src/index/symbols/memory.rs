//! Counts what tree-sitter allocates, since it has no limit of its own. Its steps are no measure of
//! that: one in a deeply nested C++ template takes about nine times the usual memory.

#![expect(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Once;

use tree_sitter::Allocator;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

unsafe extern "C" {
    fn malloc(size: usize) -> *mut c_void;
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn realloc(block: *mut c_void, size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
}

/// The bytes that tree-sitter has asked for on this thread, as a count that wraps. What it has
/// freed is not taken off, so it never holds more than this.
pub(super) fn allocated() -> usize {
    ALLOCATED.get()
}

pub(super) fn start_counting() {
    static ONCE: Once = Once::new();
    let allocator = Allocator {
        malloc: counted_malloc,
        calloc: counted_calloc,
        realloc: counted_realloc,
        free,
    };
    // SAFETY: these are the C library's functions, which tree-sitter uses anyway, and they give no
    // null. Every use of tree-sitter begins with `Language::grammar`, which waits for `ONCE`.
    ONCE.call_once(|| unsafe { tree_sitter::set_allocator(Some(allocator)) });
}

unsafe extern "C" fn counted_malloc(size: usize) -> *mut c_void {
    // SAFETY: the caller keeps to the contract of `malloc`.
    counted(unsafe { malloc(size) }, size)
}

unsafe extern "C" fn counted_calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: the caller keeps to the contract of `calloc`.
    counted(unsafe { calloc(count, size) }, count.saturating_mul(size))
}

unsafe extern "C" fn counted_realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller keeps to the contract of `realloc`.
    counted(unsafe { realloc(block, size) }, size)
}

fn counted(block: *mut c_void, size: usize) -> *mut c_void {
    // tree-sitter checks for no null, and its own allocator aborts too.
    if block.is_null() && size > 0 {
        std::process::abort();
    }
    ALLOCATED.set(ALLOCATED.get().wrapping_add(size));
    block
}
