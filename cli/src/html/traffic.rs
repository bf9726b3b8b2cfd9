//! The page's data for the matrix of who sent how much to whom.

use std::collections::BTreeMap;

use timed_state_profile::{Messages, Profile};
use timed_state_report::json::Object;

use super::RankRow;

/// The most rows and columns. Blocks of ranks are powers of two, so that those which ranks chose
/// apart can be joined.
const MAX_SIDE: u32 = 256;

/// What one rank sent, by blocks of `1 << shift` receivers.
pub(super) struct Sent {
    shift: u32,
    highest_rank: u32,
    blocks: Box<[(u32, Messages)]>,
}

fn shift_for(highest_rank: u32) -> u32 {
    u32::BITS - (highest_rank / MAX_SIDE).leading_zeros()
}

impl Sent {
    pub(super) fn of(profile: &Profile) -> Self {
        let last_peer = profile.peers.keys().next_back().copied().unwrap_or(0);
        let highest_rank = last_peer.max(profile.process.rank);
        let shift = shift_for(highest_rank);
        let mut blocks: Vec<(u32, Messages)> = Vec::new();
        for (peer, messages) in &profile.peers {
            match blocks.last_mut() {
                Some((block, sum)) if *block == peer >> shift => sum.merge(messages),
                _ => blocks.push((peer >> shift, *messages)),
            }
        }
        Self { shift, highest_rank, blocks: blocks.into() }
    }
}

pub(super) fn write(page: &mut Object<'_>, ranks: &[RankRow]) {
    let highest_rank = ranks.iter().map(|rank| rank.sent.highest_rank).max().unwrap_or(0);
    let shift = shift_for(highest_rank);
    let mut matrix: BTreeMap<(u32, u32), Messages> = BTreeMap::new();
    for RankRow { rank, sent, .. } in ranks {
        for (block, messages) in &sent.blocks {
            let place = (rank >> shift, block >> (shift - sent.shift));
            matrix.entry(place).or_default().merge(messages);
        }
    }
    if matrix.is_empty() {
        return;
    }
    let cells = matrix
        .into_iter()
        .map(|((from, to), messages)| [from.into(), to.into(), messages.count, messages.bytes]);
    page.object("traffic", |traffic| {
        traffic.field("bin", 1_u32 << shift).field("highestRank", highest_rank);
        traffic.field("cells", cells.collect::<Vec<[u64; 4]>>());
    });
}
