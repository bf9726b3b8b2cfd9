//! The first line is a filter and the rest a state's name. Rules match as a plain table says.

#![no_main]

use timed_state_profile::{Filter, StateInfo};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (filter, name) = text.split_once('\n').unwrap_or((text, "Grid::len"));
    let Ok(filter) = filter.parse::<Filter>() else { return };
    let state = StateInfo::new("MPI", name);
    let mut decision = None;
    for rule in filter.rules() {
        assert!(!rule.glob().is_empty());
        let expected = matches(rule.glob(), rule.subject(&state));
        assert_eq!(rule.matches(&state), expected, "{rule}");
        if expected {
            decision = Some(rule.to_string().starts_with('+'));
        }
    }
    assert_eq!(filter.decide(&state), decision);
});

fn matches(glob: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // Whether the glob so far matches the prefix of each length.
    let mut row: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    for wanted in glob.chars() {
        let mut next = vec![wanted == '*' && row[0]];
        for (at, &found) in text.iter().enumerate() {
            next.push(match wanted {
                '*' => next[at] || row[at + 1],
                _ => row[at] && (wanted == '?' || wanted == found),
            });
        }
        row = next;
    }
    row[text.len()]
}
