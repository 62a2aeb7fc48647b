//! Keeps the plugin in memory when perf unloads it, since its worker threads are still alive then.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
