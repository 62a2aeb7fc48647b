//! Shares out whole numbers, so that every sum stays exact.

/// Divides `total` in proportion to `weights`. The shares add up to it unless all weights are 0.
pub(super) fn apportion(total: u64, weights: &[u64]) -> impl Iterator<Item = u64> {
    let all: u128 = weights.iter().map(|&weight| u128::from(weight)).sum();
    let (mut weight_so_far, mut given) = (0, 0);
    weights.iter().map(move |&weight| {
        // Rounding the running sum, and not each share, keeps the errors from adding up.
        weight_so_far += u128::from(weight);
        let due = (u128::from(total).saturating_mul(weight_so_far).div_ceil(all.max(1))) as u64;
        due - std::mem::replace(&mut given, due)
    })
}

/// Fills a table whose rows add up to `stacks` and whose columns add up to `costs`, and hands each
/// cell that is not 0 to `give` as (stack, cost, amount). A cell may come in two instalments.
///
/// Both lists have the same sum, and `stacks` is in falling order. Each cost is divided in
/// proportion to the stacks, but for shares below `grain`. Dividing those too would make a cell for
/// every path through every call site, of which there are exponentially many. They are handed out
/// whole instead, to one stack after the other.
pub(super) fn share_out(
    stacks: &[u64],
    costs: &[u64],
    grain: u64,
    mut give: impl FnMut(usize, usize, u64),
) {
    let total: u128 = stacks.iter().map(|&amount| u128::from(amount)).sum();
    let mut room = stacks.to_vec();
    let mut left = costs.to_vec();
    for (cost, &whole) in costs.iter().enumerate().filter(|&(_, &whole)| whole >= grain.max(1)) {
        for (stack, &weight) in stacks.iter().enumerate() {
            let share = (u128::from(whole) * u128::from(weight) / total.max(1)) as u64;
            if share < grain.max(1) {
                break;
            }
            give(stack, cost, share);
            room[stack] -= share;
            left[cost] -= share;
        }
    }

    let (mut stack, mut cost) = (0, 0);
    while stack < room.len() && cost < left.len() {
        let amount = room[stack].min(left[cost]);
        if amount > 0 {
            give(stack, cost, amount);
        }
        room[stack] -= amount;
        left[cost] -= amount;
        stack += usize::from(room[stack] == 0);
        cost += usize::from(left[cost] == 0);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn table(stacks: &[u64], costs: &[u64], grain: u64) -> Vec<Vec<u64>> {
        let mut table = vec![vec![0; costs.len()]; stacks.len()];
        share_out(stacks, costs, grain, |stack, cost, amount| table[stack][cost] += amount);
        table
    }

    #[test]
    fn large_costs_are_divided_and_small_ones_are_not() {
        assert_eq!(table(&[309, 103], &[400, 4, 4, 4], 10), [[300, 4, 4, 1], [100, 0, 0, 3]]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]
        #[test]
        fn every_sum_is_exact(
            costs in prop::collection::vec(0..1000u64, 1..8),
            weights in prop::collection::vec(1..50u64, 1..8),
            grain in 0..100u64,
        ) {
            let mut stacks = Vec::from_iter(apportion(costs.iter().sum(), &weights));
            stacks.sort_unstable_by(|a, b| b.cmp(a));
            let table = table(&stacks, &costs, grain);
            let column = |at: usize| table.iter().map(|row| row[at]).sum::<u64>();
            prop_assert_eq!(Vec::from_iter((0..costs.len()).map(column)), costs);
            prop_assert_eq!(Vec::from_iter(table.iter().map(|row| row.iter().sum::<u64>())), stacks);
        }
    }
}
