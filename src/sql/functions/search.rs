//! Functions that look for one text in another, under the collation that the two have in common.

use std::borrow::Cow;

use super::call::Wants::{Text, Whole};
use super::text::{check_length, size};
use super::{Argument, Call, Definition, Gives};
use crate::error::Result;
use crate::sql::types::{Collation, SqlType, length_of, split};
use crate::value::Value;

pub static ALL: &[Definition] = &[
    Definition::new("AT LOCATE", &[Text, Text, Whole], PLACE, first_position).requiring(2),
    Definition::new("POSITION", &[Text, Text], PLACE, first_position),
    Definition::new("RAT", &[Text, Text], PLACE, last_position),
    Definition::new("SUBSTRINGOF", &[Text, Text], TRUTH, |call| holds(call, |part, text| text.contains(part))),
    Definition::new("STARTSWITH", &[Text, Text], TRUTH, |call| holds(call, |text, part| text.starts_with(part))),
    Definition::new("ENDSWITH", &[Text, Text], TRUTH, |call| {
        holds(call, |text, part| text.ends_with(part) || text.trim_end_matches(' ').ends_with(part))
    }),
    Definition::new("REPLACE", &[Text, Text, Text], REPLACED, replace),
];

const PLACE: Gives = |arguments| common(arguments).map(|_| SqlType::INTEGER);
const TRUTH: Gives = |arguments| common(arguments).map(|_| SqlType::LOGICAL);

/// Long enough for a text that consists of nothing but the shortest possible part.
const REPLACED: Gives = |arguments| {
    common(arguments)?;
    let [whole, old, new] = [0, 1, 2].map(|index| arguments[index].of);
    let shortest = if arguments[1].constant.is_some() || old.is_padded { old.length.max(1) } else { 1 };
    let growth = (whole.longest() / shortest).saturating_mul(new.longest().saturating_sub(shortest));
    let mut result = whole.joined(new, whole.longest().saturating_add(growth)).varying();
    result.collation = whole.collation;
    Ok(result)
};

fn common(arguments: &[Argument]) -> Result<Collation> {
    arguments[0].of.collation.common(arguments[1].of.collation)
}

/// The first two arguments as they are compared. Every character keeps its offset.
fn folded<'c>(call: &'c Call) -> [Cow<'c, str>; 2] {
    let ignores_case = call.of(0).collation.blended(call.of(1).collation).ignores_case;
    [call.text(0), call.text(1)].map(|text| if ignores_case { text.to_ascii_lowercase().into() } else { text.into() })
}

fn holds(call: &Call, test: fn(&str, &str) -> bool) -> Result<Value> {
    let [first, second] = folded(call);
    Ok(Value::Logical(test(&first, &second)))
}

/// An empty part is nowhere.
fn position(part: &str, text: &str, offset: Option<usize>) -> Result<Value> {
    size(offset.filter(|_| !part.is_empty()).map_or(0, |offset| length_of(&text[..offset]) + 1))
}

fn first_position(call: &mut Call) -> Result<Value> {
    let [part, text] = folded(call);
    let (skipped, rest) = split(&text, call.count(2).saturating_sub(1));
    position(&part, &text, rest.find(&*part).map(|offset| skipped.len() + offset))
}

fn last_position(call: &mut Call) -> Result<Value> {
    let [part, text] = folded(call);
    position(&part, &text, text.rfind(&*part))
}

fn replace(call: &mut Call) -> Result<Value> {
    let ([text, old], original) = (folded(call), call.text(0));
    let (mut replaced, mut done) = (String::new(), 0);
    for (offset, _) in text.match_indices(&*old).take_while(|_| !old.is_empty()) {
        check_length(replaced.len() + call.text(2).len())?;
        replaced.extend([&original[done..offset], call.text(2)]);
        done = offset + old.len();
    }
    Ok(Value::Text(replaced + &original[done..]))
}
