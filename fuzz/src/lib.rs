//! What the fuzz targets share.

use timed_state_profile::file::write_section;

/// The file with each section's checksum made right, and its last section's length, so that a
/// mutation reaches the decoder.
pub fn repaired(file: &[u8]) -> Vec<u8> {
    let (preamble, mut rest) = file.split_at(file.len().min(12));
    let mut out = preamble.to_vec();
    while let Some((&[a, b, c, d, ..], after)) = rest.split_first_chunk::<8>() {
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        let (content, after) = after.split_at(length.min(after.len()));
        write_section(&mut out, |out| out.extend(content));
        rest = after;
    }
    out.extend(rest);
    out
}
