use serde_json::json;

use super::*;
use crate::os::RealOs;

/// The exchange printed in RFC 7677, section 3.
#[test]
fn the_proof_follows_the_rfc() {
    let nonce = "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
    let transcript =
        format!("n=user,r=rOprNGfwEbeRWgbNEkqO,r={nonce},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096,c=biws,r={nonce}");
    let salt = hex::decode("5b6d99689d12358eeca04b141236fa81").unwrap();
    let client = ClientProof::new("pencil", &salt, 4096, transcript.as_bytes()).unwrap();
    assert_eq!(hex::encode(client.proof), "747cdb65aa56224e2352137e52d7bdcad6a0f738df30782caa69a2cfb0277554");
    let verifier = Verifier::derive("pencil", &salt, 4096).unwrap();
    let signature = verifier.check_proof(transcript.as_bytes(), &client.proof).unwrap();
    assert_eq!(hex::encode(signature), "eabae24d1062db75a9451ff0b6ea7e98c8546549ff741e672d3251b2397de46e");
    assert!(client.accepts_server(&signature) && !client.accepts_server(&[]));
    assert!(verifier.check_proof(b"another exchange", &client.proof).is_none());
    assert!(verifier.check_proof(transcript.as_bytes(), &client.proof[1..]).is_none());
    assert!(ClientProof::new("pencil", &salt, 1, b"").is_err());
}

fn saved(dictionary: &Dictionary) -> Result<Dictionary> {
    let (add, am) = dictionary.encode()?;
    Dictionary::decode("test.add", &add, &am)
}

fn code<T>(result: Result<T>) -> u32 {
    result.err().map_or(0, |error| error.code)
}

#[test]
fn long_values_and_unknown_objects_survive_a_save() {
    let mut dictionary = Dictionary::new("Läden");
    let (name, path) = ("é".repeat(200), "folder/".repeat(40) + "t.adt");
    dictionary.add_table(&name, &path, true, "").unwrap();
    let mut unknown = Object::new("Sequence", "next", "ends in a space ");
    unknown.data.insert("nested".into(), json!({"list": [1, null, u64::MAX]}));
    dictionary.objects.push(unknown);
    let read = saved(&dictionary).unwrap();
    assert!(read == dictionary);
    assert_eq!(read.table(&name.to_uppercase()).unwrap().path, path);
    assert_eq!(code(dictionary.add_table(&"n".repeat(201), "n.adt", false, "")), 5132);
}

#[test]
fn table_ids_are_never_reused() {
    let mut dictionary = Dictionary::new("");
    let ids = ["a", "b", "c"].map(|name| dictionary.add_table(name, name, false, "").unwrap().object_id);
    dictionary.add_index_file("C", "x\\c.adi").unwrap();
    dictionary.add_index_file("c", "X/c.adi").unwrap();
    assert_eq!(dictionary.table("c").unwrap().index_files, ["x\\c.adi"]);
    dictionary.remove_table("a").unwrap();
    dictionary.remove_table("c").unwrap();
    let mut dictionary = saved(&dictionary).unwrap();
    assert_eq!(dictionary.table("b").unwrap().object_id, ids[1]);
    let again = dictionary.add_table("c", "c", false, "").unwrap();
    assert!(!ids.contains(&again.object_id) && again.index_files.is_empty());
}

#[test]
fn newer_and_vendor_dictionaries_are_refused() {
    let mut dictionary = Dictionary::new("");
    dictionary.set_property("deuce_format", "2");
    assert_eq!(code(saved(&dictionary)), 5172);
    let error = Dictionary::decode("old.add", b"ADS Data Dictionary\0", b"").err().unwrap();
    assert!(error.message.starts_with("old.add") && error.message.contains("deuce import"), "{error}");
}

#[test]
fn damage_is_refused_or_read_and_never_a_panic() {
    let mut dictionary = Dictionary::new("comment");
    dictionary.add_table("a", "a.adt", false, "first").unwrap();
    let (add, am) = dictionary.encode().unwrap();
    assert!((0..add.len()).all(|length| Dictionary::decode("", &add[..length], &am).is_err()));
    assert_eq!(code(Dictionary::decode("", &add, &am[..300])), 5155);
    let longer = |bytes: &[u8]| [bytes, &[4; 999]].concat();
    assert!(Dictionary::decode("", &longer(&add), &longer(&am)).unwrap() == dictionary);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut files = [add.clone(), am.clone()];
        for _ in 0..4 {
            let file = &mut files[random.usize(..2)];
            let at = random.usize(..file.len());
            file[at] = random.u8(..);
        }
        if let Ok(read) = Dictionary::decode("", &files[0], &files[1]) {
            assert!(saved(&read).unwrap() == read);
        }
    }
}

#[test]
fn logins_and_the_right_to_change() {
    let os = RealOs::shared();
    let mut dictionary = Dictionary::new("");
    dictionary.create_user(&*os, "", "Clerk", &NewPassword::new(&*os, "secret").unwrap(), "").unwrap();
    assert_eq!(dictionary.log_in(None, None).unwrap(), "");
    assert_eq!(dictionary.log_in(Some("adssys"), None).unwrap(), "ADSSYS");
    assert_eq!(dictionary.log_in(Some("CLERK"), Some("secret")).unwrap(), "Clerk");
    for (user, password) in [("clerk", "Secret"), ("clerk", ""), ("nobody", ""), ("adssys", "x")] {
        assert_eq!(code(dictionary.log_in(Some(user), Some(password))), 7078);
    }
    assert!(dictionary.verifier("adssys", b"salt").unwrap().unwrap().is_blank);
    assert!(dictionary.verifier("nobody", b"salt").unwrap().is_none());
    assert_eq!(code(dictionary.require_administrator("")), 0);

    dictionary.set_login_required(true);
    assert_eq!(code(dictionary.log_in(Some(""), None)), 7078);
    assert_eq!(code(dictionary.require_administrator("Clerk")), 5161);
    dictionary.set_login_required(false);
    dictionary.set_password("adssys", &NewPassword::new(&*os, "master").unwrap()).unwrap();
    assert_eq!(code(dictionary.require_administrator("")), 5161);
    assert_eq!(code(dictionary.require_administrator("ADSSYS")), 0);
    assert_eq!(code(dictionary.log_in(Some("adssys"), None)), 7078);
}

#[test]
fn plain_passwords_become_verifiers() {
    let mut dictionary = Dictionary::new("");
    dictionary.set_property("prop_1101", "master\0");
    dictionary.set_property("prop_5", "\u{1}\0");
    dictionary.find_or_add(|_| false, Object::new("User", "clerk", "")).set_text("prop_1101", "secret");
    for _ in 0..2 {
        assert!(dictionary.log_in(Some("adssys"), Some("master")).is_ok());
        assert!(dictionary.log_in(Some("clerk"), Some("secret")).is_ok());
        assert!(dictionary.log_in(Some("clerk"), Some("master")).is_err() && dictionary.log_in(None, None).is_err());
        dictionary.hash_plain_passwords(&*RealOs::shared()).unwrap();
    }
    let stored = String::from_utf8_lossy(&dictionary.encode().unwrap().1).into_owned();
    assert!(!stored.contains("master") && !stored.contains("secret"));
}

#[test]
fn a_rule_that_is_not_enforced_is_named_for_its_table_alone() {
    let cases = [
        (kind::TRIGGER, "items::audit", json!({ "table": "ITEMS", "enabled": true }), Some("items::audit")),
        (kind::TRIGGER, "items::audit", json!({ "table": "items", "enabled": false }), None),
        (kind::RELATION, "lines", json!({ "parent": "items", "child": "lines" }), Some("lines")),
        (kind::RELATION, "makers", json!({ "parent": "makers", "child": "items" }), Some("makers")),
        (kind::TABLE, "items", json!({ "validation_expr": "id > 0" }), None),
        (kind::TABLE, "items", json!({ "validation_expr": "\u{0}", "validation_msg": "no" }), None),
        (kind::DATABASE_PROPERTY, "TABLEPROP.items.VALIDATION_EXPR", json!({ "value": "id > 1" }), None),
        (kind::FIELD_PROPERTY, "items", json!({ "max": "9" }), None),
        (kind::FIELD_PROPERTY, "items", json!({ "rule": "price > 0" }), Some("price")),
        (kind::FIELD_PROPERTY, "items", json!({ "required": "false" }), Some("price")),
        (kind::FIELD_PROPERTY, "items", json!({ "default": "0", "comment": "net" }), None),
    ];
    for (kind, name, data, expected) in cases {
        let object = Object { data: data.as_object().unwrap().clone(), ..Object::new(kind, name, "price") };
        let dictionary = Dictionary { objects: vec![object] };
        let found = dictionary.unenforced_rule("Items");
        assert_eq!(
            found.as_ref().map(|rule| expected.is_some_and(|part| rule.contains(part))),
            expected.map(|_| true),
            "{data}"
        );
        assert_eq!(dictionary.unenforced_rule("other"), None);
    }
}

#[test]
fn an_unsure_required_outlasts_other_changes_until_it_is_settled() {
    let data = json!({ "required": "true", "max": "9" }).as_object().unwrap().clone();
    let mut dictionary = Dictionary::new("");
    dictionary.add_table("items", "items.adt", false, "").unwrap();
    dictionary.objects.push(Object { data, ..Object::new(kind::FIELD_PROPERTY, "items", "price") });
    let rule = super::FieldRule { minimum: "1".into(), ..dictionary.field_rule("items", "price") };
    assert_eq!((rule.is_required, &*rule.maximum), (false, "9"));
    for _ in 0..2 {
        dictionary.set_field_rule("items", "price", &rule).unwrap();
        assert!(dictionary.unenforced_rule("items").is_some_and(|rule| rule.contains("required")));
    }
    dictionary.settle_nullability("items", "PRICE").unwrap();
    assert_eq!((dictionary.unenforced_rule("items"), dictionary.field_rule("items", "price")), (None, rule));
}
