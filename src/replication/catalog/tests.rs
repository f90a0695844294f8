use serde_json::json;

use super::*;
use crate::dictionary::Object;
use crate::os::RealOs;

#[test]
fn addresses_of_every_form() {
    let server = |host: &str, port, tls, dictionary: &str| TargetAddress::Server {
        host: host.into(),
        port,
        tls,
        dictionary: dictionary.into(),
    };
    let pinned = format!("tls://b/x.add?fingerprint=sha256:{}", "aB".repeat(32));
    for (text, expected) in [
        ("TCP://branch:7000/shop.add", server("branch", 7000, None, "shop.add")),
        ("tcp://[::1]/a/b.ADD", server("::1", 6262, None, "a/b.ADD")),
        ("tls://[::1]:9/x.add", server("::1", 9, Some(Trust::SystemRoots), "x.add")),
        (r"tls://b/x.add?ca=C:\ca.pem", server("b", 6262, Some(Trust::CaFile(r"C:\ca.pem".into())), "x.add")),
        (&pinned, server("b", 6262, Some(Trust::Fingerprint([0xAB; 32])), "x.add")),
        (r"\\10.0.0.2:6263\data\x.add", server("10.0.0.2", 6263, None, "data/x.add")),
        ("//b/data/x.add", server("b", 6262, None, "data/x.add")),
        (r"\\?\C:\x.add", TargetAddress::Path(r"\\?\C:\x.add".into())),
        ("../x.add", TargetAddress::Path("../x.add".into())),
    ] {
        assert_eq!(TargetAddress::parse(text).unwrap(), expected);
    }
    let bad = "|x.adt|tcp://b|tcp:///x.add|tcp://b:0/x.add|tcp://b:70000/x.add|tcp://::1/x.add|http://b/x.add|\
               tcp://b/x.add?ca=f|tls://b/x.add?fingerprint=sha256:00|tls://b/x.add?pw=secret|tcp://u:secret@b/x.add";
    for text in bad.split('|') {
        assert!(!TargetAddress::parse(text).unwrap_err().message.contains("secret"));
    }
}

#[test]
fn objects_that_another_program_wrote_keep_their_keys() {
    let mut dictionary = Dictionary::new("");
    dictionary.add_table("Orders", "orders.adt", false, "").unwrap();
    let mut add = |kind, name, key, data: serde_json::Value| {
        dictionary.find_or_add(|_| false, Object::new(kind, name, key)).data = data.as_object().unwrap().clone();
    };
    add("Publication", "p", "", json!({"fmt": 1}));
    add("Article", "a", "P", json!({"fmt": 1, "source_table": "orders", "identity_cols": ["id"], "later": 7}));
    let catalog = Catalog::read(&dictionary).unwrap();
    let [(_, article)] = catalog.live_articles("ORDERS")[..] else { panic!("one article is live") };
    assert_eq!((&*article.target_table, &article.identity[..]), ("orders", &["id".to_owned()][..]));
    assert!(dictionary.remove_table("Orders").unwrap_err().message.contains("published"));

    Article { enabled: false, ..article.clone() }.store(&mut dictionary);
    let changed = Catalog::read(&dictionary).unwrap();
    assert!(changed.live_articles("orders").is_empty());
    assert_eq!(changed.articles[0].id, article.id);
    assert_eq!(dictionary.find("Article", "a").unwrap().data["later"], 7);
}

#[test]
fn a_password_opens_only_with_its_key_and_subscription() {
    let (os, folder) = (RealOs::shared(), tempfile::tempdir().unwrap());
    let (add, key) = (folder.path().join("shop.add"), folder.path().join("shop.key"));
    assert!(seal(&*os, &add, 1, "").unwrap().is_empty() && !key.exists());
    let sealed = Subscription { id: 1, sealed_password: seal(&*os, &add, 1, "sécret").unwrap(), ..Default::default() };
    assert_ne!(seal(&*os, &add, 1, "sécret").unwrap(), sealed.sealed_password);
    assert_eq!(*password(&*os, &add, &sealed).unwrap(), "sécret");
    assert!(password(&*os, &add, &Subscription { id: 2, ..sealed.clone() }).is_err());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&key.metadata().unwrap()) & 0o077, 0);

    std::fs::remove_file(&key).unwrap();
    assert!(password(&*os, &add, &sealed).unwrap_err().message.contains("shop.key"));
    std::fs::write(&key, "a key of some other program").unwrap();
    assert!(seal(&*os, &add, 1, "x").is_err());
    assert_eq!(std::fs::read(&key).unwrap(), b"a key of some other program");
}
