// The cases of code.c that need Rust. The arguments are as in cases.h.
use std::hint::black_box;
use std::time::Instant;

pub struct Image { pixels: Vec<u32>, width: usize }

#[inline(never)]
fn slow_rows(out: &mut Image, rows: &[Vec<u32>]) -> u32 {
    for y in 0..rows.len() {
        for x in 0..out.width { out.pixels[y * out.width + x] += rows[y][x]; } //~ bounds_check: zip
    }
    0
}
#[inline(never)]
fn fixed_rows(out: &mut Image, rows: &[Vec<u32>]) -> u32 {
    for (line, row) in out.pixels.chunks_exact_mut(out.width).zip(rows) {
        for (pixel, value) in line.iter_mut().zip(row) { *pixel += value; }
    }
    0
}

#[inline(never)]
fn slow_table(table: &[u32], text: &[u8]) -> u32 {
    text.iter().fold(0, |sum, &byte| sum ^ table[usize::from(byte & 127)]) //~ bounds_check: fixed size
}
#[inline(never)]
fn fixed_table(table: &[u32], text: &[u8]) -> u32 {
    let table: &[u32; 128] = table[..128].try_into().unwrap();
    text.iter().fold(0, |sum, &byte| sum ^ table[usize::from(byte & 127)])
}

#[inline(never)]
fn slow_each(values: &mut [u32], change: &dyn Fn(u32) -> u32) -> u32 {
    let change = black_box(change);
    for value in values { *value = change(*value); } //~ indirect_call: generic parameter
    0
}
#[inline(never)]
fn fixed_each(values: &mut [u32], change: &impl Fn(u32) -> u32) -> u32 {
    for value in values { *value = change(*value); }
    0
}

#[inline(never)]
fn slow_search(text: &str) -> u32 {
    text.bytes().position(|byte| byte == b'\n').unwrap_or(0) as u32 //~ scalar_loop: str::find
}
#[inline(never)]
fn fixed_search(text: &str) -> u32 {
    text.find('\n').unwrap_or(0) as u32
}

#[inline(never)]
fn slow_dot(values: &[f32]) -> u32 {
    values.iter().map(|value| value * value).sum::<f32>() as u32 //~ dependency_chain: partial results
}
#[inline(never)]
fn fixed_dot(values: &[f32]) -> u32 {
    let mut sums = [0.0; 8];
    for chunk in values.chunks_exact(8) {
        for lane in 0..8 { sums[lane] += chunk[lane] * chunk[lane]; }
    }
    sums.iter().sum::<f32>() as u32
}

pub enum Step<Failure> { Next(u8), Done(Failure) }

#[inline(never)]
fn step<Failure: Default>(byte: u8) -> Step<Failure> {
    if byte == 0 { Step::Done(Failure::default()) } else { Step::Next(byte) }
}
#[inline(never)]
fn slow_result(state: &mut Step<[u64; 8]>, text: &[u8]) -> u32 {
    for &byte in text { *black_box(&mut *state) = step(byte); } //~ copy: boxing
    0
}
#[inline(never)]
fn fixed_result(state: &mut Step<Box<[u64; 8]>>, text: &[u8]) -> u32 {
    for &byte in text { *black_box(&mut *state) = step(byte); }
    0
}

// The call goes through a slot of the GOT, which is loaded into a register before the loop.
#[inline(never)]
fn alike_library_call(text: &[u8]) -> u32 {
    text.chunks(2).filter(|pair| std::str::from_utf8(pair).is_ok()).count() as u32
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let number = |at: usize, default| arguments.get(at).map_or(default, |it| it.parse().unwrap());
    let side: usize = number(3, 128);
    let text: String = (0..side * side).map(|i| char::from(32 + (i * 7919 % 64) as u8)).collect();
    let mut image = Image { pixels: vec![1; side * side], width: side };
    let rows = vec![vec![0; side]; side];
    let reals = vec![0.5; side * side];
    let change = |value: u32| value.wrapping_mul(2) ^ 1;

    macro_rules! run {
        ($($function:ident)+: $arguments:tt) => {$(
            if arguments.get(1).is_none_or(|name| name == stringify!($function)) {
                let start = Instant::now();
                for _ in 0..number(2, 1) { black_box($function $arguments); }
                if arguments.len() > 1 { println!("{:.6}", start.elapsed().as_secs_f64()); }
            }
        )+};
    }
    run!(slow_rows fixed_rows: (black_box(&mut image), black_box(&rows)));
    run!(slow_table fixed_table: (black_box(&image.pixels), black_box(text.as_bytes())));
    run!(slow_each fixed_each: (black_box(&mut image.pixels), &change));
    run!(slow_search fixed_search: (black_box(&text)));
    run!(slow_dot fixed_dot: (black_box(&reals)));
    run!(slow_result fixed_result: (&mut Step::Next(0), black_box(text.as_bytes())));
    run!(alike_library_call: (black_box(text.as_bytes())));
}
