//! A limit that many clients share. When it is passed, the oldest of them are told to leave.

use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexMap;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Budget(Arc<Mutex<Shares>>);

struct Shares {
    max: usize,
    next_id: u64,
    /// Oldest first.
    held: IndexMap<u64, (usize, CancellationToken)>,
}

/// One client's part, which is given back when it is dropped.
pub struct Share {
    budget: Budget,
    id: u64,
    evicted: CancellationToken,
}

impl Budget {
    pub fn new(max: usize) -> Self {
        Self(Arc::new(Mutex::new(Shares {
            max,
            next_id: 0,
            held: IndexMap::new(),
        })))
    }

    /// An empty one.
    pub fn share(&self) -> Share {
        let mut shares = self.lock();
        let (id, evicted) = (shares.next_id, CancellationToken::new());
        shares.next_id += 1;
        shares.held.insert(id, (0, evicted.clone()));
        Share {
            budget: self.clone(),
            id,
            evicted,
        }
    }

    fn lock(&self) -> MutexGuard<'_, Shares> {
        self.0.lock().expect("no panic under this lock")
    }
}

impl Share {
    pub fn set(&self, amount: usize) {
        let mut shares = self.budget.lock();
        if let Some((held, _)) = shares.held.get_mut(&self.id) {
            *held = amount;
        }
        let total: usize = shares.held.values().map(|(held, _)| held).sum();
        let mut excess = total.saturating_sub(shares.max);
        shares.held.retain(|_, (held, evicted)| {
            let stays = excess == 0 || *held == 0;
            if !stays {
                excess = excess.saturating_sub(*held);
                evicted.cancel();
            }
            stays
        });
    }

    /// Makes it the newest.
    pub fn renew(&self) {
        let mut shares = self.budget.lock();
        if let Some(share) = shares.held.shift_remove(&self.id) {
            shares.held.insert(self.id, share);
        }
    }

    /// Cancelled once its holder has to make way.
    pub fn evicted(&self) -> &CancellationToken {
        &self.evicted
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.lock().held.shift_remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_as_many_of_the_oldest_leave_as_it_takes() {
        let budget = Budget::new(10);
        let shares = [4, 0, 3, 3].map(|amount| {
            let share = budget.share();
            share.set(amount);
            share
        });
        shares[0].renew();
        budget.share().set(2);
        budget.share().set(3);
        assert_eq!(
            shares.map(|share| share.evicted().is_cancelled()),
            [false, false, true, false]
        );
    }
}
