//! Field numbers and enum values from Perfetto's `perfetto_trace.proto`, a module for each message.

pub(super) mod trace {
    pub(crate) const PACKET: u64 = 1;
}

pub(super) mod packet {
    pub(crate) const TIMESTAMP: u64 = 8;
    pub(crate) const SEQUENCE_ID: u64 = 10;
    pub(crate) const TRACK_EVENT: u64 = 11;
    pub(crate) const INTERNED_DATA: u64 = 12;
    pub(crate) const SEQUENCE_FLAGS: u64 = 13;
    pub(crate) const TRACK_DESCRIPTOR: u64 = 60;

    pub(crate) const STATE_CLEARED: u64 = 1;
    pub(crate) const NEEDS_STATE: u64 = 2;
}

pub(super) mod track {
    pub(crate) const UUID: u64 = 1;
    pub(crate) const NAME: u64 = 2;
    pub(crate) const PROCESS: u64 = 3;
    pub(crate) const THREAD: u64 = 4;
    pub(crate) const PARENT_UUID: u64 = 5;
}

pub(super) mod process {
    pub(crate) const PID: u64 = 1;
    pub(crate) const COMMAND_LINE: u64 = 2;
    pub(crate) const NAME: u64 = 6;
    pub(crate) const LABELS: u64 = 8;
}

pub(super) mod thread {
    pub(crate) const PID: u64 = 1;
    pub(crate) const TID: u64 = 2;
    pub(crate) const NAME: u64 = 5;
}

pub(super) mod event {
    pub(crate) const CATEGORY_IIDS: u64 = 3;
    pub(crate) const ANNOTATIONS: u64 = 4;
    pub(crate) const TYPE: u64 = 9;
    pub(crate) const NAME_IID: u64 = 10;
    pub(crate) const TRACK_UUID: u64 = 11;
    pub(crate) const SOURCE_LOCATION_IID: u64 = 34;
    pub(crate) const FLOW_IDS: u64 = 47;
    pub(crate) const TERMINATING_FLOW_IDS: u64 = 48;

    pub(crate) const BEGIN: u64 = 1;
    pub(crate) const END: u64 = 2;
    pub(crate) const INSTANT: u64 = 3;
}

pub(super) mod annotation {
    pub(crate) const NAME_IID: u64 = 1;
    pub(crate) const BOOL: u64 = 2;
    pub(crate) const UINT: u64 = 3;
    pub(crate) const STRING_IID: u64 = 17;
}

pub(super) mod interned {
    pub(crate) const CATEGORIES: u64 = 1;
    pub(crate) const EVENT_NAMES: u64 = 2;
    pub(crate) const ANNOTATION_NAMES: u64 = 3;
    pub(crate) const SOURCE_LOCATIONS: u64 = 4;
    pub(crate) const ANNOTATION_STRINGS: u64 = 29;
}

/// An entry of any interned table. A source location's text is its file.
pub(super) mod entry {
    pub(crate) const IID: u64 = 1;
    pub(crate) const TEXT: u64 = 2;
    pub(crate) const FUNCTION: u64 = 3;
    pub(crate) const LINE: u64 = 4;
}
