//! Each line is the definition of an event. Those that parse must print as the same event.

#![no_main]

use callgrind_fmt::{Event, Events};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let events: Vec<Event> = text.lines().filter_map(|line| line.parse().ok()).collect();
    for event in &events {
        assert_eq!(event.to_string().parse().as_ref(), Ok(event));
    }
    if let Ok(events) = Events::new(events) {
        let mut row = vec![Some(i64::MAX / 2); events.len()];
        let _ = events.derive(&mut row);
        (0..events.len()).for_each(|event| _ = events.value(event, &row));
    }
});
