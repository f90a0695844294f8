//! Writes a dictionary in the vendor's format, from the description of that format alone. It shares nothing with the
//! engine, and the fuzzer takes its first input from here.

use std::collections::BTreeMap;

pub const RECORDS_AT: usize = 2200;
pub const RECORD_BYTES: usize = 524;
const NULL: i32 = i32::MIN;

#[derive(Clone)]
pub struct Object {
    pub id: u32,
    pub parent: u32,
    pub kind: &'static str,
    pub name: String,
    pub info: [i32; 2],
    pub comment: &'static str,
    pub slots: BTreeMap<usize, Vec<u8>>,
    pub status: u8,
}

pub fn object(id: u32, parent: u32, kind: &'static str, name: &str) -> Object {
    Object { id, parent, kind, name: name.into(), info: [NULL; 2], comment: "", slots: BTreeMap::new(), status: 4 }
}

impl Object {
    pub fn info(self, first: i32) -> Self {
        Self { info: [first, self.info[1]], ..self }
    }

    pub fn comment(self, comment: &'static str) -> Self {
        Self { comment, ..self }
    }

    pub fn bytes(mut self, slot: usize, bytes: &[u8]) -> Self {
        self.slots.insert(slot, bytes.to_vec());
        self
    }

    pub fn flag(self, slot: usize) -> Self {
        self.bytes(slot, &[])
    }

    pub fn text(self, slot: usize, text: &str) -> Self {
        self.bytes(slot, format!("{}{text}\0", if text.is_ascii() { "" } else { "\u{FEFF}" }).as_bytes())
    }

    pub fn short(self, slot: usize, number: u16) -> Self {
        self.bytes(slot, &number.to_le_bytes())
    }

    pub fn long(self, slot: usize, number: u32) -> Self {
        self.bytes(slot, &number.to_le_bytes())
    }
}

pub fn put(bytes: &mut [u8], at: usize, content: &[u8]) {
    bytes[at..at + content.len()].copy_from_slice(content);
}

fn store_memo(am: &mut Vec<u8>, content: &[u8]) -> Vec<u8> {
    let block = if content.is_empty() { 0 } else { am.len() as u32 / 8 };
    am.extend(content);
    am.resize(am.len().next_multiple_of(8), 0);
    [&block.to_le_bytes()[..], &(content.len() as u32).to_le_bytes(), &[0]].concat()
}

/// The `.add` and the `.am`.
pub fn encode(objects: &[Object]) -> (Vec<u8>, Vec<u8>) {
    let (mut add, mut am) = (vec![0; RECORDS_AT], vec![0; 1024]);
    put(&mut add, 0, b"ADS Data Dictionary");
    for (at, number) in [(0x14, 1), (0x18, objects.len()), (0x20, RECORDS_AT), (0x24, RECORD_BYTES), (0x58, 0x13)] {
        put(&mut add, at, &(number as u32).to_le_bytes());
    }
    put(&mut add, 0x164, &[4, 0, 9, 0]);
    let fields: [(&str, u16, u16); 9] = [
        ("Object ID", 15, 4),
        ("Parent ID", 11, 4),
        ("Object Type", 4, 10),
        ("Object Name", 4, 200),
        ("Property", 16, 275),
        ("More Property", 6, 9),
        ("Info1", 11, 4),
        ("Info2", 11, 4),
        ("Comment", 5, 9),
    ];
    let mut offset = 5;
    for (at, (name, kind, size)) in (400..).step_by(200).zip(fields) {
        put(&mut add, at, name.as_bytes());
        for (place, number) in [(129, kind), (131, offset), (135, size)] {
            put(&mut add, at + place, &number.to_le_bytes());
        }
        offset += size;
    }
    for object in objects {
        let mut property = Vec::new();
        for slot in 0..object.slots.keys().max().map_or(0, |last| last + 1) {
            let content = object.slots.get(&slot);
            property.extend(content.map_or(0xFFFF, |content| content.len() as u16).to_le_bytes());
            property.extend(content.into_iter().flatten());
        }
        property.resize(property.len().max(275), 0xFF);
        add.extend([object.status, 0, 0, 0, 0]);
        add.extend([object.id, object.parent].map(u32::to_le_bytes).concat());
        add.extend(format!("{:10}{:200}", object.kind, object.name).bytes());
        add.extend(&property[..275]);
        add.extend(store_memo(&mut am, &property[275..]));
        add.extend(object.info.map(i32::to_le_bytes).concat());
        add.extend(store_memo(&mut am, object.comment.as_bytes()));
    }
    let end = am.len() as u32 / 8;
    put(&mut am, 0, &[end.to_be_bytes(), [0, 0, 0, 8]].concat());
    (add, am)
}

fn field(id: u32, table: u32, number: i32, name: &str, kind: u16, length: u16) -> Object {
    object(id, table, "Field", name).info(number).bytes(5, &[kind, length, 0].map(u16::to_le_bytes).concat()).long(6, 0)
}

fn key(id: u32, table: u32, file: i32, name: &str, expression: &str, options: u32) -> Object {
    object(id, table, "Key", name).info(file).text(0, expression).long(2, options).short(3, 4).short(4, 2)
}

fn trigger(id: u32, table: u32, name: &str, event: u32, container: u32, text: &str) -> Object {
    let trigger = object(id, table, "Trigger", name).info(table as i32).long(0, event).long(1, 4);
    trigger.long(2, container).text(3, text).long(5, 1).long(6, 3)
}

/// Every type of object. Children come before their parents, and paths are in another case than the files.
pub fn shop() -> Vec<Object> {
    let long_view = format!("SELECT id, name /* {} */ FROM customers WHERE name <> 'Žofie'", "long ".repeat(80));
    let log = "INSERT INTO notes (note) SELECT CAST(id AS SQL_CHAR(8)) FROM __new;";
    let objects = [
        object(1, 0, "Database", "Database").info(5).bytes(0, b"secret").short(12, 3).short(13, 14).comment("A shop\0"),
        object(10, 1, "Table", "customers").info(14).text(0, r".\CUSTOMERS.ADT").short(4, 2).comment("Who buys"),
        field(12, 10, 2, "name", 4, 20).flag(1).text(4, "a name is needed"),
        field(11, 10, 1, "id", 11, 4),
        object(13, 10, "Index", "customers.adi").info(6).text(0, r".\Customers.adi").short(1, 1).long(2, 512),
        key(14, 10, 13, "PK", "id", 3),
        object(20, 1, "Table", "orders")
            .info(25)
            .text(0, r".\orders.adt")
            .flag(1)
            .text(2, "id <> 13")
            .text(3, "unlucky"),
        field(23, 20, 3, "amount", 11, 4).text(0, "7").text(2, "1").text(3, "100"),
        field(22, 20, 2, "customer", 11, 4),
        field(21, 20, 1, "id", 11, 4),
        object(24, 20, "Index", "orders.adi").info(6).text(0, r".\orders.adi"),
        key(25, 20, 24, "PK", "id", 3),
        key(26, 20, 24, "BUYER", "customer", 2),
        object(30, 1, "Table", "notes").info(-1).text(0, r".\old\notes.dbf"),
        field(31, 30, 1, "note", 4, 30),
        object(32, 1, "Relation", "bought")
            .long(0, 10)
            .long(1, 14)
            .long(2, 20)
            .long(3, 26)
            .bytes(4, &[2])
            .bytes(5, &[1]),
        object(33, 1, "View", "buyers").text(0, &long_view),
        trigger(34, 20, "logged", 1, 3, log),
        trigger(35, 20, "idle", 1, 3, log).flag(15),
        trigger(36, 30, "audited", 3, 1, "audit.dll").text(4, "Audit"),
        object(37, 1, "StoredProc", "twice")
            .text(0, "n,integer;")
            .text(1, "result,integer;")
            .long(4, 4)
            .text(5, "INSERT INTO __output SELECT n * 2 FROM __input;"),
        object(38, 1, "StoredProc", "legacy").text(2, "legacy.aep").text(3, "Run").long(4, 1),
        object(39, 1, "Package", "maths"),
        object(40, 39, "Function", "thrice").text(4, "INTEGER").text(5, "n INTEGER").text(6, "RETURN n * 3;"),
        object(41, 1, "User", "anna").info(1).bytes(0, b"\x8F\x11").bytes(1, b"\x01\x02").comment("Sales"),
        object(42, 1, "Group", "clerks").bytes(6, b"\x55"),
        object(43, 42, "Permission", "").info(20).bytes(1, b"\xAA\xBB"),
        object(44, 1, "LinkedDD", "archive").info(1).text(0, "reader").bytes(1, b"\x99").text(4, r"..\archive\old.add"),
        object(45, 1, "Publicatn", "stock").long(0, 0),
        object(46, 45, "Article", "0000000A").info(10).text(1, "id;").text(0, "id < 100").text(2, "F1 < 100").flag(6),
        object(47, 1, "Subscriptn", "north").info(45).text(0, r"..\north\shop.add").text(1, "sender").bytes(2, b"\x77"),
        object(48, 1, "Table", "__north").info(0).text(0, r".\queue.adt"),
        field(49, 48, 1, "EntryID", 11, 4),
        Object { status: 5, ..object(20, 1, "Table", "deleted") },
    ];
    let complete = |object: Object| match object.kind {
        "Subscriptn" => object.short(3, 0).short(4, 1).text(5, r".\queue.adt").long(6, 0x88),
        _ => object,
    };
    objects.into_iter().rev().map(complete).collect()
}
