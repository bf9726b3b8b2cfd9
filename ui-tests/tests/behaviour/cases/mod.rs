//! Cases that run on both editions. Each public function is one test.

pub mod containers;
pub mod drop_order;
pub mod enums;
pub mod expressions;
pub mod fragments;
pub mod futures;
pub mod large_enum;
pub mod naming;
pub mod shapes;
mod support;
