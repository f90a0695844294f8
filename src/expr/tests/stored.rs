use super::*;
use crate::expr::{KeyMaker, from_stored, to_stored};

/// Renames the fields, since a table from a file can have names that a field list cannot spell.
fn layout_with(names: &[&str]) -> Arc<Layout> {
    let mut layout =
        layout_of(&Vec::from_iter((0..names.len()).map(|index| format!("c{index},Character,4"))).join(";"));
    for (field, name) in Arc::make_mut(&mut layout).fields.iter_mut().zip(names) {
        field.name = (*name).into();
    }
    layout
}

#[test]
fn names_become_positions_and_back() {
    let layout = layout_with(&["F2", "Last", "Upper", "First Name", "First", "And", "Größe", "2nd"]);
    for (text, stored) in [
        ("UPPER(Last);F2", &b"UPPER(F2);F1"[..]),
        ("Upper(Upper) + Upper", b"Upper(F3) + F3"),
        ("Last = 'Last F1' .OR. Last = \"F2\" OR Last = [F1]", b"F2 = 'Last F1' .OR. F2 = \"F2\" OR F2 = [F1]"),
        ("First Name;First;2nd", b"F4;F5;F8"),
        ("And='x' AND And='y'.AND.Last=First", b"F6='x' AND F6='y'.AND.F2=F5"),
        ("Größe = 'ä'", b"F7 = '\xE4'"),
        ("NOT DELETED() AND CONTAINS(*, 'x')", b"NOT DELETED() AND CONTAINS(*, 'x')"),
        ("", b""),
    ] {
        assert_eq!(to_stored(text, &layout).unwrap(), stored, "{text}");
        assert_eq!(from_stored(stored, &layout).unwrap(), text);
    }
}

#[test]
fn aliases_brackets_and_letter_case_are_not_stored() {
    let layout = layout_with(&["Last", "First Name"]);
    assert_eq!(to_stored("t->LAST + t.first name + [First Name]", &layout).unwrap(), b"F1 + F2 + F2");
    assert_eq!(to_stored("NOT[last]=''OR''=[first name]OR .T.", &layout).unwrap(), b"NOT F1=''OR''=F2 OR .T.");
    assert_eq!(KeyMaker::compile("first name;[Last]", &layout).unwrap().plain_fields(), Some(vec![1, 0]));
}

#[test]
fn real_names_never_change_the_meaning() {
    let layout = layout_with(&["a", "b", "a-b", "1", "Null"]);
    assert_eq!(from_stored(b"F3", &layout).unwrap(), "a-b");
    assert_eq!(from_stored(b"F1-F2", &layout).unwrap(), "[a]-[b]");
    assert_eq!(from_stored(b"LEFT(F4,1)", &layout).unwrap(), "LEFT([1],1)");
    assert_eq!(from_stored(b"F1+[b]", &layout).unwrap(), "a+\"b\"");
    assert_eq!(from_stored(b"F1=NULL", &layout).unwrap_err().code, 5011);
}

#[test]
fn unknown_fields_are_refused() {
    let layout = layout_with(&["a", "b"]);
    assert_eq!(to_stored("F2", &layout).unwrap_err().code, 3011);
    assert_eq!(to_stored("a + '\0'", &layout).unwrap_err().code, 5011);
    for stored in ["F0", "F3", "F99999999999999999999999"] {
        assert_eq!(from_stored(stored.as_bytes(), &layout).unwrap_err().code, 3011, "{stored}");
    }
}
