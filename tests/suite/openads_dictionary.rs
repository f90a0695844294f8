//! The dictionary that OpenADS wrote, in the corpus.

use std::fs;

use ace::dictionary::Dictionary;
use ace::os::RealOs;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::library::{Cell, Connection};
use crate::support::{check, copy_files, shared};

struct Sample {
    add: Vec<u8>,
    dictionary: Dictionary,
    expected: Vec<Value>,
}

fn sample() -> Option<Sample> {
    let folder = shared()?.join("corpus/openads-dictionary");
    let [add, am, expected] =
        ["add", "am", "expected.json"].map(|end| fs::read(folder.join(format!("shop.{end}"))).unwrap());
    let expected = serde_json::from_slice::<Value>(&expected).unwrap()["objects"].as_array().unwrap().clone();
    Some(Sample { dictionary: Dictionary::decode("shop.add", &add, &am).unwrap(), add, expected })
}

/// The objects in the corpus's notation, without the properties and table ids that Deuce adds.
fn listing(dictionary: &Dictionary) -> Vec<Value> {
    let objects = dictionary.objects().iter().filter(|object| !object.name.starts_with("deuce_"));
    let numbered = objects.zip(1..).map(|(object, id)| {
        let mut data = object.data.clone();
        data.remove("object_id");
        json!({"id": id, "type": object.kind, "name": object.name, "key": object.key, "data": data})
    });
    numbered.collect()
}

#[test]
fn decodes_as_expected() {
    let Some(Sample { dictionary, expected, .. }) = sample() else { return };
    assert_eq!(listing(&dictionary), expected);
    assert_eq!(dictionary.comment(), "Sample dictionary");
    let leases = dictionary.table("LEASES").unwrap();
    assert_eq!((&*leases.path, &leases.index_files[..]), ("leases.adt", &["leases.adi".to_owned()][..]));
    assert_ne!(leases.object_id, dictionary.table("landlords").unwrap().object_id);
    assert_eq!(dictionary.log_in(Some("Clerk"), Some("example")).unwrap(), "clerk");
}

#[test]
fn survives_a_save_with_its_login_password_hashed() {
    let Some(Sample { add: original, mut dictionary, mut expected }) = sample() else { return };
    dictionary.hash_plain_passwords(&*RealOs::shared()).unwrap();
    let (add, am) = dictionary.encode().unwrap();
    // The header but for its count, and each record up to where its data lies.
    assert_eq!((&add[..0x18], &add[0x1C..1600]), (&original[..0x18], &original[0x1C..1600]));
    for (ours, theirs) in add[1600..].chunks(342).zip(original[1600..].chunks(342)) {
        assert_eq!(ours[..337], theirs[..337]);
    }
    let saved = Dictionary::decode("shop.add", &add, &am).unwrap();
    let listed = listing(&saved);
    let user = expected.iter().position(|object| object["type"] == "User").unwrap();
    assert!(!listed[user].to_string().contains("example"));
    expected[user]["data"] = listed[user]["data"].clone();
    assert_eq!(listed, expected);
    assert_eq!(saved.tables(), dictionary.tables());
    assert!(saved.log_in(Some("clerk"), Some("example")).is_ok());
    assert_eq!(saved.log_in(Some("clerk"), None).unwrap_err().code, 7078);
}

#[test]
fn its_permissions_count_once_rights_are_verified() {
    use ace::dictionary::{Rights, Securable};
    let Some(Sample { mut dictionary, .. }) = sample() else { return };
    let allowed = |dictionary: &Dictionary, table| dictionary.authority("clerk").allowed(Securable::table(table));
    assert!(allowed(&dictionary, "landlords").has(Rights::ON_ROWS));
    dictionary.set_verifies_rights(true);
    // The clerk's group has the bitmask 19.
    assert_eq!((allowed(&dictionary, "leases") & Rights::ON_ROWS).to_string(), "SELECT, UPDATE, INSERT");
    assert_eq!(allowed(&dictionary, "landlords"), Rights::INHERIT);

    let permission = dictionary.find_or_add(|object| object.kind == "Perm", ace::dictionary::Object::new("", "", ""));
    permission.data.insert("bitmask".into(), i32::MIN.into());
    assert_eq!(allowed(&dictionary, "leases"), Rights::ON_ROWS | Rights::INHERIT);
}

#[test]
fn a_removed_table_takes_only_its_own_objects() {
    let Some(Sample { mut dictionary, .. }) = sample() else { return };
    assert_eq!(dictionary.remove_table("landlords").unwrap_err().code, 5146);
    dictionary.remove_table("leases").unwrap();
    let kinds: Vec<_> = listing(&dictionary).iter().map(|object| object["type"].clone()).collect();
    assert_eq!(kinds, ["Table", "User", "Group", "Member", "Link", "DbProp", "Proc", "Function", "View"]);
}

#[test]
fn its_integrity_rule_is_enforced_and_its_tables_replicate() {
    let Some(shared) = shared() else { return };
    let folder = TempDir::new().unwrap();
    let dictionary = |site: &str| folder.path().join(site).join("shop.add");
    let [head, branch] = ["head", "branch"].map(|site| {
        copy_files(&shared.join("corpus/openads-dictionary"), &folder.path().join(site));
        let free = Connection::open(&folder.path().join(site));
        for table in ["landlords", "leases"] {
            free.create_table(table, "LandlordID,Integer", &[("LANDLORDID", "LandlordID", true)]);
        }
        let connection = Connection::open(&dictionary(site));
        // It sets a column that this table lacks.
        connection.run("DROP TRIGGER leases.after_insert");
        let saved = fs::read(dictionary(site).with_extension("am")).unwrap();
        assert!(
            !String::from_utf8_lossy(&saved).contains(r#""prop_1101":"example""#),
            "a plain password outlived a save"
        );
        let leases = connection.table("leases");
        leases.append(&[Cell::Integer(7)]);
        leases.write_fails(7076);
        connection.run("INSERT INTO landlords VALUES (7)");
        leases.append(&[Cell::Integer(7)]);
        leases.write();
        drop(leases);
        connection.run("UPDATE landlords SET LandlordID = 8");
        assert_eq!(connection.rows("SELECT * FROM leases"), ["8"]);
        connection.fails("DELETE FROM landlords", 5141);
        connection.run("DELETE FROM leases; DELETE FROM landlords");
        drop(connection);
        let connection = Connection::open(&dictionary(site));
        connection.remove_table("leases");
        let saved = std::fs::read(dictionary(site).with_extension("am")).unwrap();
        assert!(!String::from_utf8_lossy(&saved).contains("example"), "a user's or a link's password is still plain");
        connection
    });
    head.replicate(&[("landlords", "LandlordID")], dictionary("branch").to_str().unwrap());
    let landlords = head.table("landlords");
    landlords.append(&[Cell::Integer(7)]);
    landlords.write();
    head.execute("sp_ProcessReplicationQueues()");
    assert_eq!(branch.table("landlords").sorted_rows(), [[Cell::Integer(7)]]);
    check(&dictionary("head"));
    check(&dictionary("branch"));
}
