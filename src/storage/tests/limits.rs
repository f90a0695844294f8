use super::*;
use crate::storage::changes::TRANSACTION_ROW_LIMIT;

#[test]
fn a_write_beyond_the_size_of_a_transaction_is_refused() {
    let (folder, mut random) = (new_folder(), Rng::with_seed(1));
    let mut user = User::new(folder.path(), &Settings::default());
    user.database.begin();
    // Real writes would take a minute.
    (1..TRANSACTION_ROW_LIMIT).for_each(|_| user.database.log.record(0, 1, None, None));
    let number = user.put(None, &Item::random(&mut random, 1)).unwrap();
    for refusal in [user.put(None, &Item::random(&mut random, 2)).unwrap_err(), user.delete(number).unwrap_err()] {
        assert_eq!((refusal.code, refusal.message.contains("a transaction may write at most")), (5001, true));
    }
    user.database.rollback();
    user.put(None, &Item::random(&mut random, 3)).unwrap();
    assert_eq!(user.items().len(), 1);
}
