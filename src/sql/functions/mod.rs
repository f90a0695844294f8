//! The built-in functions of SQL. A call is bound once to its arguments' types, which fixes the type of its result.

mod aggregate;
mod ambient;
mod call;
mod choice;
mod date;
mod encoding;
mod number;
mod search;
mod text;

pub use aggregate::{Accumulator, Aggregate};
pub use ambient::{Environment, Fact, Random};
use call::{Call, Wants};

use super::types::codes::SQL_WRONG_ARGUMENT;
use super::types::{Class, SqlType};
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::error::{Error, Result};
use crate::expr::Routine;
use crate::fail;
use crate::value::Value;

const FULL_TEXT: [&str; 3] = ["CONTAINS", "SCORE", "SCOREDISTINCT"];

/// What is known of an argument before any row is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub of: SqlType,
    /// The value of a literal. A keyword comes as its text.
    pub constant: Option<Value>,
}

impl Argument {
    /// A literal as a length: a negative one is 0.
    fn count(&self) -> Option<usize> {
        let number = super::types::number::whole_of(self.constant.as_ref()?).ok()?;
        Some(number.clamp(0, i32::MAX.into()) as usize)
    }

    fn keyword(&self) -> String {
        if let Some(Value::Text(word)) = &self.constant { word.to_ascii_uppercase() } else { String::new() }
    }
}

type Gives = fn(&[Argument]) -> Result<SqlType>;
type Run = fn(&mut Call) -> Result<Value>;

struct Definition {
    /// With spaces between them.
    names: &'static str,
    parameters: &'static [Wants],
    least: usize,
    most: usize,
    gives: Gives,
    run: Run,
    /// Otherwise the result is NULL when any argument is, and `run` never meets one.
    takes_null: bool,
    is_volatile: bool,
}

impl Definition {
    const fn new(names: &'static str, parameters: &'static [Wants], gives: Gives, run: Run) -> Self {
        let count = parameters.len();
        Self { names, parameters, least: count, most: count, gives, run, takes_null: false, is_volatile: false }
    }

    const fn requiring(self, least: usize) -> Self {
        Self { least, ..self }
    }

    const fn taking_null(self) -> Self {
        Self { takes_null: true, ..self }
    }

    const fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }

    fn find(name: &str) -> Option<&'static Self> {
        let tables = [text::ALL, search::ALL, number::ALL, date::ALL, choice::ALL, encoding::ALL, ambient::ALL];
        tables.into_iter().flatten().find(|it| it.names.split(' ').any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// The last parameter stands for any further ones.
    fn wants(&self, index: usize) -> Wants {
        self.parameters.get(index).or(self.parameters.last()).copied().unwrap_or(Wants::Any)
    }
}

/// A call of a scalar function.
#[derive(Clone)]
pub struct Scalar {
    pub result: SqlType,
    /// The result depends on more than the arguments, and so cannot be worked out in advance.
    pub is_volatile: bool,
    name: String,
    definition: &'static Definition,
    types: Vec<SqlType>,
    /// The function of the same name in the expression language.
    routine: Option<Routine>,
}

impl Scalar {
    /// `None` if no built-in function has this name. Those of the current row, such as `RECNO`, are the query's.
    pub fn bind(name: &str, arguments: &[Argument]) -> Result<Option<Self>> {
        let name = name.to_ascii_uppercase();
        if FULL_TEXT.contains(&&*name) {
            fail!(AE_NOT_IMPLEMENTED, "{name}() needs full-text search, which SQL does not have yet");
        }
        let Some(definition) = Definition::find(&name) else { return Ok(None) };
        match (arguments.len(), definition.least, definition.most) {
            (given, least, _) if given < least => {
                fail!(SQL_WRONG_ARGUMENT, "{name}() has {given} arguments, and needs {least}")
            }
            (given, _, most) if given > most => {
                fail!(SQL_WRONG_ARGUMENT, "{name}() has {given} arguments, and takes at most {most}")
            }
            _ => {}
        }
        for (index, Argument { of, .. }) in arguments.iter().enumerate() {
            let wants = definition.wants(index);
            if of.class() != Class::Null && !wants.accepts(of.class()) {
                fail!(SQL_WRONG_ARGUMENT, "argument {} of {name}() must be {wants}, not {of}", index + 1);
            }
        }
        let result = (definition.gives)(arguments).map_err(|error| in_function(error, &name))?;
        let routine = definition.names.split(' ').find_map(Routine::find);
        let types = arguments.iter().map(|argument| argument.of).collect();
        Ok(Some(Self { result, is_volatile: definition.is_volatile, name, definition, types, routine }))
    }

    /// Takes a value for each argument that was bound, and uses them up.
    pub fn evaluate(&self, values: &mut [Value], environment: &dyn Environment) -> Result<Value> {
        if values.len() != self.types.len() {
            fail!(SQL_WRONG_ARGUMENT, "{}() was prepared for {} arguments", self.name, self.types.len());
        }
        let mut call = Call { scalar: self, values, environment };
        call.run().map_err(|error| in_function(error, &self.name))
    }
}

impl std::fmt::Debug for Scalar {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}()", self.name)
    }
}

/// The codes of the expression language mean nothing to a program that runs SQL.
#[cold]
fn in_function(error: Error, name: &str) -> Error {
    let code = if matches!(error.code, 3000..5000) { SQL_WRONG_ARGUMENT } else { error.code };
    let error = Error { code, ..error };
    if error.message.contains(&format!("{name}()")) { error } else { error.within(format_args!("{name}()")) }
}

/// The type of a parameter that is argument `index`, counted from 0. `None` if any type would do.
pub fn parameter_type(name: &str, index: usize) -> Option<SqlType> {
    Definition::find(name)?.wants(index).parameter_type()
}

/// Types that do not depend on the arguments.
mod gives {
    use super::{Gives, SqlType};

    pub const LOGICAL: Gives = |_| Ok(SqlType::LOGICAL);
    pub const INTEGER: Gives = |_| Ok(SqlType::INTEGER);
    pub const DOUBLE: Gives = |_| Ok(SqlType::DOUBLE);
    pub const DATE: Gives = |_| Ok(SqlType::DATE);
    pub const TIME: Gives = |_| Ok(SqlType::TIME);
    pub const TIMESTAMP: Gives = |_| Ok(SqlType::TIMESTAMP);

    pub const fn character<const LENGTH: usize>() -> Gives {
        |_| Ok(SqlType::character(LENGTH))
    }
}
