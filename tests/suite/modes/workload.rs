//! Seeded commits on `items`, whose few identities keep meeting again.

use fastrand::Rng;

use crate::support::library::Connection;

const IDS: u32 = 8;

fn write_row(source: &Connection, random: &mut Rng) {
    let (id, other, text) = (random.u32(..IDS), random.u32(..IDS), random.u32(..1000));
    let has = |id: u32| source.row(&format!("SELECT COUNT(*) FROM items WHERE id = {id}")) == "1";
    let note = if random.u8(..4) == 0 { "NULL".into() } else { format!("'note {text}'") };
    source.run(&match random.u8(..6) {
        _ if !has(id) => {
            format!("INSERT INTO items (id, name, price, note) VALUES ({id}, 'n{text}', {text}.25, {note})")
        }
        0 => format!("DELETE FROM items WHERE id = {id}"),
        1 | 2 if !has(other) => format!("UPDATE items SET id = {other} WHERE id = {id}"),
        3 => format!("UPDATE items SET note = {note} WHERE id = {id}"),
        4 => format!("UPDATE items SET name = NULL, price = -{text} WHERE id = {id}"),
        _ => format!("UPDATE items SET name = 'u{text}' WHERE id = {id}"),
    });
}

/// One row, a transaction, one that is rolled back, or a zap.
pub fn commit(source: &Connection, random: &mut Rng) {
    match random.u8(..20) {
        0 => source.execute("sp_ZapTable('items')"),
        kind @ 1..8 => {
            source.begin();
            (0..random.u8(2..7)).for_each(|_| write_row(source, random));
            if kind == 1 { source.roll_back() } else { source.commit() }
        }
        _ => write_row(source, random),
    }
}
