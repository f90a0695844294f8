use super::*;

/// An appender looks for others' locks by taking all for a moment, and a deleter keeps its lock a little longer than
/// its record. Neither may show.
#[test]
fn a_record_that_nobody_else_uses_is_never_found_locked() {
    let folder = new_folder();
    let work = |id: i64| {
        let mut user =
            User::new(folder.path(), &Settings { durability: Some(Durability::Normal), ..Settings::default() });
        let item = Item { id, name: "own".into(), note: Vec::new() };
        for _ in 0..1500 {
            user.database.begin();
            user.put(None, &item).unwrap();
            user.database.rollback();
            let number = user.put(None, &item).unwrap();
            for _ in 0..20 {
                user.database.edit(user.cursor, &mut user.row).unwrap();
                user.database.cancel(user.cursor, &mut user.row).unwrap();
            }
            user.delete(number).unwrap();
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|id| _ = scope.spawn(move || work(id))));
}
