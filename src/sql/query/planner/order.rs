//! Whether an index gives the rows in the order of an ORDER BY.

use super::access::Finder;
use crate::expr::KeyField;
use crate::sql::query::plan::{Access, Extent, Probe, SortKey, Sought, Tag};
use crate::sql::types::Class;
use crate::value::FieldType;

impl Tag {
    /// A blank field of a DBF is NULL, and comes first. Its key is that of 0 or false, which may not.
    fn sorts(&self, part: &KeyField, key: &SortKey) -> bool {
        let kind = self.layout.fields[part.field].kind;
        let puts_null_first = self.layout.format.is_adt()
            || matches!(kind, FieldType::Character | FieldType::Date | FieldType::Integer | FieldType::AutoInc);
        puts_null_first && self.orders_as(part, &key.rules)
    }

    /// Whether the records that are equal to the value all have one key.
    fn pins(&self, part: &KeyField, sought: &Sought) -> bool {
        match sought {
            Sought::Null => true,
            Sought::Value(rules, _) => rules.class != Class::Double || self.type_of(part).class() == Class::Double,
            Sought::Recased(_) => false,
        }
    }
}

impl Finder<'_> {
    /// An ordered access that reads no more than `access` does, or else that.
    pub fn in_order(&self, access: Access, keys: &[SortKey]) -> Access {
        let ordered = |probe: Probe| Some(Access::Ordered { is_ascending: self.direction(&probe, keys)?, probe });
        let found = match &access {
            _ if keys.is_empty() => None,
            Access::All => {
                self.tags().iter().find_map(|tag| ordered(Probe { tag: tag.clone(), equal: vec![], next: Extent::Any }))
            }
            Access::Keys(probes) if probes.len() == 1 => ordered(probes[0].clone()),
            _ => None,
        };
        found.unwrap_or(access)
    }

    /// True if the probe's keys ascend in that order, and false if they descend.
    fn direction(&self, Probe { tag, equal, next }: &Probe, keys: &[SortKey]) -> Option<bool> {
        let (pinned, free) = tag.fields.split_at_checked(equal.len())?;
        if matches!(next, Extent::OneOf(_)) || !pinned.iter().zip(equal).all(|(part, sought)| tag.pins(part, sought)) {
            return None;
        }
        let (mut free, mut is_ascending) = (free.iter(), None);
        for key in keys {
            let field = self.field_of(&key.value)?;
            if pinned.iter().any(|part| part.field == field && tag.orders_as(part, &key.rules)) {
                continue;
            }
            free.next().filter(|part| part.field == field && tag.sorts(part, key))?;
            if *is_ascending.get_or_insert(!key.is_descending) == key.is_descending {
                return None;
            }
        }
        Some(is_ascending.unwrap_or(true))
    }
}
