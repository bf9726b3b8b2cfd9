//! Tests of the macros. They are all in `tests/`.
